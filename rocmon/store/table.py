"""What tables are defined with, and the queries that all of them share."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, fields
from itertools import chain
from typing import Any, ClassVar

import numpy as np
import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Double, Integer, Text

from rocmon.arrays import Array
from rocmon.keys import WHOLE
from rocmon.store import bulk
from rocmon.store.types import Timestamp
from rocmon.windows import Grain, Period

metadata = sa.MetaData()
Condition = sa.ColumnElement[bool]
Query = sa.Select[*tuple[Any, ...]]
_ROWS_AT_ONCE = 5000
MOST_IN_LIST = 500
"""Values in one `IN`, which databases limit."""


def keys(names: str, kind: Any = Text) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, primary_key=True, autoincrement=False) for name in names.split()]


def required(names: str | Iterable[str], kind: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in (names.split() if isinstance(names, str) else names)]


def optional(names: str | Iterable[str], kind: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in (names.split() if isinstance(names, str) else names)]


def serial() -> list[sa.Column[Any]]:
    # SQLite only numbers a column whose type is spelled INTEGER.
    return [sa.Column("id", BigInteger().with_variant(Integer(), "sqlite"), primary_key=True)]


def define(name: str, *groups: Sequence[sa.Column[Any]], indexes: Mapping[str, str | None] | None = None) -> sa.Table:
    """Each index is its columns, and its condition if it is partial."""
    table = sa.Table(name, metadata, *chain(*groups))
    for columns, where in (indexes or {}).items():
        names, condition = tuple(columns.split()), sa.text(where) if where else None
        sa.Index(
            f"{name}_by_{'_'.join(names[1:3])}", *table.c[names], sqlite_where=condition, postgresql_where=condition
        )
    return table


class MonitorTable:
    """A table's rows for one monitor or, for reading, for all."""

    table: ClassVar[sa.Table]

    def __init__(self, connection: sa.Connection, monitor: str | None = None) -> None:
        self.connection, self.monitor, self.c = connection, monitor, self.table.c
        self._mine = sa.true() if monitor is None else self.c.monitor == monitor

    def insert(self, columns: Mapping[str, object]) -> None:
        """A column is a list or an array, or one value for all rows."""
        bulk.insert(self.connection, self.table, {"monitor": self.monitor, **columns})

    def delete(self, *where: Condition) -> None:
        self.connection.execute(self.table.delete().where(self._mine, *where))

    def delete_by(self, **columns: Iterable[object]) -> None:
        """Remove the rows that have any of these combinations of values."""
        if rows := [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]:
            matches = (self.c[name] == sa.bindparam(name) for name in columns)
            self.connection.execute(self.table.delete().where(self._mine, *matches), rows)

    def _add(self, rows: Iterable[Mapping[str, object]]) -> None:
        """Values that have no column are passed over."""
        if rows := [{name: row[name] for name in row if name in self.c} | {"monitor": self.monitor} for row in rows]:
            self.connection.execute(self.table.insert(), rows)

    def _select(self, *columns: Any, **equal: object) -> Query:
        """Columns can be given by name."""
        chosen = (self.c[column] if isinstance(column, str) else column for column in columns)
        return sa.select(*chosen).where(self._mine, *(self.c[name] == value for name, value in equal.items()))

    def _fields(self, kind: Any, **equal: object) -> Query:
        """Of the columns that a dataclass has fields for."""
        return self._select(*(each.name for each in fields(kind) if each.name in self.c), **equal)

    def _rows(self, query: Query) -> Sequence[Any]:
        return self.connection.execute(query).all()

    def _records[Record](self, kind: Callable[..., Record], query: Query) -> list[Record]:
        return [kind(**row._asdict()) for row in self._rows(query)]

    def _tuples(self, query: Query) -> Iterator[Any]:
        return chain.from_iterable(self._chunks(query, {}))

    def _chunks(self, query: Query, parameters: Mapping[str, object]) -> Iterator[Sequence[Any]]:
        """The driver's own tuples, which take half the time of SQLAlchemy's rows. They suit numbers and text."""
        with closing(self.connection.execute(query, parameters)) as result:
            while rows := result.cursor.fetchmany(_ROWS_AT_ONCE):
                yield rows

    def _arrays(self, query: Query, **parameters: object) -> list[Array]:
        """One for each column. A number that can be NULL is a float, with NaN for it."""
        kinds = list(map(_array_type, query.selected_columns))
        parts: list[list[Array]] = [[np.empty(0, kind) for kind in kinds]]
        for rows in self._chunks(query, parameters):
            columns = zip(zip(*rows, strict=True), kinds, strict=True)
            parts.append(
                [np.array(list(map(sys.intern, each)) if kind is object else each, kind) for each, kind in columns]
            )
        return list(map(np.concatenate, zip(*parts, strict=True)))


def _array_type(column: sa.ColumnElement[Any]) -> type:
    if isinstance(column.type, Text | Boolean):
        return object if isinstance(column.type, Text) else bool
    return float if isinstance(column.type, Double) or getattr(column, "nullable", False) else np.int64


@dataclass(frozen=True)
class WindowRange:
    """Some models' windows of one grain that start in a period."""

    models: Sequence[str]
    grain: Grain
    period: Period


def window_key() -> list[sa.Column[Any]]:
    return keys("monitor model segment grain") + keys("window_start", Timestamp)


class WindowTable(MonitorTable):
    """A table whose rows belong to published windows."""

    def delete_range(self, windows: WindowRange, segments: Sequence[str] = (WHOLE,)) -> None:
        self.delete(self.c.segment.in_(segments), *self._within(windows))

    def _within(self, windows: WindowRange) -> list[Condition]:
        start, period = self.c.window_start, windows.period
        return [
            self.c.model.in_(windows.models),
            self.c.grain == windows.grain,
            start >= period.start,
            start < period.end,
        ]
