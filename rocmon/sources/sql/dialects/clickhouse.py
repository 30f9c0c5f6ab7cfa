"""ClickHouse, as a server or embedded, read packed through Arrow."""

import math
import re
from collections.abc import Iterator
from datetime import date, datetime
from typing import Any

import sqlalchemy as sa

from rocmon.sources.parsing.times import Kind
from rocmon.sources.sql.dialects.base import Expression, ResultColumns, SourceDialect, Statement, sql


class ClickHouseDialect(SourceDialect):
    transport = "packed"
    extra = "clickhouse"

    def __init__(self, url: sa.URL, timeout: float) -> None:
        # Without join_use_nulls, a LEFT JOIN fills in 0 and so turns every pending label into a negative.
        settings = {"ch_join_use_nulls": "1", "ch_max_execution_time": str(math.ceil(timeout)), "ch_readonly": "2"}
        super().__init__(url.set(query={**settings, **url.query}), timeout)

    def type_name(self, type_code: Any) -> str:
        name = re.sub(r"(Nullable|LowCardinality)\(", "", type_code).partition("(")[0].rstrip(")")
        return "timestamptz" if name.startswith("DateTime") else name  # Each is a moment, whatever zone it shows.

    def literal(self, value: Any) -> Expression:
        if isinstance(value, datetime):
            return sa.func.toDateTime64(value.replace(tzinfo=None).isoformat(" "), 6, "UTC")
        return sa.func.toDate32(str(value)) if isinstance(value, date) else sa.literal(value)

    def epoch(self, column: Expression, kind: Kind) -> Expression:
        micros = sa.func.toUnixTimestamp64Micro(sa.func.toDateTime64(column, 6, "UTC"), type_=sa.Double)
        return sa.func.floor(micros / sa.cast(1e6, sa.Double), type_=sa.Double)

    def number(self, column: Expression, kind: Kind) -> Expression:
        """CAST fails on NULL here, and the conversion functions do not."""
        return sa.func.toFloat64(self.text(column) if kind is Kind.DECIMAL else column, type_=sa.Double)

    def text(self, column: Expression) -> Expression:
        return sa.func.toString(column)

    def pack(self, column: Expression, as_number: bool) -> Expression:
        value, blank = (column, sa.literal_column("nan")) if as_number else (self.text(column), sa.literal(""))
        return sa.func.groupArray(sa.func.ifNull(value, blank))

    def fetch(self, connection: sa.Connection, statement: Statement, expected_rows: int) -> Iterator[ResultColumns]:
        driver: Any = connection.connection.driver_connection
        with driver.client.query_arrow_stream(sql(statement, connection.dialect), use_strings=True) as batches:
            for batch in batches:
                yield batch.columns
