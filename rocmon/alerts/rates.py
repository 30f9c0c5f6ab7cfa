"""Every watchable metric in one form: a share of some number of trials, window by window."""

from dataclasses import dataclass

import numpy as np

from rocmon.alerts.series import Series
from rocmon.arrays import Columns, Floats, Ints
from rocmon.metrics.catalog import METRICS
from rocmon.metrics.inputs import Confusion
from rocmon.metrics.shares import AUC_TRIALS_PER_ROW, trials_of

# An AUC is worth 3 trials a row when scores are noise, and about 1 at the least. The prior weighs as
# much as one ordinary window; it decides only while DeLong's variance is 0 or unknown.
_AUC_PRIOR = 3.0
_AUC_PRIOR_WEIGHT = 0.03


@dataclass(frozen=True, eq=False)
class RateSeries(Columns):
    """A metric in the windows where it can be judged. `index` is their place in the series."""

    index: Ints
    value: Floats
    trials: Floats


def rates_of(series: Series, name: str) -> RateSeries:
    """Without the windows that cannot be judged or where the metric is undefined."""
    if (metric := METRICS[name]).needs != "matrix":
        return _auc_rates(series)
    value = metric.to_share(metric.value(Confusion(series.tp, series.fp, series.fn, series.tn)))
    index = np.flatnonzero(series.judgeable & np.isfinite(value))
    cells = np.array([series.tp, series.fp, series.fn, series.tn])[:, index]
    # By its own errors a lucky window would weigh more, so those of the past are pooled.
    return RateSeries(index, value[index], trials_of(metric, Confusion(*cells), Confusion(*cells.cumsum(axis=1))))


def _auc_rates(series: Series) -> RateSeries:
    """AUC, with as many trials as give a binomial share the same variance.

    A window's own DeLong variance shrinks as its AUC rises, so weighing by it would favour lucky
    windows. Only the class counts are the window's own; what a row is worth is pooled over the past.
    """
    index = np.flatnonzero(series.judgeable & np.isfinite(series.auc))
    auc, variance = series.auc[index], series.auc_se[index] ** 2
    rows = 1 / (1 / series.positives[index] + 1 / series.negatives[index])
    variance_of_trial = np.nancumsum(auc * (1 - auc) + variance) + _AUC_PRIOR_WEIGHT * _AUC_PRIOR
    variance_of_row = np.nancumsum(variance * rows) + _AUC_PRIOR_WEIGHT
    trials_per_row = np.clip(variance_of_trial / variance_of_row, *AUC_TRIALS_PER_ROW)
    return RateSeries(index, auc, rows * trials_per_row)
