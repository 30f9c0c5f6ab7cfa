"""Times in text that is not plain ISO."""

import re
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from rocmon.arrays import Floats
from rocmon.errors import SourceError
from rocmon.sources.parsing.columns import as_numpy, coded
from rocmon.sources.parsing.times import WallTimes, epoch_units
from rocmon.windows import DAY, HOUR, datetime_of, day_of

_PARTS = (
    r"(?s)^\s*(?P<date>.*?)"
    r"(?:(?:[T\s,_]|at )+(?P<clock>\d{1,2}:\d\d(?::\d\d)?|\d{6})(?:[.,]\d+)?\s*(?P<half>[AaPp]\.?[Mm]\.?)?"
    r"\s*(?P<zone>[A-Z+-].*?)?)?\s*$"
)
_YEAR_LAST = re.compile(r"(\d\d?) ?([-/. ]) ?(\d\d?) ?\2 ?(\d\d|\d{4})")
_OFFSET = re.compile(r"(?:Z|UTC|GMT)?(?:([+-])(\d\d?):?(\d\d)?(?: [A-Z]+)?)?")
# Filling in from two different dates shows whether a text gave every part itself.
_DEFAULTS = (datetime_of(0), datetime_of(425 * DAY))


def formatted(texts: pa.Array, time_format: str) -> WallTimes:
    """Times in the configured format."""
    import pandas as pd

    try:
        times = pd.to_datetime(
            pc.utf8_trim_whitespace(texts).to_pandas(), format=time_format, errors="coerce", utc=True
        )
    except ValueError as error:
        raise SourceError(f"is not a strptime format: {error}.", "time_format") from None
    seconds = (times - pd.Timestamp(0, tz="UTC")) // pd.Timedelta(seconds=1)
    zoned, timed = (bool(re.search(pattern, time_format)) for pattern in ("%[zZ]|Z$", "%[HIXcT]"))
    return WallTimes(seconds.to_numpy(np.float64), timed and not zoned, not timed, sortable=False)


def freely_written(texts: pa.Array, day_first: set[bool]) -> WallTimes:
    """Times in any mix of spellings. `day_first` gathers what dates such as 13/04/2025 have given away."""
    texts = pc.replace_substring_regex(pc.fill_null(texts, ""), r"\p{Zs}", " ")
    parts = pc.extract_regex(texts, _PARTS)

    def each(part: str, read: Callable[[Sequence[Any]], Sequence[float]]) -> Floats:
        column = coded(parts.field(part))
        values: Floats = np.array(read(column.values), np.float64)[column.codes]
        return values

    def has(part: str) -> Any:
        return as_numpy(pc.binary_length(parts.field(part))) > 0

    # A spreadsheet or %g leaves five decimals before an exponent, which is hours off. SQLite only drops zeros.
    is_number = pc.match_substring_regex(texts, r"^\s*\d{8,}([.,]\d*)?\s*$|^\d\.\d{9,}e\+\d+$|^\d\.\d{6,}e\+1[5-8]$")
    number = as_numpy(pc.if_else(is_number, pc.replace_substring(parts.field("date"), ",", "."), None).cast("f8"))
    epochs = number // epoch_units(number)

    clock = each("clock", lambda clocks: list(map(_clock, clocks)))
    half = each("half", lambda halves: [{"a": 0, "p": 12 * HOUR}.get(h[:1].lower(), np.nan) for h in halves])
    seconds = each("date", lambda dates: _days(dates, day_first)) * DAY
    seconds += np.where(np.isnan(half), clock, clock % (12 * HOUR) + half)
    seconds -= each("zone", lambda zones: list(map(_offset, zones)))

    written = np.isnan(epochs)
    seconds = np.where(written, seconds, epochs)
    iso = pc.match_substring_regex(texts, r"^\d{4}-\d\d-\d\d").to_numpy(zero_copy_only=False)
    sortable = bool((iso | np.isnan(seconds)).all())
    return WallTimes(seconds, has("clock") & ~has("zone"), written & ~has("clock"), sortable)


def _clock(text: str) -> float:
    fields = text.split(":") if ":" in text else re.findall("..", text)
    hours, minutes, seconds = [*map(int, fields), 0, 0, 0][:3]
    total = hours * HOUR + minutes * 60 + min(seconds, 59)
    return total if minutes < 60 and seconds <= 60 and total <= DAY else np.nan


def _offset(text: str) -> float:
    if not (match := _OFFSET.fullmatch(text)):
        return np.nan
    sign, hours, minutes = match.groups("0")
    offset = int(hours) * HOUR + int(minutes) * 60
    return np.nan if offset > 14 * HOUR else -offset if sign == "-" else offset


def _days(texts: Sequence[str], day_first: set[bool]) -> list[float]:
    readings = {text: _both_ways(match) for text in texts if (match := _YEAR_LAST.fullmatch(text))}
    day_first.update(bool(np.isnan(us)) for us, other in readings.values() if np.isnan(us) != np.isnan(other))
    for text, (us, other) in readings.items():
        if len(day_first) != 1 and abs(us - other) > 0:
            mark = re.sub(r"\d", "", text)[0]
            year = "%Y" if text[-4:].isdecimal() else "%y"
            raise SourceError(
                f'"{text}" could have the day or the month first. Say which, with time_format = '
                f'"%d{mark}%m{mark}{year}" or "%m{mark}%d{mark}{year}", and " %H:%M:%S" after it for a time.',
                "time_format",
            )
    for text, pair in readings.items():
        readings[text] = pair[::-1] if day_first == {True} or np.isnan(pair[0]) else pair
    return [readings[text][0] if text in readings else _spelled_out(text) for text in texts]


def _both_ways(match: re.Match[str]) -> tuple[float, float]:
    """The day of a date with the month first, and with the day first."""
    first, mark, second, year = match.groups()

    def day(month: str, day_of_month: str) -> float:
        try:
            return day_of(date(int(year) + 2000 * (len(year) == 2), int(month), int(day_of_month)))
        except ValueError:
            return np.nan

    if mark == "-" and len(year) == 2:
        raise SourceError(
            f'"{match[0]}" could have the year first or last. Say which, with time_format.', "time_format"
        )
    # No country writes the month first with dots.
    return np.nan if mark == "." else day(first, second), day(second, first)


def _spelled_out(text: str) -> float:
    """The day of a date that starts with its year or names its month."""
    try:
        return day_of(date.fromisoformat(text))
    except ValueError:
        if not re.match(r"\d{4}[-/. ]\d\d?[-/. ]\d\d?$|[^:]*[A-Za-z]{3}[^:]*$", text):
            return np.nan
    try:
        days = {parser.parse(text, default=default).date() for default in _DEFAULTS}
    except ValueError, OverflowError:
        return np.nan
    return day_of(days.pop()) if len(days) == 1 else np.nan
