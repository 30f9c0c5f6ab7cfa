"""Which groups differ from the rest by more than chance, allowing for how many there are."""

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from rocmon.arrays import Array, Columns, Floats, Ints, Mask, ratio
from rocmon.metrics.catalog import CELLS, METRICS, Metric, Rate
from rocmon.metrics.inputs import Confusion
from rocmon.metrics.intervals import Interval, auc_interval, wilson
from rocmon.metrics.shares import AUC_TRIALS_PER_ROW, matrix_interval, trials_of

CALLABLE = tuple(
    name
    for name, each in METRICS.items()
    if (each.needs == "matrix" or each.has_interval) and np.isfinite(each.extremes).all()
)
FEW = 10
"""With fewer rows than this behind it, a rate that is not called says nothing of its group."""
_FEWEST_TO_TEST = 5


@dataclass(frozen=True, eq=False)
class GroupNumbers(Columns):
    """All that it takes to judge a watchable metric, for each of some groups of rows."""

    positives: Floats
    negatives: Floats
    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats
    auc: Floats
    auc_se: Floats


@dataclass(frozen=True)
class Calls:
    """Each array is by group."""

    interval: Interval
    rest: Floats
    """The metric in the other groups: their pooled rate, or else the mean of their values, weighed by size."""
    strength: Floats
    """How far the group is above that, as a multiple of what it takes to be called. NaN where it is not tested."""
    are_few: Mask

    @property
    def signs(self) -> Ints:
        return (self.strength > 1).astype(np.int64) - (self.strength < -1)


def call_values(metric: Metric, groups: GroupNumbers) -> Calls:
    """Of one window. Beside a poor group all others would look good, so those must stand out without it too."""
    calls = call_groups(metric, groups)
    others = calls.signs != (-1 if metric.better == "higher" else 1)
    if others.all() or others.sum() < 2:
        return calls
    strength = calls.strength.copy()
    strength[others] *= call_groups(metric, groups[others]).signs == calls.signs[others]
    return replace(calls, strength=strength)


def call_groups(metric: Metric, groups: GroupNumbers, windows: Ints | None = None, error_rate: float = 0.05) -> Calls:
    """Each group against the others of its window. Where all are equal, any is called at about the error rate."""
    windows = np.zeros(len(groups), np.int64) if windows is None else windows

    def total(values: Array) -> Floats:
        return np.asarray(np.bincount(windows, np.nan_to_num(values)), np.float64)[windows]

    if metric.needs == "matrix":
        matrix = Confusion(*(getattr(groups, cell) for cell in CELLS))
        trials, rate = trials_of(metric, matrix, Confusion(*map(total, vars(matrix).values()))), metric.formula(matrix)
        rows = trials if isinstance(rate, Rate) else np.minimum(groups.positives, groups.negatives)
        interval = wilson(rate.hits, rate.trials) if isinstance(rate, Rate) else matrix_interval(metric, matrix)
    else:
        rows = np.minimum(groups.positives, groups.negatives)
        interval = auc_interval(groups.auc, groups.auc_se, rows)
        # What a row is worth is pooled, since a group's own variance shrinks as its AUC rises.
        size, variance = (
            ratio(groups.positives * groups.negatives, groups.positives + groups.negatives),
            groups.auc_se**2,
        )
        worth = ratio(total(size * (groups.auc * (1 - groups.auc) + variance)), total(size**2 * variance))
        trials = size * np.nan_to_num(worth, nan=1).clip(*AUC_TRIALS_PER_ROW)

    share = metric.to_share(interval.value)
    trials = np.nan_to_num(trials) * np.isfinite(share)
    hits, others = np.nan_to_num(share) * trials, (total(trials) - trials).clip(0)
    rest = ratio(total(hits) - hits, others).clip(0, 1)
    rows = np.nan_to_num(rows) * (trials > 0)
    are_tested = np.minimum(rows, total(rows) - rows) >= _FEWEST_TO_TEST
    # Each of two groups is the other's rest, so that is one test.
    tests = max((are_tested * np.where(total(1.0 * (trials > 0)) == 2, 0.5, 1)).sum(), 1)
    needed = -NormalDist().inv_cdf((1 - (1 - error_rate) ** (1 / tests)) / 2)
    strength = (
        np.sign(interval.value - metric.from_share(rest)) * _standard_errors(share, trials, rest, others) / needed
    )
    return Calls(interval, metric.from_share(rest), np.where(are_tested, strength, np.nan), (rows < FEW) | ~are_tested)


def _standard_errors(share: Floats, trials: Floats, other: Floats, other_trials: Floats) -> Floats:
    """How far apart two shares are, by the G-test. Where few hits or misses are due, Pearson's must agree."""
    pooled = ratio(share * trials + other * other_trials, trials + other_trials)
    pearson = ratio((share - other) ** 2 * trials * other_trials, pooled * (1 - pooled) * (trials + other_trials))
    deviance = 2 * sum(
        count * own * np.log(np.nan_to_num(ratio(own, usual), nan=1).clip(1e-300))
        for value, count in ((share, trials), (other, other_trials))
        for own, usual in ((value, pooled), (1 - value, 1 - pooled))
    )
    are_few = np.minimum(pooled, 1 - pooled) * np.minimum(trials, other_trials) < FEW
    return np.asarray(np.sqrt(np.where(are_few, np.minimum(np.nan_to_num(pearson), deviance), deviance).clip(0)))
