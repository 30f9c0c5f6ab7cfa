"""One table or query of a database: connecting, asking, and explaining what went wrong."""

import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import NoSuchModuleError

from rocmon.config.urls import describe
from rocmon.config.values import spoken
from rocmon.errors import RocmonError, SourceError, TooMuchError, cause, did_you_mean, listing
from rocmon.sources.parsing.times import Kind
from rocmon.sources.sql.dialects import dialect_for
from rocmon.sources.sql.dialects.base import Expression, ResultColumns, Statement, named

_SAMPLE_ROWS = 100


def name_parts(table: str) -> list[str]:
    """`ml.predictions` as schema and table. Double quotes keep a dot within a name."""
    return [quoted or bare for quoted, bare in re.findall(r'"([^"]+)"|([^.]+)', table)]


def relation(dialect: sa.Dialect, table: str | None, query: str | None) -> sa.Subquery:
    if table:
        doubled = dialect.paramstyle in {"format", "pyformat"}
        name = ".".join(map(dialect.identifier_preparer.quote, name_parts(table)))
        query = f"SELECT * FROM {name.replace('%%', '%') if doubled else name}"
    # The newline ends a closing comment.
    text = re.sub(r";\s*(--[^\n']*\s*)*$", "", query or "").replace(":", r"\:") + "\n"
    return sa.text(text).columns().subquery("rocmon_source")


class Server:
    """A database that is only read."""

    def __init__(self, url: str, timeout: float) -> None:
        self._name = describe(url)
        self._running: set[Any] = set()
        self._closed = False
        self.dialect = dialect_for(sa.make_url(url), timeout)
        try:
            self._connections = self.dialect.create()
        except (ImportError, NoSuchModuleError) as error:
            raise self._missing_driver(error) from None
        self.backend = self._connections.dialect.name

    def tables(self) -> list[str]:
        """Tables and views, with their schema unless it is the default one."""
        with self.connection() as connection:
            inspector = sa.inspect(connection)
            # On other servers a schema is another database, of which there may be thousands.
            schemas = inspector.get_schema_names() if self.backend == "postgresql" else []
            others = set(schemas) - {inspector.default_schema_name, "information_schema"}
            return sorted(
                f"{schema}.{name}" if schema else name
                for schema in (None, *others)
                for name in {*inspector.get_table_names(schema), *inspector.get_view_names(schema)}
                if not name.startswith("rocmon_")
            )

    def rows(self, statement: Statement) -> Sequence[Any]:
        with self.connection() as connection:
            return connection.execute(statement).all()

    def fetch(self, statement: Statement, expected_rows: int = 0) -> Iterator[ResultColumns]:
        with self.connection() as connection:
            yield from self.dialect.fetch(connection, statement, expected_rows)

    def close(self) -> None:
        self._closed = True
        for driver in list(self._running):
            self._interrupt(driver)
        self._connections.dispose()

    @contextmanager
    def connection(self) -> Iterator[sa.Connection]:
        """A connection for one query, which is ended when its time is up."""
        if self._closed:
            raise SourceError("the pass has ended.")
        try:
            connection = self.dialect.connect(self._connections)
        except ImportError as error:
            raise self._missing_driver(error) from None
        except Exception as error:  # Drivers share no base class.
            raise SourceError(
                f"cannot connect to {self._name}: {cause(error)}. "
                "Check that the database is up, and the address, user and password."
            ) from None
        driver, timeout = connection.connection.driver_connection, self.dialect.timeout
        # The database's own limit comes first, where it has one, and stops the work on its side too.
        watchdog = threading.Timer(timeout + min(timeout, 1), self._interrupt, [driver])
        watchdog.daemon = True
        watchdog.start()
        self._running.add(driver)
        started = time.monotonic()
        try:
            yield connection
        except RocmonError:
            raise
        except Exception as error:
            if time.monotonic() - started >= timeout:
                problem = f"a query took over {spoken(timeout)}. Raise timeout, or index the time column."
                raise TooMuchError(problem, "timeout") from None
            raise SourceError(f"reading {self._name} failed: {cause(error)}.") from None
        finally:
            watchdog.cancel()
            self._running.discard(driver)
            with suppress(Exception):
                connection.invalidate()  # Closes without a rollback, which a broken line would hang on.
                connection.close()

    def _interrupt(self, driver: Any) -> None:
        with suppress(Exception):  # The query may just have ended.
            self.dialect.interrupt(driver)

    def _missing_driver(self, error: Exception) -> SourceError:
        backend = self.dialect.url.get_backend_name()
        if self.dialect.extra:
            command = f'`pip install ".[{self.dialect.extra}]"` or `uv sync --extra {self.dialect.extra}`'
            return SourceError(f"the driver for {backend} is not installed. In rocmon's checkout, run {command}.")
        package = getattr(error, "name", None) or f"the SQLAlchemy dialect for {backend}"
        command = f"`pip install {package}`" if isinstance(error, ImportError) else f"a pip install of {package}"
        return SourceError(f"the driver for {backend} is not installed. Check the URL's scheme; it needs {command}.")


