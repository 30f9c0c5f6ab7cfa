from rocmon.config import Settings
from rocmon.pipeline.read.plan import divide, due, requests
from rocmon.policy import WindowPolicy
from rocmon.sources.base import Extent
from rocmon.store.tables.checked_spans import CheckedSpan
from rocmon.windows import ALL_TIME, DAY, Span

TODAY = 20_000
NOW = TODAY * DAY + 3600


def history(rows_a_day, days=100, checked_at=NOW - 300):
    return [CheckedSpan(Span(day, day + 1), rows_a_day, 0, checked_at) for day in range(TODAY - days + 1, TODAY + 1)]


def ages(stretches, recheck=DAY, changed=(), now=NOW, **settings):
    rules = WindowPolicy(Settings(time="t", label="l", score="s", **settings), now)
    return [TODAY - stretch.span.start for stretch in due(stretches, rules, recheck, changed)]


def test_source_of_a_million_rows_is_read_whole_in_every_pass():
    assert len(ages(history(10_000))) == 100


def test_without_rechecks_only_recent_days_and_the_one_turning_final_are_read():
    assert ages(history(10_000), recheck=None) == [7, 2, 1, 0]
    assert ages(history(10_000), recheck=None, label_delay="30d", changed=[TODAY - 50]) == [50, 30, 2, 1, 0]


def test_provisional_days_are_rechecked_before_final_ones():
    assert ages(history(400_000)) == [7, 6, 5, 4, 2, 1, 0]


def test_every_day_of_a_large_source_is_read_within_recheck_and_never_all_at_once():
    stretches = history(5_000_000)
    for now in range(NOW, NOW + 2 * DAY, 1800):
        read = ages(stretches, now=now)
        assert len(read) < 30
        stretches = [CheckedSpan(s.span, s.n, 0, now) if TODAY - s.span.start in read else s for s in stretches]
        assert min(stretch.checked_at for stretch in stretches) > now - DAY


def test_one_stray_old_row_does_not_put_all_the_others_in_one_batch():
    rows = {400: 1} | dict.fromkeys(range(19_900, 20_000), 100)

    def measure(span):
        days = [day for day in rows if day in span]
        return Extent(Span(min(days), max(days) + 1) if days else span, sum(map(rows.get, days)))

    found = list(requests(divide(ALL_TIME, measure(ALL_TIME), 1000, measure), 1000))
    assert sum(len(span) for batch in found for span in batch.spans) == len(ALL_TIME)
    assert max(sum(measure(span).rows for span in batch.spans) for batch in found) <= 1100
