"""How well scores hold up as probabilities."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rocmon.arrays import Floats, ratio, run_sums
from rocmon.labels import NEGATIVE, POSITIVE
from rocmon.metrics.tally import Tally

BINS = 10
_EDGES = np.linspace(0, 1, BINS + 1)[1:-1]


@dataclass(frozen=True)
class Calibration:
    """Window by bin, over ten equal bins of probability that each include their upper edge."""

    rows: Floats
    positives: Floats
    expected: Floats
    """The sum of the probabilities."""
    squared_error: Floats
    """By window."""

    @classmethod
    def of(cls, tally: Tally) -> "Calibration":
        """Where low scores mean positive, the probability is one minus the score."""
        chance = tally.scores + (tally.sign < 0)
        chance.clip(0, 1, out=chance)
        edges = np.empty((len(tally), BINS), np.int64)
        for window, (start, end) in enumerate(pairwise(tally.offsets.tolist())):
            edges[window, 1:] = chance[start:end].searchsorted(_EDGES, "right")
        edges[:, 0] = 0
        bins = np.append(edges + tally.offsets[:-1, None], len(chance))
        negatives, positives = tally.counts[NEGATIVE], tally.counts[POSITIVE]

        def by_bin(values: Floats) -> Floats:
            return run_sums(values, bins).reshape(-1, BINS)

        found, expected = by_bin(positives), by_bin(negatives * chance) + by_bin(positives * chance)
        errors = run_sums(chance**2 * negatives, tally.offsets) + run_sums((1 - chance) ** 2 * positives, tally.offsets)
        return cls(by_bin(negatives) + found, found, expected, errors)

    @property
    def brier(self) -> Floats:
        return ratio(self.squared_error, self.rows.sum(axis=1))

    @property
    def error(self) -> Floats:
        return ratio(np.abs(self.positives - self.expected).sum(axis=1), self.rows.sum(axis=1))
