"""Column types."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from rocmon.windows import datetime_of

# The form that SQLite's own datetime() gives, so that users' comparisons with it work.
_SQLITE_FORMAT = "%(year)04d-%(month)02d-%(day)02d %(hour)02d:%(minute)02d:%(second)02d"


class _Epoch(FunctionElement[int]):
    type = sa.BigInteger()
    inherit_cache = True


@compiles(_Epoch, "sqlite")
def _sqlite_epoch(element: _Epoch, compiler: SQLCompiler, **options: Any) -> str:
    return f"CAST(strftime('%s', {compiler.process(element.clauses, **options)}) AS INTEGER)"


@compiles(_Epoch)
def _postgresql_epoch(element: _Epoch, compiler: SQLCompiler, **options: Any) -> str:
    return f"CAST(date_part('epoch', {compiler.process(element.clauses, **options)}) AS BIGINT)"


class Timestamp(sa.TypeDecorator[int]):
    """A UTC timestamp to those who write SQL, and whole seconds since 1970 in Python."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> sa.types.TypeEngine[Any]:
        if dialect.name == "sqlite":
            return sqlite.DATETIME(storage_format=_SQLITE_FORMAT)  # type: ignore[no-untyped-call]
        return self.impl_instance

    def process_bind_param(self, value: int | None, dialect: sa.Dialect) -> datetime | None:
        return None if value is None else datetime_of(value)

    def column_expression(self, column: sa.ColumnElement[int]) -> sa.ColumnElement[int]:
        return _Epoch(column)
