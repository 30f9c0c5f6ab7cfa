"""A folder with a source, a configuration and a store, driven as a user would."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime
from functools import cache
from pathlib import Path

import sqlalchemy as sa

import rocmon
from rocmon.store import Store
from tests.support.servers import execute, free_port, wait_for

NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)
ROCMON = [sys.executable, "-m", "rocmon"]
BASE = [(0.9, 1), (0.8, 1), (0.4, 1), (0.7, 0), (0.6, 0), (0.3, 0), (0.2, 0), (0.1, 0)]
"""Scores and labels. At 0.5 they give BASE_RESULT."""
BASE_RESULT = {"tp": 2, "fn": 1, "fp": 2, "tn": 3, "auc": 13 / 15}


def rows_on(time, pairs=BASE, **others):
    """Rows for `Project.insert`, all at one time."""
    time = f"{time} 12:00:00" if len(str(time)) == len("2026-01-01") else str(time)
    return [{"ts": time, "score": score, "label": label, **others} for score, label in pairs]


def toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(key)} = {toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(toml, value)) + "]"
    return str(value) if isinstance(value, date) else json.dumps(value)


@cache
def empty_store():
    """Running the migrations for each test would take a third of the suite's time."""
    with tempfile.TemporaryDirectory() as folder:
        with closing(Store(f"sqlite:///{folder}/empty.db")) as store:
            store.upgrade()
        return Path(folder, "empty.db").read_bytes()


class Project:
    """Starts with an empty SQLite table `predictions`, watched by the monitor `m`."""

    def __init__(self, folder, store=None):
        folder.mkdir(exist_ok=True)
        self.folder, self.path = folder, folder / "rocmon.toml"
        self.source, self.store = f"sqlite:///{folder}/source.db", store or f"sqlite:///{folder}/rocmon.db"
        self.monitor = {"source": self.source, "table": "predictions", "time": "ts", "label": "label", "score": "score"}
        self.other_monitors, self.dashboard = {}, {}
        self.change(
            "CREATE TABLE predictions (id INTEGER, ts TEXT, model TEXT, score REAL, label INTEGER, "
            "decision INTEGER, region TEXT, updated TEXT)"
        )
        self.configure()

    def configure(self, **keys):
        """Change keys of the monitor. None removes one."""
        self.monitor = {key: value for key, value in (self.monitor | keys).items() if value is not None}
        tables = {f"monitors.{name}": keys for name, keys in {"m": self.monitor, **self.other_monitors}.items()}
        lines = [f"store = {toml(self.store)}"]
        for name, table in (tables | {"dashboard": self.dashboard}).items():
            lines += [f"[{name}]", *(f"{key} = {toml(value)}" for key, value in table.items())]
        self.path.write_text("\n".join(lines))
        return self

    def insert(self, rows):
        rows = list(rows)
        names = list(dict.fromkeys(name for row in rows for name in row))
        with sa.create_engine(self.source, poolclass=sa.NullPool).begin() as connection:
            table = sa.table("predictions", *map(sa.column, names))
            connection.execute(table.insert(), [dict.fromkeys(names) | row for row in rows])
        return self

    def change(self, *statements):
        """Run SQL on the source."""
        return execute(self.source, *statements)

    def attempt(self, now=NOW):
        if (path := self.folder / "rocmon.db").as_posix() in self.store and not path.exists():
            path.write_bytes(empty_store())
        return rocmon.run(self.path, now=now)[0]

    def run(self, now=NOW):
        run = self.attempt(now)
        assert run.outcome == "ok", run.error
        return run

    def query(self, sql):
        """Rows of the store, as dicts."""
        return [row._asdict() for row in execute(self.store, sql)]

    def windows(self, grain="day", where="1 = 1"):
        return self.query(
            f"SELECT * FROM rocmon_metrics WHERE grain = '{grain}' AND {where} ORDER BY model, window_start"
        )

    def cli(self, *arguments, **options):
        command = [*ROCMON, *map(str, arguments)]
        options.setdefault("input", "")
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=120, **options)

    def serving(self, *arguments, **options):
        return serving(self.folder, "serve", *arguments, **options)


class Running:
    def __init__(self, process, port, log):
        self.process, self.url, self._log = process, f"http://127.0.0.1:{port}", log

    @property
    def log(self):
        return self._log.read_text()

    @property
    def worker_pid(self):
        return int(subprocess.check_output(["pgrep", "-P", str(self.process.pid)]))

    def get(self, path, headers=None):
        """The status and the body."""
        return fetch(self.url + path, headers)


def fetch(url, headers=None, data=None):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(urllib.request.Request(url, data, headers or {}), timeout=30) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read().decode()


@contextmanager
def serving(folder, *arguments, env=None):
    """A real process of `rocmon serve` or `rocmon demo`, once it answers."""
    port = free_port()
    log = folder / f"serve-{port}.log"
    with log.open("w") as file:
        command = [*ROCMON, *map(str, arguments), "--port", str(port)]
        process = subprocess.Popen(command, cwd=folder, stdout=file, stderr=file, env=os.environ | (env or {}))
    running = Running(process, port, log)
    try:
        wait_for(lambda: process.poll() is not None or running.get("/healthz"), ignoring=OSError)
        assert process.poll() is None, running.log
        yield running
    finally:
        process.send_signal(signal.SIGTERM)
        try:
            process.wait(20)
        finally:
            process.kill()


def picked(row, expected):
    """The part of a row that an expected result speaks of."""
    return {name: row[name] for name in expected}
