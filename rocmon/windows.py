"""The calendar: which local day and which window a moment belongs to.

Moments are whole seconds since 1970 in UTC. Days are local dates, counted from 1970-01-01.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cache, lru_cache
from typing import Literal, get_args
from zoneinfo import ZoneInfo

from rocmon.arrays import Ints, map_distinct

Grain = Literal["hour", "day", "week", "month", "quarter", "year"]
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
GRAINS: tuple[Grain, ...] = get_args(Grain)

HOUR = 3600
DAY = 86400
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Zones differ from UTC, and change their offset, in whole quarters of an hour.
QUARTER_HOUR = 900


def day_of(local_date: date) -> int:
    return (local_date - _EPOCH.date()).days


def date_of(day: int) -> date:
    return _EPOCH.date() + timedelta(days=day)


def datetime_of(seconds: float) -> datetime:
    return _EPOCH + timedelta(seconds=seconds)


@lru_cache(maxsize=1 << 12)
def iso(seconds: int) -> str:
    return f"{datetime_of(seconds):%Y-%m-%dT%H:%M:%SZ}"


def moment_of(moment: datetime) -> int:
    return int(moment.timestamp())


@dataclass(frozen=True, order=True)
class Span:
    """The days from `start` up to but not including `end`."""

    start: int
    end: int

    def __len__(self) -> int:
        return max(self.end - self.start, 0)

    def __contains__(self, day: int) -> bool:
        return self.start <= day < self.end

    def __and__(self, other: "Span") -> "Span":
        return Span(max(self.start, other.start), min(self.end, other.end))

    @classmethod
    def between(cls, first: date | None, last: date | None) -> "Span":
        """The dates from `first` to `last` inclusive, as people write ranges. None leaves a side open."""
        start = day_of(first) if first else ALL_TIME.start
        return cls(start, day_of(last) + 1 if last else ALL_TIME.end) & ALL_TIME


# Anything outside is a placeholder such as 1970-01-01 or 9999-12-31, not the time of a prediction.
ALL_TIME = Span(day_of(date(1971, 1, 1)), day_of(date(2250, 1, 1)))


def joined(spans: Iterable[Span]) -> list[Span]:
    """The same days as the fewest spans, in order."""
    result: list[Span] = []
    for span in sorted(filter(None, spans)):
        if result and span.start <= result[-1].end:
            result[-1] = Span(result[-1].start, max(result[-1].end, span.end))
        else:
            result.append(span)
    return result


@dataclass(frozen=True, order=True)
class Window:
    """The moments from `start` up to but not including `end`, and the local days that they touch."""

    grain: Grain
    start: int
    end: int
    days: Span


@dataclass(frozen=True)
class Calendar:
    zone: ZoneInfo
    week_start: Weekday = "monday"

    def midnight(self, day: int) -> int:
        return _to_utc(self.zone, day * DAY)

    def day_at(self, moment: int) -> int:
        return (moment + _offset(self.zone, moment)) // DAY

    def local(self, moments: Ints) -> Ints:
        """What the wall clock shows at each moment, as seconds since 1970."""
        return moments + _offsets_at(self.zone, moments, _offset)

    def base_windows(self, moments: Ints, hourly: bool) -> tuple[Ints, Ints]:
        """Each moment's local day, and the start of its hour or day."""
        local = self.local(moments)
        days = local // DAY
        return days, moments - local % HOUR if hourly else map_distinct(self.midnight, days)

    def window(self, grain: Grain, day: int, hour_start: int = 0) -> Window:
        """The window that holds a day or, for the hour grain, the one that starts at `hour_start`."""
        if grain == "hour":
            return Window(grain, hour_start, hour_start + HOUR, Span(day, day + 1))
        return _window(self, grain, day)


@lru_cache(maxsize=1 << 15)
def _window(calendar: Calendar, grain: Grain, day: int) -> Window:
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
    return Window(grain, calendar.midnight(days.start), calendar.midnight(days.end), days)


def to_utc(zone: ZoneInfo, local: Ints) -> Ints:
    """Wall-clock times as moments. One that happens twice is the first; one that is skipped moves forward."""
    return local - _offsets_at(zone, local, lambda zone, time: time - _to_utc(zone, time))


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


def _to_utc(zone: ZoneInfo, local: int) -> int:
    return moment_of(datetime_of(local).replace(tzinfo=zone))
