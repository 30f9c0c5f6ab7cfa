"""95% confidence intervals."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from rocmon.arrays import Floats, ratio
from rocmon.metrics.student import t_quantile

Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Interval:
    value: Floats
    low: Floats
    high: Floats


def wilson(hits: Floats, trials: Floats) -> Interval:
    """A share with Wilson's score interval, which stays inside 0..1 and has width at both ends."""
    share = ratio(hits, trials)
    centre = hits + Z**2 / 2
    margin = Z * np.sqrt(np.maximum(hits * (1 - share), 0) + Z**2 / 4)
    low, high = (centre - margin) / (trials + Z**2), (centre + margin) / (trials + Z**2)
    return Interval(share, np.where(share == 0, 0, low), np.where(share == 1, 1, high))


def auc_interval(auc: Floats, standard_error: Floats, smaller_class: Floats) -> Interval:
    """A t interval on the logit scale, with one degree of freedom less than the smaller class has rows.

    Where DeLong's error is zero or undefined, it is Wilson's interval on the smaller class: no AUC varies
    more than a share of that many rows.
    """
    interval = wilson(auc * smaller_class, smaller_class)
    usual = (standard_error > 0) & (auc > 0) & (auc < 1)
    area = auc[usual]
    freedoms, places = np.unique(np.maximum(smaller_class[usual] - 1, 1).astype(int), return_inverse=True)
    quantiles = np.array([t_quantile(0.975, freedom) for freedom in freedoms.tolist()])[places]
    stretch = np.exp(np.minimum(quantiles * standard_error[usual] / (area * (1 - area)), 700))
    interval.low[usual] = area / (area + (1 - area) * stretch)
    interval.high[usual] = area / (area + (1 - area) / stretch)
    return Interval(auc, interval.low, interval.high)
