"""Which segments fell most in an episode of the whole model."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rocmon.alerts.baseline import MIN_TRIALS
from rocmon.alerts.rates import rates_of
from rocmon.alerts.series import Series
from rocmon.windows import Period

# Enough for a few dozen segments to stay unnamed when all fell alike.
_STANDARD_ERRORS = 2.5


@dataclass(frozen=True)
class Mean:
    """A metric over the judged windows of a period, as a share. Without any, its value is NaN."""

    value: float
    trials: float


@dataclass(frozen=True)
class Shift:
    """A segment's metric in the baseline's period and in an episode."""

    before: Mean
    after: Mean

    @property
    def trials(self) -> float:
        """As many as would measure a single rate as closely as this fall is known."""
        return 1 / (1 / self.before.trials + 1 / self.after.trials)

    @property
    def fall(self) -> float:
        return self.before.value - self.after.value

    @property
    def variance(self) -> float:
        means = self.before, self.after
        pooled = sum(mean.value * mean.trials for mean in means) / sum(mean.trials for mean in means)
        return max(pooled * (1 - pooled), 0) / self.trials


def excess_falls(shifts: Mapping[str, Shift]) -> dict[str, float]:
    """For the values of one segment that fell further than the rest, by how much beyond chance.

    By the bare fall, tiny segments would top every list, and some would be named where all fell alike.
    """
    known = {value: each for value, each in shifts.items() if min(each.before.trials, each.after.trials) >= MIN_TRIALS}
    sums = {value: np.array([1, each.fall, each.trials * each.variance]) * each.trials for value, each in known.items()}
    total, found = sum(sums.values(), np.zeros(3)), {}
    for value, shift in known.items() if len(known) > 1 else ():
        trials, falls, variances = total - sums[value]
        error = math.sqrt(shift.variance + max(variances, 0) / trials**2)
        if shift.fall > 0 and (excess := shift.fall - falls / trials - _STANDARD_ERRORS * error) > 0:
            found[value] = float(excess)
    return found


def mean_during(series: Series, metric: str, period: Period) -> Mean:
    rates = rates_of(series, metric)
    rates = rates[period.holds(series.window_start[rates.index])]
    trials = float(rates.trials.sum())
    return Mean(float(rates.value @ rates.trials) / trials if trials else math.nan, trials)
