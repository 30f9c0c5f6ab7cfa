"""Every watchable metric in one form: a share of some number of trials, window by window."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from rocmon.alerts.series import Series
from rocmon.arrays import Floats, Ints, Mask

Watchable = Literal["auc", "sensitivity", "specificity", "ppv", "npv", "accuracy"]

# An AUC is worth 3 trials a row when scores are noise, and about 1 at the least. The prior weighs as
# much as one ordinary window; it decides only while DeLong's variance is 0 or unknown.
_AUC_TRIALS_PER_ROW = 3.0
_AUC_TRIALS_PER_ROW_RANGE = (1.0, 10.0)
_AUC_PRIOR_WEIGHT = 0.03


@dataclass(frozen=True, eq=False)
class RateSeries:
    """A metric in the windows where it can be judged. `index` is their place in the series."""

    index: Ints
    value: Floats
    trials: Floats

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, selection: slice | Mask) -> Self:
        return type(self)(self.index[selection], self.value[selection], self.trials[selection])


def rates_of(series: Series, metric: Watchable) -> RateSeries:
    """The metric's rates, without the windows that cannot be judged or where it is undefined."""
    if metric == "auc":
        return _read_auc(series)
    hits, misses = _hits_and_misses(series, metric)
    trials = hits + misses
    index = np.flatnonzero(series.judgeable & (trials > 0))
    return RateSeries(index, hits[index] / trials[index], trials[index])


def _hits_and_misses(series: Series, metric: Watchable) -> tuple[Floats, Floats]:
    return {
        "sensitivity": (series.tp, series.fn),
        "specificity": (series.tn, series.fp),
        "ppv": (series.tp, series.fp),
        "npv": (series.tn, series.fn),
        "accuracy": (series.tp + series.tn, series.fp + series.fn),
    }[metric]


def _read_auc(series: Series) -> RateSeries:
    """AUC, with as many trials as give a binomial share the same variance.

    A window's own DeLong variance shrinks as its AUC rises, so weighing by it would favour lucky
    windows. Only the class counts are the window's own; what a row is worth is pooled over the past.
    """
    index = np.flatnonzero(series.judgeable & np.isfinite(series.auc))
    auc, variance = series.auc[index], series.auc_se[index] ** 2
    rows = 1 / (1 / series.positives[index] + 1 / series.negatives[index])
    variance_of_trial = np.nancumsum(auc * (1 - auc) + variance) + _AUC_PRIOR_WEIGHT * _AUC_TRIALS_PER_ROW
    variance_of_row = np.nancumsum(variance * rows) + _AUC_PRIOR_WEIGHT
    trials_per_row = np.clip(variance_of_trial / variance_of_row, *_AUC_TRIALS_PER_ROW_RANGE)
    return RateSeries(index, auc, rows * trials_per_row)
