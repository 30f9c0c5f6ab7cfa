"""PostgreSQL, read packed in its binary format."""

import os
import socket
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import numpy as np
import psycopg
import pyarrow as pa
import sqlalchemy as sa

from rocmon.arrays import offsets_of
from rocmon.sources.parsing.columns import Column
from rocmon.sources.parsing.times import Kind
from rocmon.sources.sql.dialects.base import (
    CHUNK_ROWS,
    Expression,
    ResultColumns,
    SourceDialect,
    Statement,
    sql,
    typed_literal,
)
from rocmon.windows import datetime_of

_CHUNK_BYTES = 1 << 21
_ARRAY_HEADER = 20
_ELEMENT = np.dtype([("length", ">i4"), ("value", ">f8")])


class PostgreSQLDialect(SourceDialect):
    transport = "packed"
    _has_date_bin = False

    def connect_args(self) -> dict[str, Any]:
        defaults = {"connect_timeout": 10, "application_name": "rocmon", "client_encoding": "utf8"}
        return {name: value for name, value in defaults.items() if name not in self.url.query}

    def connect(self, engine: sa.Engine) -> sa.Connection:
        connection = engine.connect().execution_options(postgresql_readonly=True)
        self._has_date_bin = (connection.dialect.server_version_info or ()) >= (14,)
        # Hashing the few groups is twice as fast as sorting the rows, but the planner cannot tell they are few.
        connection.exec_driver_sql(
            f"SET LOCAL statement_timeout = {min(int(self.timeout * 1000) + 1, 2**31 - 1)};"
            "SET LOCAL enable_sort = off; SET LOCAL work_mem = '64MB'; SET LOCAL jit = off;"
            "SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'"
        )
        return connection

    def interrupt(self, driver_connection: Any) -> None:
        # A server that hangs would not answer a cancel request either.
        with socket.socket(fileno=os.dup(driver_connection.fileno())) as line:
            line.shutdown(socket.SHUT_RDWR)

    def type_name(self, type_code: Any) -> str:
        known = psycopg.adapters.types.get(type_code)
        return known.name if known else "text"

    def literal(self, value: Any) -> Expression:
        return typed_literal(value)

    def epoch(self, column: Expression, kind: Kind) -> Expression:
        return sa.func.date_part("epoch", column, type_=sa.Double)

    def capped(self, column: Expression, kind: Kind) -> Expression:
        """date_bin overflows in the last years that PostgreSQL has."""
        latest = self.literal(datetime(9999, 1, 1, tzinfo=UTC).replace(tzinfo=UTC if kind is Kind.ZONED else None))
        return sa.case((column > latest, latest), else_=column)

    def bucket(self, column: Expression, kind: Kind, width: int, shift: int) -> Expression:
        if not self._has_date_bin:
            return super().bucket(column, kind, width, shift)
        # Some releases misplace a time that is before the origin, so no real time may be.
        origin = datetime_of(-shift).replace(tzinfo=UTC if kind is Kind.ZONED else None)
        return sa.func.date_bin(sa.literal_column(f"INTERVAL '{width} seconds'"), column, self.literal(origin))

    def pack(self, column: Expression, as_number: bool) -> Expression:
        if not as_number:
            return sa.func.array_agg(self.text(column))
        return sa.func.array_send(sa.func.array_agg(sa.func.coalesce(column, sa.literal_column("'NaN'"))))

    def fetch(self, connection: sa.Connection, statement: Statement, expected_rows: int) -> Iterator[ResultColumns]:
        driver: Any = connection.connection.driver_connection
        rows: list[tuple[Any, ...]] = []
        size = 0
        with driver.cursor(binary=True) as cursor:
            for row in cursor.stream(sql(statement, connection.dialect), size=32):
                rows.append(row)
                size += len(row[-1]) if isinstance(row[-1], bytes) else 0
                if size > _CHUNK_BYTES or len(rows) == CHUNK_ROWS:
                    yield list(map(_unpacked, zip(*rows, strict=True)))
                    rows, size = [], 0
        if rows:
            yield list(map(_unpacked, zip(*rows, strict=True)))


def _unpacked(column: tuple[Any, ...]) -> Column:
    if isinstance(column[0], list):
        return pa.array(column, pa.list_(pa.string()))
    if not isinstance(column[0], bytes):
        return column
    arrays = [np.frombuffer(packed, _ELEMENT, offset=_ARRAY_HEADER)["value"] for packed in column]
    scores = np.concatenate(arrays, dtype=np.float64)
    offsets = offsets_of(np.array([len(array) for array in arrays]))
    values = pa.Array.from_buffers(pa.float64(), len(scores), [None, pa.py_buffer(scores)])
    lists = pa.large_list(pa.float64())
    return pa.Array.from_buffers(lists, len(arrays), [None, pa.py_buffer(offsets)], children=[values])
