"""Each value of a segment against the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rocmon.alerts.series import Series
from rocmon.comparison.groups import Breakdown, Contrast, contrasts
from rocmon.dashboards.data.samples import samples_by_value, why_unjudgeable
from rocmon.dashboards.data.scope import Scope
from rocmon.dashboards.data.trends import Point, points_of
from rocmon.metrics.calls import call_groups
from rocmon.metrics.catalog import METRICS
from rocmon.windows import Period

MOST_GROUPS = 30
MOST_WINDOWS = 120
# The page also has the calls for all dates, and the two share its allowance of false ones.
_HEAT_ERROR_RATE = 0.01


@dataclass(frozen=True)
class Heat:
    values: Sequence[str]
    points: Sequence[Point]
    cells: Sequence[Sequence[Contrast | None]]
    """Value by window; None where the group has no window that counts."""


def breakdown_of(scope: Scope, metric: str, fold_under: int = 0) -> Breakdown | None:
    samples = samples_by_value(scope, fold_under)
    return (
        Breakdown.of(scope.key.segment, METRICS[metric], samples, why_unjudgeable(scope, metric)) if samples else None
    )


def heat_of(scope: Scope, metric: str, values: Sequence[str]) -> Heat:
    starts = [window.start for window in scope.whole.windows[-MOST_WINDOWS:]]
    found = scope.store.windows.series(
        [scope.key.model], scope.grain, scope.key.segment, Period(starts[0], starts[-1] + 1)
    )
    found = {key: each[each.final | scope.tallies.provisional] for key, each in found.items()}
    cells: dict[tuple[str, int], Contrast] = {}
    if found and (every := Series.concatenate(list(found.values()))):
        calls = call_groups(METRICS[metric], every, np.searchsorted(starts, every.window_start), _HEAT_ERROR_RATE)
        places = ((key.value, start) for key, each in found.items() for start in each.window_start.tolist())
        cells = dict(zip(places, contrasts(calls, bool(why_unjudgeable(scope, metric))), strict=True))
    points = points_of(scope.whole)[-MOST_WINDOWS:]
    return Heat(values, points, [[cells.get((value, start)) for start in starts] for value in values])
