import gc
import logging

import pytest
from filelock import FileLock

import rocmon
from rocmon.demo import write_demo
from tests.support.project import Project
from tests.support.servers import MariaDB, Postgres, program

# With so many libraries loaded, each search for cycles is slow.
gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def postgres():
    with Postgres.running() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    with MariaDB.running() as server:
        yield server


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def each_store(request, tmp_path):
    """A project with each kind of store."""
    store = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    return Project(tmp_path, store)


@pytest.fixture(autouse=True)
def log_handlers(monkeypatch):
    """A command that runs in this process would leave one on a stream that is closed after it."""
    monkeypatch.setattr(logging.root, "handlers", [*logging.root.handlers])


@pytest.fixture(scope="session")
def demo(tmp_path_factory, worker_id):
    """The path of the demo's configuration, after one pass. All tests share it, so none may change it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "demo"
    with FileLock(folder.with_suffix(".lock")):
        path = write_demo(folder)
        if not (folder / "rocmon.db").exists():
            assert rocmon.run(path)[0].outcome == "ok"
    return path


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    executable = program("chromium", "chromium")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable, args=[*quiet, "--disable-gpu"])
        yield chromium
        chromium.close()
