"""Any metric of the matrix as a share of some number of trials, which is how alerts and calls by group judge it."""

from dataclasses import replace

import numpy as np

from rocmon.arrays import Floats, ratio
from rocmon.metrics.catalog import CELLS, Metric, Rate
from rocmon.metrics.inputs import Confusion
from rocmon.metrics.intervals import Interval, wilson

_NUDGE = 1e-6


def trials_of(metric: Metric, matrix: Confusion, usual: Confusion | None = None) -> Floats:
    """A rate's own trials. For another metric, as many as give a binomial share the same variance.

    That variance is by the delta method, for the matrix's class sizes and the error rates of `usual`, if given.
    """
    if isinstance(rate := metric.formula(matrix), Rate):
        return rate.trials
    positives, negatives, usual = matrix.tp + matrix.fn, matrix.fp + matrix.tn, usual or matrix
    # One more row in each cell keeps a matrix without errors from seeming certain.
    tp = positives * (usual.tp + 1) / (usual.tp + usual.fn + 2)
    fp = negatives * (usual.fp + 1) / (usual.fp + usual.tn + 2)
    expected = Confusion(tp=tp, fp=fp, fn=positives - tp, tn=negatives - fp)
    share, variance = metric.to_share(metric.value(expected)), np.zeros(tp.shape)
    for cell in CELLS:
        rows = getattr(expected, cell)
        moved = metric.to_share(metric.value(replace(expected, **{cell: rows * (1 + _NUDGE)})))
        variance += np.nan_to_num(ratio(((moved - share) / _NUDGE) ** 2, rows))
    return ratio(share * (1 - share), variance)


def matrix_interval(metric: Metric, matrix: Confusion) -> Interval:
    """Wilson's interval on those trials, for a metric that stores none."""
    value, trials = metric.value(matrix), trials_of(metric, matrix)
    found = wilson(metric.to_share(value) * trials, trials)
    return Interval(value, metric.from_share(found.low), metric.from_share(found.high))
