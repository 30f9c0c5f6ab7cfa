"""Each value of a segment against the whole model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rocmon.arrays import Floats
from rocmon.dashboards.data.samples import samples_by_value
from rocmon.dashboards.data.scope import Scope
from rocmon.dashboards.data.trends import Point, points_of
from rocmon.metrics.catalog import CELLS, METRICS, Rate
from rocmon.metrics.inputs import Confusion
from rocmon.metrics.intervals import Interval
from rocmon.metrics.numbers import Numbers
from rocmon.metrics.sample import Sample
from rocmon.metrics.shares import matrix_interval
from rocmon.windows import Period

MOST_GROUPS = 30
MOST_WINDOWS = 120
FEW = 10
"""With fewer rows than this behind it, a rate says nothing about a group."""


@dataclass(frozen=True)
class Contrast:
    """A group's metric beside the whole model's."""

    labelled: float
    interval: tuple[float, float, float] | None
    """The value, and the ends of its interval."""
    few: bool
    certain_gap: float
    """From the whole's value to the nearer end of the group's interval: zero unless the group clearly differs."""

    @property
    def call(self) -> str:
        if self.few:
            return "Too few to tell"
        return "Lower" if self.certain_gap < 0 else "Higher" if self.certain_gap > 0 else "In line"


@dataclass(frozen=True)
class Heat:
    values: Sequence[str]
    points: Sequence[Point]
    cells: Sequence[Sequence[Contrast | None]]
    """Value by window; None where the group had no rows."""


def contrasts(name: str, groups: Sequence[Numbers], wholes: Sequence[float | None] | float | None) -> list[Contrast]:
    """For a watchable metric, against one value for all groups or one for each."""

    def column(name: str) -> Floats:
        return np.array([each[name] for each in groups], np.float64)

    metric, whole, matrix = METRICS[name], np.array(wholes, np.float64), Confusion(*map(column, CELLS))
    rate = metric.formula(matrix) if metric.needs == "matrix" else None
    rows = rate.trials if isinstance(rate, Rate) else np.minimum(column("positives"), column("negatives"))
    found = Interval(*map(column, metric.columns)) if metric.has_interval else matrix_interval(metric, matrix)
    values = column(name)
    few = np.isnan(values + whole) | (rows < FEW)
    gaps = np.where(few, 0, np.clip(whole, found.low, found.high) - whole)
    triples = (
        None if math.isnan(each[0]) else each
        for each in zip(values.tolist(), found.low.tolist(), found.high.tolist(), strict=True)
    )
    return list(map(Contrast, column("n_labelled").tolist(), triples, few.tolist(), gaps.tolist()))


def groups_of(scope: Scope) -> dict[str, Sample]:
    """Largest first."""
    return dict(sorted(samples_by_value(scope).items(), key=lambda item: (-item[1].numbers.defined("n"), item[0])))


def heat_of(scope: Scope, metric: str, values: Sequence[str]) -> Heat:
    whole = scope.whole
    windows = {window.start: window for window in whole.windows[-MOST_WINDOWS:]}
    names = (*METRICS[metric].columns, "n_labelled", "positives", "negatives", *CELLS)
    found = scope.store.windows.by_value(
        scope.range(Period(min(windows), max(windows) + 1)), scope.key.segment, values, names
    )
    wholes = [windows[start].numbers[metric] for _, start in found]
    cells = dict(zip(found, contrasts(metric, [each.numbers for each in found.values()], wholes), strict=True))
    return Heat(
        values, points_of(whole)[-MOST_WINDOWS:], [[cells.get((value, start)) for start in windows] for value in values]
    )
