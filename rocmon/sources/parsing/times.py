"""From whatever a time column holds to moments."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from enum import Enum, auto
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from rocmon.arrays import Array, Floats, Ints, Mask
from rocmon.config import Settings
from rocmon.errors import SourceError
from rocmon.sources.parsing.columns import Column, as_arrow, as_numpy, coded, numbers
from rocmon.windows import ALL_TIME, DAY, Day, date_of, to_utc

_COMPACT = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([01]\d|2[0-3])([0-5]\d)?")
EPOCH_UNITS = (1, 10**3, 10**6, 10**9)
# With room at both ends for any zone's offset.
_EARLIEST, _LATEST = (ALL_TIME.start + 2) * DAY, (ALL_TIME.end - 2) * DAY


class Kind(Enum):
    """What a column holds."""

    ZONED = auto()
    NAIVE = auto()
    DATE = auto()
    NUMBER = auto()
    DECIMAL = auto()
    TEXT = auto()

    @property
    def is_time(self) -> bool:
        return self in {Kind.ZONED, Kind.NAIVE, Kind.DATE}

    @property
    def is_number(self) -> bool:
        return self in {Kind.NUMBER, Kind.DECIMAL}

    @classmethod
    def of_arrow(cls, arrow_type: pa.DataType) -> Kind:
        if pa.types.is_timestamp(arrow_type):
            return cls.ZONED if arrow_type.tz else cls.NAIVE
        if pa.types.is_date(arrow_type):
            return cls.DATE
        if pa.types.is_decimal(arrow_type):
            return cls.DECIMAL
        return cls.NUMBER if pa.types.is_integer(arrow_type) or pa.types.is_floating(arrow_type) else cls.TEXT


@dataclass(frozen=True)
class WallTimes:
    """Times as written, in seconds since 1970; NaN where unreadable. Flags may be one for all."""

    seconds: Floats
    naive: Mask | bool = False
    dates: Mask | bool = False
    sortable: bool = True


@dataclass(frozen=True)
class Moments:
    seconds: Ints
    readable: Mask
    sortable: bool
    """Whether the source's own comparison of the column would find each readable time on its day."""


class TimeParser:
    """Reads one time column."""

    def __init__(self, settings: Settings, kind: Kind, epoch_unit: int = 1) -> None:
        self.kind = Kind.TEXT if settings.time_format and kind.is_number else kind
        self.epoch_unit = epoch_unit
        self._settings = settings
        self._day_first: set[bool] = set()

    @property
    def naive_zone(self) -> ZoneInfo:
        settings = self._settings
        if settings.source_timezone is None and settings.timezone != "UTC":
            raise SourceError(
                f'the times in "{settings.time}" carry no zone. Say which they are in: add '
                f'source_timezone = "UTC" or source_timezone = "{settings.timezone}".',
                "source_timezone",
            )
        return ZoneInfo(settings.source_timezone or "UTC")

    def read(self, column: Column) -> Moments:
        wall = self._wall_times(column)
        readable = (wall.seconds >= _EARLIEST) & (wall.seconds < _LATEST)
        if not readable.any():
            return Moments(np.zeros(len(readable), np.int64), readable, wall.sortable)
        # Any readable time stands in for the others, which keeps the range that is looked up narrow.
        seconds = np.where(readable, wall.seconds, wall.seconds[readable.argmax()]).astype(np.int64)
        if (naive := readable & wall.naive).any():
            seconds = np.where(naive, to_utc(self.naive_zone, seconds), seconds)
        if (dates := readable & wall.dates).any():
            seconds = np.where(dates, to_utc(self._settings.calendar.zone, seconds), seconds)
        return Moments(seconds, readable, wall.sortable)

    def owners(self, column: Column, unreadable: Mask) -> Ints:
        """For each unreadable time, the day among whose rows the source sorts it.

        Counting it there, and only there, keeps overlapping reads from counting it twice.
        """
        if self.kind is not Kind.TEXT:
            late = _seconds(column)[unreadable] / (self.epoch_unit if self.kind.is_number else 1) >= _LATEST
            return np.where(late, ALL_TIME.end - 1, ALL_TIME.start)
        texts = coded(as_arrow(column).filter(unreadable).cast(pa.string()))
        days = range(ALL_TIME.start + 1, ALL_TIME.end)
        places = [bisect_right(days, str(text or ""), key=lambda d: str(date_of(Day(d)))) for text in texts.values]
        owners: Ints = ALL_TIME.start + np.array(places, np.int64)[texts.codes]
        return owners

    def _wall_times(self, column: Column) -> WallTimes:
        if self.kind.is_time:
            return WallTimes(_seconds(column), self.kind is Kind.NAIVE, self.kind is Kind.DATE)
        if self.kind.is_number:
            values = numbers(column, "time")
            units = epoch_units(values)
            regular = np.isnan(units) | (units == self.epoch_unit)
            return WallTimes(values // units, sortable=bool(regular.all() and not np.isposinf(values).any()))
        texts = as_arrow(column).cast(pa.string())
        if not self._settings.time_format and (wall := _iso(texts)):
            return wall
        from rocmon.sources.parsing import spellings

        if self._settings.time_format:
            return spellings.formatted(texts, self._settings.time_format)
        return spellings.freely_written(texts, self._day_first)


def epoch_units(values: Floats) -> Floats:
    """The unit that makes each number a plausible time, or NaN. No number is plausible in two."""
    _refuse_compact_times(values)
    units = np.full(len(values), np.nan)
    for unit in EPOCH_UNITS:
        units[(values >= float(_EARLIEST * unit)) & (values < float(_LATEST * unit))] = unit
    return units


def _refuse_compact_times(values: Floats) -> None:
    """2026030412 is noon on 4 March, but would also pass for seconds since 1970."""
    some = np.unique(values[:: len(values) // 100 + 1])
    texts = [f"{value:.0f}" for value in some[np.isfinite(some)].tolist()]
    if texts and all(_COMPACT.fullmatch(text) for text in texts):
        written = "%Y%m%d%H" + "%M" * (len(texts[0]) == 12)
        problem = f'{texts[0]} looks like a date and time without separators. Add time_format = "{written}".'
        raise SourceError(problem, "time_format")


def _seconds(column: Column) -> Array:
    """Times, or the numbers that a database turned them into, as seconds since 1970 on their own clock."""
    if not isinstance(column, pa.Array) or not pa.types.is_temporal(column.type):
        return numbers(column, "time")
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("s"))
    unit = EPOCH_UNITS[("s", "ms", "us", "ns").index(column.type.unit)]
    return as_numpy(column.cast(pa.int64())) // unit


def _iso(texts: pa.Array) -> WallTimes | None:
    """The fast way, for ISO times that all have an offset or all have none."""
    import pyarrow.compute as pc

    for zone in None, "UTC":
        try:
            texts[:1].cast(pa.timestamp("us", zone))  # A cast that fails still goes through every row.
            seconds = _seconds(texts.cast(pa.timestamp("us", zone)))
        except pa.ArrowInvalid:
            continue
        dates = as_numpy(pc.binary_length(texts)) == len("2026-01-31")
        return WallTimes(seconds, ~dates & (zone is None), dates)
    return None
