"""A model's days, cut into stretches in which about the same share of the rows has a label."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rocmon.arrays import Array, Columns, Floats, Ints

STANDARD_ERRORS = 3.5
"""Each pass looks at many days, so chance gets more room than in a single test."""

_TOLERANCE = 0.03
_DAYS_TO_TELL_SPREAD = 8
_MEDIAN_SQUARE = 0.455
"""Of a standard normal variable."""


@dataclass(frozen=True, eq=False)
class LabelCounts(Columns):
    """Of one model's days or base windows, in order."""

    day: Ints
    labels: Ints
    positives: Ints
    unlabelled: Ints


@dataclass(frozen=True)
class Stretch:
    """The sums of some consecutive days."""

    first: int
    end: int
    """With `first`, their places among the model's days."""
    labels: int
    positives: int
    rows: int

    @classmethod
    def of(cls, days: LabelCounts, first: int, end: int) -> Stretch:
        labels, positives, unlabelled = (
            int(n[first:end].sum()) for n in (days.labels, days.positives, days.unlabelled)
        )
        return cls(first, end, labels, positives, labels + unlabelled)

    def __len__(self) -> int:
        return self.end - self.first

    @property
    def share(self) -> float:
        return self.labels / self.rows

    @property
    def negatives(self) -> int:
        return self.labels - self.positives

    @property
    def is_bare(self) -> bool:
        """Whether it is mostly unlabelled."""
        return 2 * self.labels < self.rows

    def mix_differs(self, other: Stretch, standard_errors: float, factor: float = 1.0) -> bool:
        """Whether the odds of a positive label differ from another stretch's by a factor, and beyond chance."""
        if not (self.labels and other.labels):
            return False
        hits, trials = np.array([[self.positives, other.positives], [self.labels, other.labels]])
        odds = (hits + 0.5) / (trials - hits + 0.5)
        gain = 2 * (_log_likelihood(hits, trials).sum() - _log_likelihood(hits.sum(), trials.sum()))
        return bool(gain > standard_errors**2 and abs(math.log(odds[0] / odds[1])) >= math.log(factor))


def tolerance(level: float) -> float:
    """How far a labelled share may be under a level and still have reached it. Where all get a label, not at all."""
    return level * min(_TOLERANCE, 3 * (1 - level))


def stretches_of(days: LabelCounts) -> list[Stretch]:
    """Oldest first. Each is cut in two where its share changes most, for as long as that is more than chance."""
    rows, edges, left = days.labels + days.unlabelled, [0, len(days)], [(0, len(days))]
    while left:
        first, end = left.pop()
        if cut := _best_cut(days.labels[first:end], rows[first:end]):
            edges.append(first + cut)
            left += [(first, first + cut), (first + cut, end)]
    return [Stretch.of(days, *ends) for ends in pairwise(sorted(edges))]


def _best_cut(labels: Ints, rows: Ints) -> int:
    """How many days come before it, or 0 for none."""
    all_labels, all_rows = int(labels.sum()), int(rows.sum())
    if len(rows) < 2 or all_labels in (0, all_rows):
        return 0
    hits, trials = (np.array([each.cumsum(), each.sum() - each.cumsum()])[:, :-1] for each in (labels, rows))
    gains = 2 * (_log_likelihood(hits, trials).sum(axis=0) - _log_likelihood(all_labels, all_rows))
    cut, share, spread = int(gains.argmax()), all_labels / all_rows, 1.0
    if len(rows) >= _DAYS_TO_TELL_SPREAD:
        # Days may differ by more than chance without any trend.
        steps = np.sort(np.diff(labels / rows) ** 2 / (share * (1 - share) * (1 / rows[1:] + 1 / rows[:-1])))
        spread = max(steps[len(steps) // 2] / _MEDIAN_SQUARE, 1)
    low, high = sorted((hits[:, cut] / trials[:, cut]).tolist())
    return cut + 1 if gains[cut] > STANDARD_ERRORS**2 * spread and high - low > tolerance(high) / 2 else 0


def _log_likelihood(hits: Array | np.integer | int, trials: Array | np.integer | int) -> Floats:
    """Of binomial counts at their own share."""
    return np.asarray(sum(count * np.log(np.maximum(count, 1) / trials) for count in (hits, trials - hits)))