class Database(Server):
    """A table or query, and its columns."""

    def __init__(self, url: str, timeout: float, table: str | None, query: str | None) -> None:
        super().__init__(url, timeout)
        self.holder = "table" if table else "query"
        self.relation = relation(self._connections.dialect, table, query)
        self._table = table
        try:
            with self.connection() as connection:
                result = connection.execute(self.select(sa.literal_column("*")).where(sa.false()))
                self.columns = list(result.keys())
                self._type_codes = [entry[1] for entry in result.cursor.description]
        except SourceError as error:
            if error.key != "source" or str(error).startswith("cannot connect"):
                raise
            raise self._unreadable(error) from None

    def select(self, *columns: Any) -> Statement:
        return sa.select(*columns).select_from(self.relation)

    def count(self, where: Expression) -> int:
        return int(self.rows(self.select(sa.func.count()).where(where))[0][0])

    def first_rows(self, most: int) -> Sequence[Sequence[object]]:
        return self.rows(self.select(*map(named, self.columns)).limit(most))

    def sample(self, column: str) -> list[Any]:
        values = named(column)
        return [value for (value,) in self.rows(self.select(values).where(values.is_not(None)).limit(_SAMPLE_ROWS))]

    def kind(self, column: str) -> Kind:
        declared = self.dialect.kind(self._type_codes[self.columns.index(column)])
        if declared:
            return declared
        kinds = set(map(_kind_of, self.sample(column)))
        return kinds.pop() if len(kinds) == 1 else Kind.TEXT

    def lacks_index(self, column: str) -> bool:
        if not self._table or self.backend not in {"sqlite", "postgresql", "mysql", "mariadb"}:
            return False
        *schemas, table = name_parts(self._table)
        schema = ".".join(schemas) or None
        with self.connection() as connection:
            inspector = sa.inspect(connection)
            if table not in inspector.get_table_names(schema):
                return False
            keys: list[Any] = [*inspector.get_indexes(table, schema), *inspector.get_unique_constraints(table, schema)]
            primary = inspector.get_pk_constraint(table, schema)["constrained_columns"]
        return all(columns[:1] != [column] for columns in [primary, *(key["column_names"] for key in keys)])

    def _unreadable(self, error: SourceError) -> SourceError:
        if not self._table:
            return SourceError(f"{error} Try the query in a SQL client.", "query")
        *schemas, table = name_parts(self._table)
        try:
            with self.connection() as connection:
                exists = sa.inspect(connection).has_table(table, ".".join(schemas) or None)
            tables = self.tables()
        except SourceError:
            return error
        if exists:
            return SourceError(f"{error} Check that this account may read the table.", "table")
        has = f"It has: {listing(tables)}.{did_you_mean(self._table, tables)}" if tables else "It has none."
        return SourceError(f'{self._name} has no table "{self._table}".\n{has}', "table")


def _kind_of(value: object) -> Kind:
    if isinstance(value, datetime):
        return Kind.ZONED if value.tzinfo else Kind.NAIVE
    if isinstance(value, date):
        return Kind.DATE
    return Kind.NUMBER if isinstance(value, int | float | Decimal) else Kind.TEXT
