"""Throwaway servers on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa

IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0


def program(name, package, *folders):
    """The path of a program. Without it the test is skipped, or under CI fails."""
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"], "/usr/sbin"])
    if not (found := shutil.which(name, path=path)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}: install {package}")
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=60, ignoring=()):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if found := condition():
                return found
        except ignoring:
            if time.monotonic() > deadline:
                raise
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


def execute(url, *statements):
    """Run statements, and return the rows of the last."""
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    with engine.connect() as connection:
        if engine.name != "duckdb":
            connection.execution_options(isolation_level="AUTOCOMMIT")
        for statement in statements:
            result = connection.execute(sa.text(statement.replace(":", r"\:")))
        rows = result.all() if result.returns_rows else []
        connection.commit()
    return rows


class Server:
    """A database server in a temporary folder, which tests can stop and start again."""

    account: str

    def __init__(self, folder):
        self.folder, self.port, self.process = folder, free_port(), None
        # Neither server runs as root.
        self.as_owner = {"user": self.account, "group": self.account, "cwd": "/"} if IS_ROOT else {}
        if IS_ROOT:
            shutil.chown(folder, self.account, self.account)

    @classmethod
    @contextmanager
    def running(cls, **options):
        with tempfile.TemporaryDirectory(prefix="rocmon-") as folder:
            server = cls(Path(folder), **options)
            server.start()
            try:
                yield server
            finally:
                server.stop()

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, **self.as_owner)
        wait_for(lambda: execute(self.url(), "SELECT 1"), ignoring=sa.exc.DBAPIError)

    def stop(self):
        """End it as a crash would."""
        self.process.send_signal(self.crash_signal)
        self.process.wait()

    def new_database(self):
        name = f"test_{uuid.uuid4().hex[:12]}"
        execute(self.url(), f"CREATE DATABASE {name}")
        return self.url(name)


class Postgres(Server):
    account, crash_signal = "postgres", 3

    def __init__(self, folder, settings=("fsync=off", "timezone=Asia/Tokyo")):
        folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        if shutil.which("pg_config"):
            folders.append(subprocess.check_output(["pg_config", "--bindir"], text=True).strip())
        initdb = Path(program("initdb", "postgresql", *folders))
        super().__init__(folder)
        data = folder / "data"
        create = [initdb, "-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"]
        subprocess.run(create, check=True, capture_output=True, **self.as_owner)
        self.command = [initdb.with_name("postgres"), "-D", data, "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        self.command += [f"--{setting}" for setting in settings]

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"


class MariaDB(Server):
    account, crash_signal = "mysql", 9

    def __init__(self, folder):
        install, server = (program(name, "mariadb-server") for name in ("mariadb-install-db", "mariadbd"))
        super().__init__(folder)
        common = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=16M"]
        create = [install, *common, "--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run(create, check=True, capture_output=True, **self.as_owner)
        self.command = [server, *common, "--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={folder}/socket"]
        self.command += ["--default-time-zone=+09:00", "--character-set-server=utf8mb4"]
        self.command += ["--innodb-flush-log-at-trx-commit=2"]

    def url(self, database="mysql"):
        return f"mysql+pymysql://root@127.0.0.1:{self.port}/{database}"
