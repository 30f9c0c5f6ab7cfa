"""Whether two models differ by more than chance."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rocmon.arrays import Floats, Mask
from rocmon.labels import NEGATIVE, POSITIVE
from rocmon.metrics.intervals import Z
from rocmon.metrics.ranking import placements
from rocmon.metrics.student import t_quantile
from rocmon.metrics.tally import tally_rows
from rocmon.windows import Span

SHORTEST_BLOCK = 7
"""In days, so that each block holds every weekday."""


@dataclass(frozen=True)
class Difference:
    """The first minus the second. NaN stands for undefined."""

    value: float = math.nan
    standard_error: float = math.nan
    quantile: float = Z

    @property
    def low(self) -> float:
        return self.value - self.quantile * self.standard_error

    @property
    def high(self) -> float:
        return self.value + self.quantile * self.standard_error

    @property
    def sign(self) -> int:
        """0 unless the whole 95% interval is on one side of zero."""
        return (self.low > 0) - (self.high < 0)


def delong(positive: Mask, first: Floats, second: Floats) -> Difference:
    """The difference in AUC of two scores for the same rows (DeLong, DeLong and Clarke-Pearson, 1988)."""
    if positive.all() or not positive.any():
        return Difference()
    gains = _placements(positive, first) - _placements(positive, second)
    # Counts are subtracted before they become shares, so that equal rankings give exactly zero.
    classes = gains[positive] / (~positive).sum(), gains[~positive] / positive.sum()
    variance = sum(each.var(ddof=1) / len(each) if len(each) > 1 else math.nan for each in classes)
    return Difference(float(classes[0].mean()), math.sqrt(variance))


def p_value(difference: Difference) -> float:
    """Two-sided, for a difference that is normally distributed."""
    if difference.standard_error == 0:
        return math.nan if difference.value else 1.0
    return math.erfc(abs(difference.value) / difference.standard_error / math.sqrt(2))


def blocks(days: Span) -> list[Span]:
    """Runs of days to treat as independent. Over a longer time they are both more and longer."""
    count = max(min(len(days) // SHORTEST_BLOCK, math.isqrt(len(days))), 1)
    return [Span(*ends) for ends in pairwise(days.start + len(days) * place // count for place in range(count + 1))]


def paired(first: Floats, second: Floats) -> Difference:
    """Student's t interval for the mean difference between values that come in pairs."""
    if len(differences := first - second) < 2:
        return Difference(float(differences[0])) if len(differences) else Difference()
    return Difference(float(differences.mean()), math.sqrt(_variance_of_mean(differences)), _t(len(differences) - 1))


def unpaired(first: Floats, second: Floats) -> Difference:
    """The interval for a difference of means, on the degrees of freedom of the smaller sample.

    Welch's own degrees of freedom are too many when a sample has only two or three values.
    """
    fewest = min(len(first), len(second))
    value = float(first.mean() - second.mean()) if fewest else math.nan
    if fewest < 2:
        return Difference(value)
    return Difference(value, math.sqrt(_variance_of_mean(first) + _variance_of_mean(second)), _t(fewest - 1))


def _t(freedom: int) -> float:
    return t_quantile(0.975, freedom)


def _variance_of_mean(values: Floats) -> float:
    return float(values.var(ddof=1)) / len(values)


def _placements(positive: Mask, scores: Floats) -> Floats:
    """For each row, how many rows of the other class it is in the right order with."""
    tally = tally_rows(np.zeros(len(scores), np.uint8), 1, scores, np.where(positive, POSITIVE, NEGATIVE))
    entries, (beats, beaten) = tally.scores.searchsorted(scores), placements(tally)
    return np.where(positive, beats[entries], beaten[entries])
