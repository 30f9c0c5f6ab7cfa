"""Each value of a segment against the whole model."""

from collections.abc import Sequence
from dataclasses import dataclass

from rocmon.dashboards.data.samples import Sample, samples_by_value
from rocmon.dashboards.data.scope import Scope
from rocmon.dashboards.data.trends import Point, points_of
from rocmon.metrics.catalog import METRICS
from rocmon.store.browsing import Numbers, StoredWindow

MOST_GROUPS = 30
MOST_WINDOWS = 120
FEW = 10
"""With fewer rows than this behind it, a rate says nothing about a group."""
_CELLS = {"sensitivity": "tp fn", "specificity": "tn fp", "ppv": "tp fp", "npv": "tn fn", "accuracy": "tp fp fn tn"}


@dataclass(frozen=True)
class Contrast:
    """A group's metric beside the whole model's."""

    numbers: Numbers
    few: bool
    certain_gap: float
    """From the whole's value to the nearer end of the group's interval: zero unless the group clearly differs."""

    @classmethod
    def of(cls, metric: str, numbers: Numbers, whole: float | None) -> "Contrast":
        if numbers[metric] is None or whole is None:
            return cls(numbers, True, 0)
        smaller_class = min(numbers["positives"], numbers["negatives"])
        few = (sum(numbers[cell] for cell in _CELLS[metric].split()) if metric in _CELLS else smaller_class) < FEW
        nearest = min(max(whole, numbers[f"{metric}_low"]), numbers[f"{metric}_high"])
        return cls(numbers, few, 0 if few else nearest - whole)


@dataclass(frozen=True)
class Heat:
    values: Sequence[str]
    points: Sequence[Point]
    cells: Sequence[Sequence[Contrast | None]]
    """Value by window; None where the group had no rows."""


def groups_of(scope: Scope) -> dict[str, Sample]:
    """Largest first."""
    return dict(sorted(samples_by_value(scope).items(), key=lambda item: (-item[1].numbers["n"], item[0])))


def heat_of(scope: Scope, metric: str, values: Sequence[str]) -> Heat:
    whole = scope.whole
    windows = whole.windows[-MOST_WINDOWS:]
    names = (*METRICS[metric].columns, "n_labelled", "positives", "negatives", "tp", "fp", "fn", "tn")
    found = scope.shelf.group_windows(scope.grain, windows[0].start, windows[-1].end, scope.segment, values, names)

    def cell(value: str, window: StoredWindow) -> Contrast | None:
        own = found.get((value, window.start))
        return Contrast.of(metric, own.numbers, window.numbers[metric]) if own else None

    cells = [[cell(value, window) for window in windows] for value in values]
    return Heat(values, points_of(whole)[-MOST_WINDOWS:], cells)
