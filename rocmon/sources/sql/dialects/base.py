"""The dialect that works on any database that SQLAlchemy knows, by reading plain rows."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any, ClassVar, Literal

import pyarrow as pa
import sqlalchemy as sa

from rocmon.sources.parsing.columns import Column
from rocmon.sources.parsing.times import Kind

Expression = sa.ColumnElement[Any]
Statement = sa.Select[*tuple[Any, ...]]
ResultColumns = Sequence[Column]
CHUNK_ROWS = 100_000

_KINDS = {
    r"with time zone|timestamptz": Kind.ZONED,
    r"timestamp|datetime": Kind.NAIVE,
    r"^date": Kind.DATE,
    r"decimal|numeric": Kind.DECIMAL,
    r"^\w*int(eger|\d+)?$|^float|^double|^real": Kind.NUMBER,
}


class SourceDialect:
    transport: ClassVar[Literal["rows", "counts", "packed"]] = "rows"
    """Anything but rows needs `epoch`, and packed needs `pack`."""
    groups_quickly: ClassVar[bool] = True
    """If not, scores come as rows unless they are binned."""
    extra: ClassVar[str | None] = None
    """The extra of the rocmon package that installs the driver."""

    def __init__(self, url: sa.URL, timeout: float) -> None:
        self.url = url
        self.timeout = timeout

    def create(self) -> sa.Engine:
        """Connections are not kept: an idle one can lock a writer out, and goes stale when a server restarts."""
        return sa.create_engine(self.url, poolclass=sa.NullPool, connect_args=self.connect_args())

    def connect_args(self) -> dict[str, Any]:
        return {}

    def connect(self, engine: sa.Engine) -> sa.Connection:
        """A connection that is read-only and times out, as far as the database allows."""
        return engine.connect()

    def interrupt(self, driver_connection: Any) -> None:
        """End a running query. Called from another thread."""
        if cancel := getattr(driver_connection, "interrupt", None) or getattr(driver_connection, "cancel", None):
            cancel()

    def type_name(self, type_code: Any) -> str | None:
        """The name of a type in a cursor's description, or None to judge the column by its values."""
        return None

    def kind(self, type_code: Any) -> Kind | None:
        if (name := self.type_name(type_code)) is None:
            return None
        return next((kind for pattern, kind in _KINDS.items() if re.search(pattern, name.lower())), Kind.TEXT)

    def literal(self, value: datetime | date | float | Decimal | str) -> Expression:
        """A value to compare a time column with. An aware one is in UTC."""
        if isinstance(value, datetime):
            return sa.literal(value, sa.DateTime(timezone=value.tzinfo is not None))
        return sa.literal(value)

    def epoch(self, column: Expression, kind: Kind) -> Expression:
        """Seconds since 1970 as a double; for a time without a zone, as if it were in UTC."""
        raise NotImplementedError

    def parsed(self, text: Expression) -> Expression | None:
        """The same for ISO text, with NULL for any other text. None if the database has no such function."""
        return None

    def capped(self, column: Expression, kind: Kind) -> Expression:
        """A time that `bucket` can take, however far in the future it is."""
        return column

    def bucket(self, column: Expression, kind: Kind, width: int, shift: int) -> Expression:
        """A value that times share just when they fall in the same `width` seconds, after adding `shift`."""
        return sa.func.floor((self.epoch(column, kind) + shift) / sa.cast(width, sa.Double))

    def number(self, column: Expression, kind: Kind) -> Expression:
        """A numeric column as the nearest double. For a decimal, only the way through text is sure to give it."""
        return sa.cast(self.text(column) if kind is Kind.DECIMAL else column, sa.Double)

    def text(self, column: Expression) -> Expression:
        return sa.cast(column, sa.String)

    def key(self, column: Expression) -> Expression:
        """A column in a form whose distinct values GROUP BY keeps apart."""
        return column

    def identity(self, column: Expression) -> Expression:
        """An id in a form whose distinct values stay apart as text, even if they are bytes."""
        return column

    def plain(self, column: Expression, as_number: bool) -> Expression:
        """A column as the rows transport asks for it."""
        return column

    def pack(self, column: Expression, as_number: bool) -> Expression:
        """All of a group's values, nulls included, as something that `fetch` turns into an Arrow list."""
        raise NotImplementedError

    def fetch(self, connection: sa.Connection, statement: Statement, expected_rows: int) -> Iterator[ResultColumns]:
        """The result in chunks, by the fastest way."""
        with connection.execution_options(stream_results=True).execute(statement) as result:
            for rows in result.partitions(CHUNK_ROWS):
                columns = zip(*rows, strict=True)
                yield [pa.array(column) if _has_times(column) else column for column in columns]


def _has_times(column: Sequence[object]) -> bool:
    return isinstance(next((value for value in column if value is not None), None), date)


def sql(statement: Statement, dialect: sa.Dialect) -> str:
    """A statement as text, for a driver's own interface that is given no parameters."""
    text = str(statement.compile(dialect=dialect, compile_kwargs={"literal_binds": True}))
    return text.replace("%%", "%") if dialect.paramstyle in {"format", "pyformat"} else text


def typed_literal(value: object, zoned: str = "TIMESTAMP WITH TIME ZONE") -> Expression:
    """A value in the standard's spelling, which no session setting can shift."""
    if isinstance(value, datetime):
        return sa.literal_column(f"{zoned if value.tzinfo else 'TIMESTAMP'} '{value.isoformat(' ')}'")
    return sa.literal_column(f"DATE '{value}'") if isinstance(value, date) else sa.literal(value)


def named(column: str) -> Expression:
    return sa.column(column)
