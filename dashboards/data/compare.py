"""Models or periods side by side."""

from collections.abc import Sequence
from functools import partial

from rocmon.comparison.compare import Comparison, compare
from rocmon.comparison.sides import Subject
from rocmon.dashboards.data.scope import Scope
from rocmon.store.tables.base_windows import BaseWindowStore
from rocmon.windows import ALL_TIME, Day, Span


def comparison_of(scope: Scope, subjects: Sequence[Subject], metric: str | None) -> Comparison:
    snapshot, grain = scope.snapshot, None if scope.grain == "hour" else scope.grain
    key = tuple((snapshot.edition(each.key.monitor), each) for each in subjects), metric, grain

    def scores() -> int:
        found = (
            BaseWindowStore(snapshot.connection, each.key.monitor).load(each.days, [each.key.model])
            for each in subjects
        )
        return sum(int(base.entries.sum()) for base in found)

    approximate = snapshot.approximates((key, False), scores)
    compute = partial(compare, snapshot.connection, subjects, metric, grain, approximate)
    return snapshot.cached((key, approximate), compute, lambda comparison: comparison.samples.values())


def periods_of(scope: Scope, other: Span) -> tuple[Span, Span]:
    """The scope's dates and those to set against them. Open ends are filled so that they adjoin, by default midway."""
    own = scope.days
    if other.start >= own.end:
        return own, other
    start = own.start
    if start == ALL_TIME.start:
        days = scope.tallies.base_windows(Span(other.start, own.end)).day
        start = other.end if other.end < own.end or not len(days) else Day((days[0] + days[-1] + 1) // 2)
    return Span(start, own.end), Span(other.start, start if other.end == ALL_TIME.end else other.end)
