"""The SQL that reads a monitor's rows, built once for every engine.

The database filters and groups, but decides nothing: a filter may let in extra rows, and a group only has to
stay within one base window.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from rocmon.config import Settings
from rocmon.metrics.grid import snap
from rocmon.sources.base import ID, TIME, WEIGHT, Role
from rocmon.sources.engines.base import Engine, Expression, Statement, named
from rocmon.sources.times import Clock, Kind
from rocmon.windows import ALL_TIME, DAY, HOUR, Span, date_of, moment_of, offsets

LARGEST_OFFSET = 14 * HOUR


@dataclass(frozen=True)
class Query:
    statement: Statement
    roles: Sequence[Role]
    """What each column of the result is."""


@dataclass(frozen=True)
class Statements:
    engine: Engine
    relation: sa.Subquery
    settings: Settings
    clock: Clock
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
        if self.clock.kind is not Kind.TEXT or (seconds := self.engine.parsed(self.time)) is None:
            return around
        # Text is bounded by whole dates, so one day would bring three. Most of the extra rows can be ruled out.
        shifts = {0, *offsets(ZoneInfo(self.settings.source_timezone or "UTC"))}
        start, end = map(self.settings.calendar.midnight, (span.start, span.end))
        may_belong = sa.func.coalesce(seconds.between(start + min(shifts) - 1, end + max(shifts) + 1), sa.true())
        return around & (self._between(span, str(date_of(span.start)), str(date_of(span.end))) | may_belong)

    def sent_time(self, time: Expression) -> Expression:
        """A time in the form that the clock reads."""
        kind = self.clock.kind
        if self.engine.transport == "rows":
            return self.engine.plain(time, kind.is_number)
        if kind.is_time:
            return self.engine.epoch(time, kind)
        return self.engine.number(time, kind) if kind.is_number else self.engine.text(time)

    def reads(self, spans: Sequence[Span]) -> list[Query]:
        where = sa.or_(*map(self.within, spans))
        scores, binned = list(self.kinds), self.settings.score_digits is not None
        if self.engine.transport == "rows" or (scores and not binned and not self.engine.groups_quickly):
            return [self._rows(where)]
        names = [role for role in self.columns if role != TIME and role not in scores]
        if self.engine.transport == "packed" and not binned and all(k.is_number for k in self.kinds.values()):
            return [self._grouped(where, names, scores, packed=bool(scores or ID in self.columns))]
        # Grouped by several scores at once, nearly every row would be its own group.
        return [self._grouped(where, names, one, packed=False) for one in [[score] for score in scores] or [[]]]

    def times(self, where: Expression) -> Statement:
        """At least one time from each base window that has such rows."""
        if self.engine.transport == "rows":
            return _query({TIME: self.sent_time(self.time)}, self.relation, where, []).statement
        return self._grouped(where, [], [], packed=True).statement

    def _rows(self, where: Expression) -> Query:
        sent = {role: self.engine.plain(self._column(role), role.key == "score") for role in self.columns}
        sent |= {role: self._score(role) for role in self.kinds} | {TIME: self.sent_time(self.time)}
        return _query(sent, self.relation, where, [])

    def _grouped(self, where: Expression, names: Sequence[Role], scores: Sequence[Role], packed: bool) -> Query:
        engine = self.engine
        values = {TIME: self.time}
        values |= {role: engine.key(self._column(role)) for role in names}
        values |= {role: self._score(role) for role in scores}
        values |= {Role("bucket", place): bucket for place, bucket in enumerate(self._buckets())}
        # Some engines group only by plain columns, and some let an alias shadow a column of the source.
        labelled = [value.label(f"rocmon_{role.key}_{role.place}") for role, value in values.items()]
        inner = sa.select(*labelled).select_from(self.relation).where(where).subquery("rocmon_rows")
        column: dict[Role, Expression] = dict(zip(values, inner.c, strict=True))

        by_row = [role for role in (ID, *scores) if packed and role in column]
        sent = {TIME: self.sent_time(sa.func.min(column[TIME]))}
        sent |= {role: engine.text(column[role]) for role in names if role not in by_row}
        if packed:
            sent |= {role: engine.pack(column[role], role != ID) for role in by_row}
        else:
            sent |= {role: column[role] for role in scores} | {WEIGHT: sa.func.count()}
        return _query(sent, inner, sa.true(), [column[role] for role in column if role not in (TIME, *by_row)])

    def _column(self, role: Role) -> Expression:
        column = named(self.columns[role])
        return self.engine.identity(column) if role == ID else column

    def _score(self, role: Role) -> Expression:
        column, kind = named(self.columns[role]), self.kinds[role]
        if not kind.is_number:
            return self.engine.text(column)
        score = self.engine.number(column, kind)
        if self.settings.score_digits is None:
            return score
        scale = sa.cast(10**self.settings.score_digits, sa.Double)
        lower = self.settings.lower_is_positive
        binned: Expression = snap(-score if lower else score, scale, _floor, _choose) / scale
        return -binned if lower else binned

    def _buckets(self) -> list[Expression]:
        """Values that rows share only within a base window.

        A window can start at any time of day that is midnight under one of the zone's offsets. Cutting at all
        of those, all year, costs a few more groups and keeps the calendar out of SQL.
        """
        kind = self.clock.kind
        if kind in {Kind.TEXT, Kind.DATE} or (kind.is_number and not self.sliceable):
            return [self.time]
        width = HOUR if self.settings.hourly else DAY
        shifts = set(offsets(self.settings.calendar.zone))
        if kind is Kind.NAIVE:
            shifts = {shift - own for shift in shifts for own in offsets(self.clock.naive_zone)} | {0}
        cuts = sorted({shift % width for shift in shifts})
        if kind.is_time:
            return [self.engine.bucket(self.time, kind, width, shift) for shift in cuts]
        number, unit = self.engine.number(self.time, kind), float(self.clock.epoch_unit)
        return [_floor((number + shift * unit) / sa.cast(width * unit, sa.Double)) for shift in cuts]

    def _between(self, span: Span, start: Expression | str, end: Expression | str) -> Expression:
        after, before = self.time >= start, self.time < end
        if span.start > ALL_TIME.start:
            return after & before if span.end < ALL_TIME.end else after
        return before | self.time.is_(None) if span.end < ALL_TIME.end else sa.true()

    def _bound(self, day: int, upper: bool) -> Expression:
        kind, midnight = self.clock.kind, self.settings.calendar.midnight(day)
        value: Any
        if kind is Kind.DATE:
            value = date_of(day)
        elif kind is Kind.ZONED:
            value = moment_of(midnight)
        elif kind is Kind.NAIVE:
            offset = (max if upper else min)(offsets(self.clock.naive_zone))
            value = moment_of(midnight + offset).replace(tzinfo=None)
        elif kind.is_number:
            value = midnight * self.clock.epoch_unit
        else:
            # Only the date of ISO text sorts reliably, and its offset may be any.
            seconds = midnight + LARGEST_OFFSET + DAY if upper else midnight - LARGEST_OFFSET
            value = str(date_of(seconds // DAY))
        return self.engine.literal(value)


def _query(sent: Mapping[Role, Expression], source: sa.Subquery, where: Expression, by: Sequence[Any]) -> Query:
    columns = [value.label(f"rocmon_{place}") for place, value in enumerate(sent.values())]
    return Query(sa.select(*columns).select_from(source).where(where).group_by(*by), list(sent))


def _floor(value: Expression) -> Expression:
    return sa.func.floor(value, type_=sa.Double)


def _choose(condition: Expression, then: int, otherwise: int) -> Expression:
    return sa.case((condition, then), else_=otherwise)
