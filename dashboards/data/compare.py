"""Models or periods side by side."""

from collections.abc import Sequence
from functools import partial

from rocmon.comparison.compare import Comparison, compare
from rocmon.comparison.sides import Subject
from rocmon.dashboards.data.scope import Scope
from rocmon.store.tables.base_windows import BaseWindowStore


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
