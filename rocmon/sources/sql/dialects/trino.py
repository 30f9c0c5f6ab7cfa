"""Trino. It has no read-only session, so give rocmon an account that can only read."""

import math
from typing import Any

import sqlalchemy as sa

from rocmon.sources.parsing.times import Kind
from rocmon.sources.sql.dialects.base import Expression, SourceDialect, typed_literal


class TrinoDialect(SourceDialect):
    transport = "counts"
    extra = "trino"

    def connect_args(self) -> dict[str, Any]:
        limit = {"query_max_run_time": f"{math.ceil(self.timeout)}s"}
        defaults = {"timezone": "UTC", "source": "rocmon", "session_properties": limit}
        return {name: value for name, value in defaults.items() if name not in self.url.query}

    def type_name(self, type_code: Any) -> str:
        return "text" if type_code.startswith(("row", "array", "map")) else str(type_code)

    def literal(self, value: Any) -> Expression:
        return typed_literal(value, zoned="TIMESTAMP")

    def epoch(self, column: Expression, kind: Kind) -> Expression:
        moment = sa.cast(column, sa.TIMESTAMP) if kind is Kind.DATE else sa.func.date_trunc("second", column)
        return sa.func.to_unixtime(moment, type_=sa.Double)
