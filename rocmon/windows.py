"""The calendar: which local day and which window a moment belongs to."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Literal, Self, get_args
from zoneinfo import ZoneInfo

import numpy as np

from rocmon.arrays import Ints, Mask, map_distinct

if TYPE_CHECKING:

    class _Count(int):
        """Keeps its type when moved by an integer, so that the type checker can tell days from moments."""

        def __add__(self, other: int) -> Self: ...
        def __sub__(self, other: int) -> Self: ...

    class Day(_Count):
        """A local date, counted from 1970-01-01."""

    class Moment(_Count):
        """Whole seconds since 1970 in UTC."""

else:
    Day = Moment = int

Grain = Literal["hour", "day", "week", "month", "quarter", "year"]
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
GRAINS: tuple[Grain, ...] = get_args(Grain)

HOUR = 3600
DAY = 86400
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Zones differ from UTC, and change their offset, in whole quarters of an hour.
QUARTER_HOUR = 900


def day_of(local_date: date) -> Day:
    return Day((local_date - _EPOCH.date()).days)


def date_of(day: Day) -> date:
    return _EPOCH.date() + timedelta(days=day)


def datetime_of(seconds: float) -> datetime:
    return _EPOCH + timedelta(seconds=seconds)


@lru_cache(maxsize=1 << 12)
def iso(moment: Moment) -> str:
    return f"{datetime_of(moment):%Y-%m-%dT%H:%M:%SZ}"


def moment_of(when: datetime) -> Moment:
    return Moment(when.timestamp())


def current_moment() -> Moment:
    return Moment(time.time())


@dataclass(frozen=True, order=True)
class Span:
    """The days from `start` up to but not including `end`."""

    start: Day
    end: Day

    def __len__(self) -> int:
        return max(self.end - self.start, 0)

    def __contains__(self, day: Day) -> bool:
        return self.start <= day < self.end

    def __and__(self, other: Span) -> Span:
        return Span(max(self.start, other.start), min(self.end, other.end))

    def holds(self, days: Ints) -> Mask:
        return (self.start <= days) & (days < self.end)

    @classmethod
    def around(cls, days: Ints) -> Span:
        return cls(Day(days.min()), Day(days.max()) + 1)

    @classmethod
    def between(cls, first: date | None, last: date | None) -> Span:
        """The dates from `first` to `last` inclusive, as people write ranges. None leaves a side open."""
        start = day_of(first) if first else ALL_TIME.start
        return cls(start, day_of(last) + 1 if last else ALL_TIME.end) & ALL_TIME


# Anything outside is a placeholder such as 1970-01-01 or 9999-12-31, not the time of a prediction.
ALL_TIME = Span(day_of(date(1971, 1, 1)), day_of(date(2250, 1, 1)))
NO_TIME = Span(ALL_TIME.end, ALL_TIME.end)


def dates(days: Span) -> str:
    return f"{date_of(days.start)} to {date_of(days.end - 1)}"


def joined(spans: Iterable[Span]) -> list[Span]:
    """The same days as the fewest spans, in order."""
    result: list[Span] = []
    for span in sorted(filter(None, spans)):
        if result and span.start <= result[-1].end:
            result[-1] = Span(result[-1].start, max(result[-1].end, span.end))
        else:
            result.append(span)
    return result


def any_holds(spans: Iterable[Span], days: Ints) -> Mask:
    edges = np.array([edge for span in joined(spans) for edge in (span.start, span.end)], np.int64)
    return np.asarray(edges.searchsorted(days, "right") % 2 == 1)


@dataclass(frozen=True)
class Period:
    """The moments from `start` up to but not including `end`."""

    start: Moment
    end: Moment

    def holds(self, moments: Ints) -> Mask:
        return (self.start <= moments) & (moments < self.end)


@dataclass(frozen=True)
class Window(Period):
    """A period of some grain, and the local days that it touches."""

    grain: Grain
    days: Span


@dataclass(frozen=True)
class Calendar:
    zone: ZoneInfo
    week_start: Weekday = "monday"

    def midnight(self, day: Day) -> Moment:
        return _to_utc(self.zone, day * DAY)

    def day_at(self, moment: Moment) -> Day:
        return Day((moment + _offset(self.zone, moment)) // DAY)

    def period(self, days: Span) -> Period:
        return Period(self.midnight(days.start), self.midnight(days.end))

    def days(self, period: Period) -> Span:
        return Span(self.day_at(period.start), self.day_at(period.end - 1) + 1)

    def local(self, moments: Ints) -> Ints:
        """What the wall clock shows at each moment, as seconds since 1970."""
        return moments + _offsets_at(self.zone, moments, _offset)

    def base_windows(self, moments: Ints, hourly: bool) -> tuple[Ints, Ints]:
        """Each moment's local day, and the start of its hour or day."""
        local = self.local(moments)
        days = local // DAY
        return days, moments - local % HOUR if hourly else map_distinct(self.midnight, days)

    def window(self, grain: Grain, day: Day) -> Window:
        """The window that holds a day. For the hour grain, that is the day itself."""
        return _window(self, "day" if grain == "hour" else grain, day)

    def widened(self, grain: Grain, days: Span) -> Span:
        """To whole windows."""
        return Span(self.window(grain, days.start).days.start, self.window(grain, days.end - 1).days.end)

    def window_end(self, grain: Grain, start: Moment) -> Moment:
        return start + HOUR if grain == "hour" else self.window(grain, self.day_at(start)).end


@lru_cache(maxsize=1 << 15)
def _window(calendar: Calendar, grain: Grain, day: Day) -> Window:
    today = date_of(day)
    if grain == "day":
        days = Span(day, day + 1)
    elif grain == "week":
        start = day - (today.weekday() - get_args(Weekday).index(calendar.week_start)) % 7
        days = Span(start, start + 7)
    else:
        length = _MONTHS[grain]
        first = (today.year * 12 + today.month - 1) // length * length
        days = Span(*(day_of(date(month // 12, month % 12 + 1, 1)) for month in (first, first + length)))
    return Window(calendar.midnight(days.start), calendar.midnight(days.end), grain, days)


def to_utc(zone: ZoneInfo, local: Ints) -> Ints:
    """Wall-clock times as moments. One that happens twice is the first; one that is skipped moves forward."""
    return local - _offsets_at(zone, local, lambda zone, wall: wall - _to_utc(zone, wall))


@cache
def offsets(zone: ZoneInfo) -> frozenset[int]:
    """Every distance from UTC, in seconds, that a zone has kept or is set to keep."""
    days = range(ALL_TIME.start, day_of(date(2040, 1, 1)), 14)
    return frozenset(_offset(zone, day * DAY) for day in days)


def _offsets_at(zone: ZoneInfo, times: Ints, offset: Callable[[ZoneInfo, int], int]) -> Ints | int:
    if len(known := offsets(zone)) == 1:
        return min(known)
    return map_distinct(lambda step: offset(zone, step * QUARTER_HOUR), times // QUARTER_HOUR)


def _offset(zone: ZoneInfo, moment: int) -> int:
    return int((datetime_of(moment).astimezone(zone).utcoffset() or timedelta()).total_seconds())


@lru_cache(maxsize=1 << 12)
def _to_utc(zone: ZoneInfo, local: int) -> Moment:
    return moment_of(datetime_of(local).replace(tzinfo=zone))
