"""Any metric of the matrix as a share of some number of trials, which is how alerts and calls judge it."""

from dataclasses import replace

import numpy as np

from rocmon.arrays import Floats, ratio
from rocmon.metrics.catalog import CELLS, Metric, Rate
from rocmon.metrics.inputs import Confusion
from rocmon.metrics.intervals import Interval, wilson

AUC_TRIALS_PER_ROW = (1.0, 10.0)
"""The least and the most that a row of the smaller class is worth to an AUC."""
_NUDGE = 1e-6


def trials_of(metric: Metric, matrix: Confusion, usual: Confusion | None = None) -> Floats:
    """A rate's own trials. For another metric, as many as give a binomial share the same variance.

    That variance is by the delta method, for the matrix's class sizes and the error rates of `usual`, if given.
    """
    if isinstance(rate := metric.formula(matrix), Rate):
        return rate.trials
    expected = _smoothed(matrix, usual or matrix)
    share, variance = metric.to_share(metric.value(expected)), np.zeros(matrix.tp.shape)
    for cell in CELLS:
        rows = getattr(expected, cell)
        moved = metric.to_share(metric.value(replace(expected, **{cell: rows * (1 + _NUDGE)})))
        variance += np.nan_to_num(ratio(((moved - share) / _NUDGE) ** 2, rows))
    return ratio(share * (1 - share), variance)


def matrix_interval(metric: Metric, matrix: Confusion) -> Interval:
    """For a metric that stores none: Wilson's interval on those trials, around its value and the smoothed one."""
    values, trials = (
        np.array([metric.value(matrix), metric.value(_smoothed(matrix, matrix))]),
        trials_of(metric, matrix),
    )
    found = wilson(metric.to_share(values) * trials, trials)
    return Interval(values[0], metric.from_share(found.low.min(axis=0)), metric.from_share(found.high.max(axis=0)))


def _smoothed(sizes: Confusion, rates: Confusion) -> Confusion:
    """One matrix's class sizes at another's error rates. One more row in each cell keeps those off 0 and 1."""
    positives, negatives = sizes.tp + sizes.fn, sizes.fp + sizes.tn
    tp = positives * (rates.tp + 1) / (rates.tp + rates.fn + 2)
    fp = negatives * (rates.fp + 1) / (rates.fp + rates.tn + 2)
    return Confusion(tp=tp, fp=fp, fn=positives - tp, tn=negatives - fp)
