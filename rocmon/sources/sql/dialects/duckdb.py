"""DuckDB, read packed through Arrow."""

import time
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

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

_LOCK_PATIENCE = 30


class DuckDBDialect(SourceDialect):
    transport = "packed"
    extra = "duckdb"

    def connect_args(self) -> dict[str, Any]:
        return {"read_only": True}

    def connect(self, engine: sa.Engine) -> sa.Connection:
        """A writer locks readers out, so wait a while for it."""
        deadline = time.monotonic() + min(self.timeout, _LOCK_PATIENCE)
        while True:
            try:
                connection = engine.connect()
                break
            except DBAPIError as error:
                if "lock" not in str(error.orig) or time.monotonic() > deadline:
                    raise
                time.sleep(0.2)
        connection.exec_driver_sql("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        return connection

    def type_name(self, type_code: Any) -> str:
        return str(type_code).partition("(")[0]

    def literal(self, value: Any) -> Expression:
        return typed_literal(value)

    def epoch(self, column: Expression, kind: Kind) -> Expression:
        return sa.func.epoch(column, type_=sa.Double)

    def pack(self, column: Expression, as_number: bool) -> Expression:
        return sa.func.list(column if as_number else self.text(column))

    def fetch(self, connection: sa.Connection, statement: Statement, expected_rows: int) -> Iterator[ResultColumns]:
        driver: Any = connection.connection.driver_connection
        for batch in driver.execute(sql(statement, connection.dialect)).to_arrow_reader(CHUNK_ROWS):
            yield batch.columns
