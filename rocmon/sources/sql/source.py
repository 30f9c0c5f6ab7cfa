"""A monitor's rows in a database."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from rocmon import limits
from rocmon.config import Monitor
from rocmon.labels import canonical
from rocmon.sources.base import LABEL, TIME, Chunk, Extent, Source, find_column, find_roles
from rocmon.sources.parsing.columns import Column, as_numpy, coded, numbers
from rocmon.sources.parsing.times import Kind, TimeParser, epoch_units
from rocmon.sources.sql.database import Database
from rocmon.sources.sql.dialects.base import Statement, named
from rocmon.sources.sql.statements import LARGEST_OFFSET, Statements
from rocmon.windows import ALL_TIME, Day, Moment, Span, datetime_of

# These days exclude placeholder times in any zone.
_PLAUSIBLE = Span(ALL_TIME.start + 4, ALL_TIME.end - 4)
# Counting a large table takes a tenth as long as reading it, so its size is judged by a busy week.
_SAMPLE_DAYS, _SAMPLE_ROWS = 7, 100_000


class DatabaseSource(Source):
    def __init__(self, monitor: Monitor, sliceable: bool = True) -> None:
        self._monitor = monitor
        self._database = database = Database(
            monitor.source.get_secret_value(), monitor.timeout, monitor.table, monitor.query
        )
        self._roles = roles = find_roles(monitor, database.columns, database.holder)
        if monitor.updated_at:
            self._updated_at = find_column(monitor.updated_at, database.columns, database.holder, "updated_at")

        kind = database.kind(roles[TIME])
        self.sliceable = sliceable and (kind.is_time or not monitor.time_format)
        if kind.is_number and not self.sliceable and database.backend == "sqlite":
            kind = Kind.TEXT  # A SQLite column can hold text among its numbers.
        self.time_parser = TimeParser(monitor, kind, self._epoch_unit() if kind.is_number else 1)
        grouped = [role for role in roles if role.key == "score" and database.dialect.transport != "rows"]
        kinds = {role: database.kind(roles[role]) for role in grouped}
        self._sql = Statements(
            database.dialect, database.relation, monitor, self.time_parser, roles, kinds, self.sliceable
        )

    def read(self, spans: Sequence[Span], expected_rows: int) -> Iterator[Chunk]:
        for query in self._sql.reads(spans if self.sliceable else [ALL_TIME]):
            for columns in self._database.fetch(query.statement, expected_rows):
                lists = [column for column in columns if _is_packed(column)]
                values = [column.flatten() if _is_packed(column) else column for column in columns]
                sizes = np.diff(as_numpy(lists[0].offsets)).astype(np.int64) if lists else None
                yield Chunk(dict(zip(query.roles, values, strict=True)), sizes)

    def label_values(self) -> set[str]:
        dialect, label = self._database.dialect, named(self._roles[LABEL])
        sent = dialect.plain(label, False) if dialect.transport == "rows" else dialect.text(label)
        statement = self._database.select(sent).distinct().limit(limits.LABEL_VALUES)
        return {canonical(value) for (labels,) in self._database.fetch(statement) for value in coded(labels).values}

    def extent(self, span: Span) -> Extent | None:
        if not self.sliceable:
            return None
        select, count, sql = self._database.select, self._database.count, self._sql

        # Each on its own, so that an index can answer at once.
        ends = [
            select(end(sql.time).label("rocmon_end")).where(sql.within(span & _PLAUSIBLE)).subquery()
            for end in (sa.func.min, sa.func.max)
        ]
        found = [day for end in ends for day in self._days(sa.select(sql.sent_time(end.c.rocmon_end)))]
        days = (Span(found[0], found[1] + 1) & span if len(found) == 2 else None) or span
        if len(found) == 2 and len(days) > 2 * _SAMPLE_DAYS:
            # Where a stray time stretches the days, their middle is empty.
            middle = days.start + len(days) // 2
            if (sample := count(sql.within(Span(middle, middle + _SAMPLE_DAYS)))) >= _SAMPLE_ROWS:
                return Extent(days, sample * len(days) // _SAMPLE_DAYS)
        return Extent(days, count(sql.within(span)))

    def updated_days(self, mark: Any, now: Moment) -> tuple[set[Day], Any]:
        """A mark is the largest value seen, and how many rows had it: more may get that same value later."""
        if not self._monitor.updated_at or not self.sliceable:
            return set(), None
        database, updated = self._database, named(self._updated_at)
        kind = database.kind(self._updated_at)

        def literal(value: Any) -> Any:
            return database.dialect.literal(_restored(value, kind))

        # One value in the future would hide every change until then. A number may be a version, and not a time.
        present = datetime_of(now if kind is Kind.ZONED else now + LARGEST_OFFSET)
        limit = str(present.date() + timedelta(1) if kind in {Kind.DATE, Kind.TEXT} else present.replace(tzinfo=None))
        so_far = sa.true() if kind.is_number else updated <= literal(limit)
        ((largest,),) = database.rows(database.select(sa.func.max(updated)).where(so_far))
        newest = largest if largest is None or isinstance(largest, int | float | str) else str(largest)
        next_mark = [newest, 0 if newest is None else database.count(updated == literal(newest))]
        if mark is None:
            return set(), next_mark
        value, rows = mark
        if value is None:
            changed: Any = updated.is_not(None)
        else:
            rows_now = next_mark[1] if value == newest else database.count(updated == literal(value))
            changed = updated > literal(value) if rows_now == rows else updated >= literal(value)
        return set(self._days(self._sql.times(changed))), next_mark

    def lacks_index(self) -> bool:
        return self._database.lacks_index(self._roles[TIME])

    def close(self) -> None:
        self._database.close()

    def _days(self, statement: Statement) -> Iterator[Day]:
        for (times,) in self._database.fetch(statement):
            moments = self.time_parser.read(times)
            days, _ = self._monitor.calendar.base_windows(moments.seconds[moments.readable], hourly=False)
            yield from np.unique(days).tolist()

    def _epoch_unit(self) -> int:
        units = epoch_units(numbers(self._database.sample(self._roles[TIME]), "time"))
        return int(np.nanmax(units, initial=1))


def _is_packed(column: Column) -> bool:
    return isinstance(column, pa.ListArray | pa.LargeListArray)


def _restored(value: Any, kind: Kind) -> Any:
    """A mark's value, back from the text that it is kept as."""
    if not isinstance(value, str):
        return value
    if kind is Kind.DATE:
        return date.fromisoformat(value)
    if kind.is_time:
        moment = datetime.fromisoformat(value)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC if kind is Kind.ZONED else None)
    return float(value) if kind.is_number else value
