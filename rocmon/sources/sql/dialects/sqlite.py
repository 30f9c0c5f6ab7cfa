"""SQLite. Large reads come as Arrow, from a helper process."""

import sqlite3
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa
import sqlalchemy as sa

from rocmon.errors import SourceError
from rocmon.sources.sql.dialects.base import Expression, ResultColumns, SourceDialect, Statement, sql
from rocmon.windows import DAY

# Below this, reading row by row is done before a helper has started.
ARROW_FROM_ROWS = 100_000
_JULIAN_EPOCH = 2440587.5
_HELPER = Path(__file__).with_name("sqlite_helper.py")


class SQLiteDialect(SourceDialect):
    def __init__(self, url: sa.URL, timeout: float) -> None:
        super().__init__(url, timeout)
        self._path = Path(url.database or "")
        self._uri = f"{self._path.as_uri()}?mode=ro"
        self._lock = threading.Lock()
        self._idle: list[subprocess.Popen[bytes]] = []
        self._busy: dict[object, subprocess.Popen[bytes]] = {}

    def create(self) -> sa.Engine:
        if not self._path.is_file():
            raise SourceError(f"there is no file {self._path}. An absolute path takes four slashes: sqlite:////path")

        def connect() -> sqlite3.Connection:
            return sqlite3.connect(self._uri, timeout=self.timeout, uri=True, check_same_thread=False)

        engine = sa.create_engine("sqlite://", creator=connect, poolclass=sa.NullPool)
        sa.event.listen(engine, "engine_disposed", lambda _: self._end_helpers())
        return engine

    def interrupt(self, driver_connection: Any) -> None:
        if helper := self._busy.get(driver_connection):
            helper.kill()
        driver_connection.interrupt()

    def parsed(self, text: Expression) -> Expression:
        return (sa.func.julianday(text, type_=sa.Double) - _JULIAN_EPOCH) * DAY

    def identity(self, column: Expression) -> Expression:
        return sa.case((sa.func.typeof(column) == "blob", sa.func.hex(column)), else_=column)

    def plain(self, column: Expression, as_number: bool) -> Expression:
        """Any value can be in any column, and Arrow needs one type and a value in the first row."""
        if not as_number:
            return sa.func.coalesce(self.text(column), "")
        # CAST makes 0 of junk, but then junk does not equal its cast.
        real = sa.cast(column, sa.REAL)
        infinity = sa.literal_column("9e999", sa.REAL)
        return sa.case((real == column, real), (column.is_(None), -infinity), else_=infinity)

    def fetch(self, connection: sa.Connection, statement: Statement, expected_rows: int) -> Iterator[ResultColumns]:
        if expected_rows < ARROW_FROM_ROWS:
            yield from super().fetch(connection, statement, expected_rows)
            return
        key = connection.connection.driver_connection
        helper = self._busy[key] = self._helper()
        assert helper.stdin and helper.stdout and helper.stderr  # noqa: PT018
        try:
            request = [self._uri, int(self.timeout * 1000), sql(statement, connection.dialect)]
            helper.stdin.write(orjson.dumps(request) + b"\n")
            helper.stdin.flush()
            for batch in pa.ipc.open_stream(helper.stdout):
                yield batch.columns
            if helper.stdout.read(1) != b"\n":
                raise OSError
        except OSError, pa.ArrowException:
            said = _end(helper).strip().splitlines()
            raise OSError(said[-1] if said else "the read was interrupted") from None
        except BaseException:
            _end(helper)
            raise
        finally:
            del self._busy[key]
        self._idle.append(helper)

    def _helper(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._idle:
                return self._idle.pop()
        pipe = subprocess.PIPE
        return subprocess.Popen([sys.executable, "-P", _HELPER], stdin=pipe, stdout=pipe, stderr=pipe, pipesize=1 << 20)

    def _end_helpers(self) -> None:
        with self._lock:
            while self._idle:
                _end(self._idle.pop())


def _end(helper: subprocess.Popen[bytes]) -> str:
    helper.kill()
    return helper.communicate()[1].decode(errors="replace")
