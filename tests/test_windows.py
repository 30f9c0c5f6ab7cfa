from datetime import date, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from rocmon.windows import HOUR, Calendar, Span, date_of, day_of, iso, joined, to_utc

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    ("grain", "week_start", "first", "after"),
    [
        ("week", "monday", "2025-12-29", "2026-01-05"),
        ("week", "sunday", "2025-12-28", "2026-01-04"),
        ("month", "monday", "2025-12-01", "2026-01-01"),
        ("quarter", "monday", "2025-10-01", "2026-01-01"),
        ("year", "monday", "2025-01-01", "2026-01-01"),
    ],
)
def test_window_around_new_years_eve(grain, week_start, first, after):
    days = Calendar(BERLIN, week_start).window(grain, day_of(date(2025, 12, 31))).days
    assert (str(date_of(days.start)), str(date_of(days.end))) == (first, after)


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [("Europe/Berlin", "2025-10-26", 25), ("Europe/Berlin", "2025-03-30", 23), ("America/Santiago", "2025-09-07", 23)],
)
def test_day_is_as_long_as_the_clocks_make_it(zone, day, hours):
    window = Calendar(ZoneInfo(zone)).window("day", day_of(date.fromisoformat(day)))
    assert window.end - window.start == hours * HOUR


@pytest.mark.parametrize(
    ("local", "moment"), [("2025-10-26T02:30", "2025-10-26T00:30:00Z"), ("2025-03-30T02:30", "2025-03-30T01:30:00Z")]
)
def test_repeated_local_time_is_the_first_and_a_skipped_one_moves_forward(local, moment):
    seconds = int(datetime.fromisoformat(f"{local}Z").timestamp())
    assert iso(int(to_utc(BERLIN, np.array([seconds]))[0])) == moment


def test_hours_follow_a_zone_that_is_off_the_hour():
    seconds = int(datetime.fromisoformat("2025-01-01T10:10Z").timestamp())
    _, starts = Calendar(ZoneInfo("Asia/Kathmandu")).base_windows(np.array([seconds]), hourly=True)
    assert iso(int(starts[0])) == "2025-01-01T09:15:00Z"


def test_spans_that_touch_or_overlap_are_joined():
    assert joined([Span(5, 6), Span(1, 3), Span(3, 4), Span(2, 3), Span(9, 9)]) == [Span(1, 4), Span(5, 6)]
