"""What a metric looks like while the model is healthy."""

import math
from dataclasses import dataclass

import numpy as np

from rocmon.alerts.rates import RateSeries
from rocmon.arrays import Floats, Ints, Mask
from rocmon.windows import Period

BASELINE_WINDOWS = 28
MIN_TRIALS = 20

# A few weeks show less than a year will: they miss the seasons, and windows that move together.
_BETWEEN_VARIANCE_MARGIN = 2.0
_REWEIGHTINGS = 4


@dataclass(frozen=True)
class Baseline:
    """A metric's healthy level and its noise, as a share.

    `value` is the mean of the windows, each weighted by its precision: the pooled rate when they
    differ only by chance, and nearer their plain mean the more they really differ.
    """

    period: Period
    value: float
    standard_error: float
    between_variance: float
    typical_trials: float
    total_trials: float

    @property
    def level(self) -> float:
        """`value`, kept off 0 and 1: to have seen no error does not make one impossible."""
        return _smooth(self.value, self.total_trials)

    def effective_trials(self, trials: Floats) -> Floats:
        """What windows are worth once their real differences count as noise, which no volume removes."""
        excess = _BETWEEN_VARIANCE_MARGIN * self.between_variance / (self.level * (1 - self.level))
        return 1 / (1 / trials + excess)


def baseline_windows(window_start: Ints, trials_so_far: Floats, period: Period | None) -> Mask:
    """Which of the windows that can be judged make the baseline, for alerts and for estimates.

    They are those of the given period, or else the first 28, or as many more as hold enough trials.
    """
    if period:
        return period.holds(window_start)
    return np.arange(len(window_start)) < max(BASELINE_WINDOWS, int(trials_so_far.searchsorted(MIN_TRIALS)) + 1)


def fit(rates: RateSeries, window_start: Ints) -> Baseline | None:
    """The baseline that these rates give, or None when they are too few to give one."""
    total_trials = float(rates.trials.sum())
    if total_trials < MIN_TRIALS:
        return None
    pooled = _smooth(float(rates.value @ rates.trials) / total_trials, total_trials)
    sampling_variance = pooled * (1 - pooled) / rates.trials
    between_variance = _between_variance(rates.value, sampling_variance)
    weight = 1 / (sampling_variance + between_variance)
    first, last = window_start[rates.index[[0, -1]]].tolist()
    return Baseline(
        period=Period(first, last + 1),
        value=float((rates.value * weight).sum() / weight.sum()),
        standard_error=math.sqrt(1 / weight.sum()),
        between_variance=between_variance,
        typical_trials=total_trials / len(rates),
        total_trials=total_trials,
    )


def _smooth(share: float, trials: float) -> float:
    """The mean under Jeffreys' prior: half a hit and half a miss are added."""
    return (share * trials + 0.5) / (trials + 1)


def _between_variance(value: Floats, sampling_variance: Floats) -> float:
    """Variance of the windows' true values: DerSimonian and Laird's moment estimate, reweighted.

    One round would weigh windows by size alone, and overlook small weekends that really differ.
    """
    if len(value) < 2:
        return 0.0
    between = 0.0
    for _ in range(_REWEIGHTINGS):
        weight = 1 / (sampling_variance + between)
        weight /= weight.sum()
        spread = weight @ (value - weight @ value) ** 2
        freedom = weight * (1 - weight)
        if not (between := max(0.0, float((spread - freedom @ sampling_variance) / freedom.sum()))):
            break
    return between
