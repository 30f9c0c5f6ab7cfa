"""What differs between databases. To add one, subclass `SourceDialect` in a module here, and list it below."""

from pkgutil import resolve_name

from sqlalchemy import URL

from rocmon.sources.sql.dialects.base import SourceDialect

_BY_BACKEND = {
    **dict.fromkeys(("clickhouse", "clickhousedb"), "clickhouse:ClickHouseDialect"),
    **dict.fromkeys(("mariadb", "mysql"), "mysql:MySQLDialect"),
    "duckdb": "duckdb:DuckDBDialect",
    "postgresql": "postgresql:PostgreSQLDialect",
    "sqlite": "sqlite:SQLiteDialect",
    "trino": "trino:TrinoDialect",
}


def dialect_for(url: URL, timeout: float) -> SourceDialect:
    """The database's own dialect, or else the one that reads plain rows. Only that one's module is imported."""
    name = _BY_BACKEND.get(url.get_backend_name(), "base:SourceDialect")
    dialect: SourceDialect = resolve_name(f"{__name__}.{name}")(url, timeout)
    return dialect
