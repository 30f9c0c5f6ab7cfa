"""Trino. It has no read-only session, so give rocmon an account that can only read."""

import math
from typing import Any

import sqlalchemy as sa

from rocmon.sources.engines.base import Engine, Expression, typed_literal
from rocmon.sources.times import Kind


class Adapter(Engine):
    transport = "counts"
    extra = "trino"

    def connect_args(self) -> dict[str, Any]:
        return {"timezone": "UTC", "source": "rocmon"}

    def connect(self, engine: sa.Engine) -> sa.Connection:
        connection = engine.connect()
        connection.exec_driver_sql(f"SET SESSION query_max_run_time = '{math.ceil(self.timeout)}s'").all()
        return connection

    def type_name(self, type_code: Any) -> str:
        return "text" if type_code.startswith(("row", "array", "map")) else str(type_code)

    def literal(self, value: Any) -> Expression:
        return typed_literal(value, zoned="TIMESTAMP")

    def epoch(self, column: Expression, kind: Kind) -> Expression:
        moment = sa.cast(column, sa.TIMESTAMP) if kind is Kind.DATE else sa.func.date_trunc("second", column)
        return sa.func.to_unixtime(moment, type_=sa.Double)
