"""MySQL and MariaDB."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa

from rocmon.sources.parsing.times import Kind
from rocmon.sources.sql.dialects.base import Expression, SourceDialect, typed_literal

# The protocol's numbers for types. A TIMESTAMP is a moment, which the session shows in UTC.
_TYPES = {7: "timestamptz", 12: "datetime", 10: "date", 0: "decimal", 246: "decimal"}
_TYPES |= dict.fromkeys((1, 2, 3, 4, 5, 8, 9), "double")


class MySQLDialect(SourceDialect):
    transport = "counts"
    # Grouping by score is five times slower than sending the rows, and GROUP_CONCAT cuts off a large group.
    groups_quickly = False
    extra = "mysql"

    def connect_args(self) -> dict[str, Any]:
        if self.url.get_driver_name() not in {"pymysql", "mysqldb"}:
            return {}
        return {"connect_timeout": 10, "read_timeout": int(self.timeout) + 2, "charset": "utf8mb4"}

    def connect(self, engine: sa.Engine) -> sa.Connection:
        connection = engine.connect()
        is_mariadb = getattr(connection.dialect, "is_mariadb", False)
        limit = (
            f"max_statement_time = {self.timeout}" if is_mariadb else f"max_execution_time = {self.timeout * 1000:.0f}"
        )
        connection.exec_driver_sql(f"SET SESSION time_zone = '+00:00', {limit}")
        connection.exec_driver_sql("SET SESSION TRANSACTION READ ONLY")
        return connection

    def type_name(self, type_code: Any) -> str:
        return _TYPES.get(type_code, "text")

    def literal(self, value: Any) -> Expression:
        return typed_literal(value.replace(tzinfo=None) if isinstance(value, datetime) else value)

    def epoch(self, column: Expression, kind: Kind) -> Expression:
        seconds = sa.func.timestampdiff(sa.literal_column("SECOND"), "1970-01-01", column)
        return self.number(seconds, Kind.NUMBER)

    def number(self, column: Expression, kind: Kind) -> Expression:
        return sa.type_coerce(column + sa.literal_column("0e0"), sa.Double)

    def plain(self, column: Expression, as_number: bool) -> Expression:
        return self.text(column)

    def identity(self, column: Expression) -> Expression:
        return sa.func.hex(sa.cast(column, sa.LargeBinary))  # Without the cast, HEX would round a number.

    def key(self, column: Expression) -> Expression:
        """The usual collations take `a`, `A` and `a ` for one value."""
        return sa.cast(self.text(column), sa.LargeBinary)
