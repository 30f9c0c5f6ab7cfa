"""The SQL that reads a monitor's rows, built once for every dialect.

The database filters and groups, but decides nothing: a filter may let in extra rows, and a group only has to
stay within one base window.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from rocmon.config import Settings
from rocmon.metrics.thresholds import snap
from rocmon.sources.base import ID, LAST_TIME, ROW_COUNT, TIME, Role
from rocmon.sources.parsing.times import Kind, TimeParser
from rocmon.sources.sql.dialects.base import Expression, SourceDialect, Statement, named
from rocmon.windows import ALL_TIME, DAY, HOUR, Day, Span, date_of, datetime_of, offsets

LARGEST_OFFSET = 14 * HOUR


@dataclass(frozen=True)
class ReadQuery:
    statement: Statement
    roles: Sequence[Role]
    """What each column of the result is."""


@dataclass(frozen=True)
class Statements:
    dialect: SourceDialect
    relation: sa.Subquery
    settings: Settings
    time_parser: TimeParser
    columns: Mapping[Role, str]
    kinds: Mapping[Role, Kind]
    """Of the score columns, where the database groups."""
    sliceable: bool

    @property
    def time(self) -> Expression:
        return named(self.columns[TIME])

    def within(self, span: Span) -> Expression:
        """True of every row on these days, and of some around them. Spans that cover all time miss no row."""
        around = self._between(span, self._bound(span.start, upper=False), self._bound(span.end, upper=True))
        if self.time_parser.kind is not Kind.TEXT or (seconds := self.dialect.parsed(self.time)) is None:
            return around
        # Text is bounded by whole dates, so one day would bring three. Most of the extra rows can be ruled out.
        shifts = {0, *offsets(ZoneInfo(self.settings.source_timezone or "UTC"))}
        start, end = map(self.settings.calendar.midnight, (span.start, span.end))
        may_belong = sa.func.coalesce(seconds.between(start + min(shifts) - 1, end + max(shifts) + 1), sa.true())
        return around & (self._between(span, str(date_of(span.start)), str(date_of(span.end))) | may_belong)

    def sent_time(self, time: Expression) -> Expression:
        """A time in the form that the time parser reads."""
        kind = self.time_parser.kind
        if self.dialect.transport == "rows":
            return self.dialect.plain(time, kind.is_number)
        if kind.is_time:
            return self.dialect.epoch(time, kind)
        return self.dialect.number(time, kind) if kind.is_number else self.dialect.text(time)

    def reads(self, spans: Sequence[Span]) -> list[ReadQuery]:
        where = sa.or_(*map(self.within, spans))
        scores, binned = list(self.kinds), self.settings.score_digits is not None
        if self.dialect.transport == "rows" or (scores and not binned and not self.dialect.groups_quickly):
            return [self._rows(where)]
        names = [role for role in self.columns if role != TIME and role not in scores]
        grouped = partial(self._grouped, where, names, is_open=spans[-1].end == ALL_TIME.end)
        if self.dialect.transport == "packed" and not binned and all(k.is_number for k in self.kinds.values()):
            return [grouped(scores, packed=bool(scores or ID in self.columns))]
        # Grouped by several scores at once, nearly every row would be its own group.
        return [grouped(one, packed=False) for one in [[score] for score in scores] or [[]]]

    def times(self, where: Expression) -> Statement:
        """At least one time from each base window that has such rows."""
        if self.dialect.transport == "rows":
            return _query({TIME: self.sent_time(self.time)}, self.relation, where, []).statement
        return self._grouped(where, [], [], packed=True, is_open=True).statement

    def _rows(self, where: Expression) -> ReadQuery:
        def value(role: Role) -> Expression:
            if role == TIME:
                return self.sent_time(self.time)
            if role in self.kinds:
                return self._score(role)
            return self.dialect.plain(self._column(role), role.key == "score")

        return _query({role: value(role) for role in self.columns}, self.relation, where, [])

    def _grouped(
        self, where: Expression, names: Sequence[Role], scores: Sequence[Role], packed: bool, is_open: bool
    ) -> ReadQuery:
        """`is_open` says that there is no upper bound on the times."""
        dialect = self.dialect
        values = {TIME: self.time}
        values |= {role: dialect.key(self._column(role)) for role in names}
        values |= {role: self._score(role) for role in scores}
        values |= {Role("bucket", place): bucket for place, bucket in enumerate(self._buckets(is_open))}
        # Some engines group only by plain columns, and some let an alias shadow a column of the source.
        labelled = [value.label(f"rocmon_{role.key}_{role.place}") for role, value in values.items()]
        inner = sa.select(*labelled).select_from(self.relation).where(where).subquery("rocmon_rows")
        column: dict[Role, Expression] = dict(zip(values, inner.c, strict=True))

        by_row = [role for role in (ID, *scores) if packed and role in column]
        sent = {TIME: self.sent_time(sa.func.min(column[TIME])), LAST_TIME: self.sent_time(sa.func.max(column[TIME]))}
        sent |= {role: dialect.text(column[role]) for role in names if role not in by_row}
        if packed:
            sent |= {role: dialect.pack(column[role], role != ID) for role in by_row}
        else:
            sent |= {role: column[role] for role in scores} | {ROW_COUNT: sa.func.count()}
        return _query(sent, inner, sa.true(), [column[role] for role in column if role not in (TIME, *by_row)])

    def _column(self, role: Role) -> Expression:
        column = named(self.columns[role])
        return self.dialect.identity(column) if role == ID else column

    def _score(self, role: Role) -> Expression:
        column, kind = named(self.columns[role]), self.kinds[role]
        if not kind.is_number:
            return self.dialect.text(column)
        score = self.dialect.number(column, kind)
        if self.settings.score_digits is None:
            return score
        scale = sa.cast(10**self.settings.score_digits, sa.Double)
        lower = self.settings.lower_is_positive
        binned: Expression = snap(-score if lower else score, scale, _floor, _choose) / scale
        return -binned if lower else binned

    def _buckets(self, is_open: bool) -> list[Expression]:
        """Values that rows share only within a base window.

        A window can start at any time of day that is midnight under one of the zone's offsets. Cutting at all
        of those, all year, costs a few more groups and keeps the calendar out of SQL.
        """
        kind = self.time_parser.kind
        if kind in {Kind.TEXT, Kind.DATE} or (kind.is_number and not self.sliceable):
            return [self.time]
        width = HOUR if self.settings.hourly else DAY
        shifts = set(offsets(self.settings.calendar.zone))
        if kind is Kind.NAIVE:
            shifts = {shift - own for shift in shifts for own in offsets(self.time_parser.naive_zone)} | {0}
        cuts = sorted({shift % width for shift in shifts})
        if kind.is_time:
            time = self.dialect.capped(self.time, kind) if is_open else self.time
            return [self.dialect.bucket(time, kind, width, shift) for shift in cuts]
        number, unit = self.dialect.number(self.time, kind), float(self.time_parser.epoch_unit)
        return [_floor((number + shift * unit) / sa.cast(width * unit, sa.Double)) for shift in cuts]

    def _between(self, span: Span, start: Expression | str, end: Expression | str) -> Expression:
        after, before = self.time >= start, self.time < end
        if span.start > ALL_TIME.start:
            return after & before if span.end < ALL_TIME.end else after
        return before | self.time.is_(None) if span.end < ALL_TIME.end else sa.true()

    def _bound(self, day: Day, upper: bool) -> Expression:
        kind, midnight = self.time_parser.kind, self.settings.calendar.midnight(day)
        value: Any
        if kind is Kind.DATE:
            value = date_of(day)
        elif kind is Kind.ZONED:
            value = datetime_of(midnight)
        elif kind is Kind.NAIVE:
            offset = (max if upper else min)(offsets(self.time_parser.naive_zone))
            value = datetime_of(midnight + offset).replace(tzinfo=None)
        elif kind.is_number:
            value = midnight * self.time_parser.epoch_unit
        else:
            # Only the date of ISO text sorts reliably, and its offset may be any.
            seconds = midnight + LARGEST_OFFSET + DAY if upper else midnight - LARGEST_OFFSET
            value = str(date_of(Day(seconds // DAY)))
        return self.dialect.literal(value)


def _query(sent: Mapping[Role, Expression], source: sa.Subquery, where: Expression, by: Sequence[Any]) -> ReadQuery:
    columns = [value.label(f"rocmon_{place}") for place, value in enumerate(sent.values())]
    return ReadQuery(sa.select(*columns).select_from(source).where(where).group_by(*by), list(sent))


def _floor(value: Expression) -> Expression:
    return sa.func.floor(value, type_=sa.Double)


def _choose(condition: Expression, then: int, otherwise: int) -> Expression:
    return sa.case((condition, then), else_=otherwise)
