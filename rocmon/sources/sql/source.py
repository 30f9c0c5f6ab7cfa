"""A monitor's rows in a database."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from rocmon import limits
from rocmon.config import Monitor
from rocmon.errors import TooMuchError
from rocmon.labels import canonical
from rocmon.sources.base import LABEL, TIME, Chunk, Extent, Source, UpdateMark, find_column, find_roles
from rocmon.sources.parsing.columns import Column, as_numpy, coded, numbers
from rocmon.sources.parsing.times import Kind, TimeParser, epoch_units
from rocmon.sources.sql.database import Database
from rocmon.sources.sql.dialects.base import Statement, named
from rocmon.sources.sql.statements import Statements
from rocmon.sources.sql.updates import Updates
from rocmon.windows import ALL_TIME, NO_TIME, Day, Moment, Span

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
        found = self.days_with_rows(span)
        days = found or span

        def count(days: Span) -> int:
            # If that is too slow, so will the read be, which is then split.
            return self._unless_slow(lambda: self._database.count(self._sql.within(days)), 0)

        if len(found) > 2 * _SAMPLE_DAYS:
            # Where a stray time stretches the days, their middle is empty.
            middle = days.start + len(days) // 2
            if (sample := count(Span(middle, middle + _SAMPLE_DAYS))) >= _SAMPLE_ROWS:
                return Extent(days, sample * len(days) // _SAMPLE_DAYS)
        return Extent(days, count(span))

    def days_with_rows(self, span: Span) -> Span:
        if not self.sliceable:
            return NO_TIME
        select, sql = self._database.select, self._sql
        # Each on its own, so that an index can answer at once.
        ends = [
            select(end(sql.time).label("rocmon_end")).where(sql.within(span & _PLAUSIBLE)).subquery()
            for end in (sa.func.min, sa.func.max)
        ]
        days = (day for end in ends for day in self._days(sa.select(sql.sent_time(end.c.rocmon_end))))
        found = self._unless_slow(lambda: list(days), [span.start, span.end - 1])
        return Span(found[0], found[1] + 1) & span if len(found) == 2 else NO_TIME

    def updated_days(self, mark: UpdateMark | None, now: Moment, recent: Day) -> tuple[set[Day], UpdateMark | None]:
        if not self._monitor.updated_at or not self.sliceable:
            return set(), None
        updates = Updates(self._database, self._sql, self._updated_at, self._database.kind(self._updated_at))
        changed, following = updates.since(mark, now, recent)
        return set(() if changed is None else self._days(self._sql.times(changed))), following

    def lacks_index(self) -> bool:
        return self._database.lacks_index(self._roles[TIME])

    def close(self) -> None:
        self._database.close()

    def _unless_slow[T](self, query: Callable[[], T], otherwise: T) -> T:
        """If even a day without rows takes too long, no smaller read would help, and that is the error."""
        try:
            return query()
        except TooMuchError:
            self._database.count(self._sql.within(Span(_PLAUSIBLE.start, _PLAUSIBLE.start + 1)))
            return otherwise

    def _days(self, statement: Statement) -> Iterator[Day]:
        for times, *_ in self._database.fetch(statement):
            moments = self.time_parser.read(times)
            days, _ = self._monitor.calendar.base_windows(moments.seconds[moments.readable], hourly=False)
            yield from map(Day, np.unique(days).tolist())

    def _epoch_unit(self) -> int:
        units = epoch_units(numbers(self._database.sample(self._roles[TIME]), "time"))
        return int(np.nanmax(units, initial=1))


def _is_packed(column: Column) -> bool:
    return isinstance(column, pa.ListArray | pa.LargeListArray)
