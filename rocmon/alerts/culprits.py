"""Which segments fell most in an episode of the whole model."""

import math
from dataclasses import dataclass

from rocmon.alerts.baseline import MIN_TRIALS, Period
from rocmon.alerts.readings import Watchable, read
from rocmon.alerts.series import Series

_STANDARD_ERRORS = 2


@dataclass(frozen=True)
class Mean:
    """A metric over the judged windows of a period. Without any, its value is NaN."""

    value: float
    trials: float


@dataclass(frozen=True)
class Shift:
    """A segment's metric in the baseline's period and in an episode."""

    before: Mean
    after: Mean

    @property
    def sure_fall(self) -> float:
        """The part of the fall that chance cannot explain. By the bare fall, tiny segments would top every list."""
        before, after = self.before, self.after
        if min(before.trials, after.trials) < MIN_TRIALS:
            return 0.0
        pooled = (before.value * before.trials + after.value * after.trials) / (before.trials + after.trials)
        variance = max(pooled * (1 - pooled), 0) * (1 / before.trials + 1 / after.trials)
        return max(before.value - after.value - _STANDARD_ERRORS * math.sqrt(variance), 0.0)


def mean_during(series: Series, metric: Watchable, period: Period) -> Mean:
    readings = read(series, metric)
    readings = readings[period.holds(series.window_start[readings.index])]
    trials = float(readings.trials.sum())
    return Mean(float(readings.value @ readings.trials) / trials if trials else math.nan, trials)
