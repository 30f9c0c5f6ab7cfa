"""How well scores hold up as probabilities."""

from dataclasses import dataclass

import numpy as np

from rocmon.arrays import Floats, ratio, run_searchsorted, run_sums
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
    def of(cls, tally: Tally) -> Calibration:
        """Where low scores mean positive, the probability is one minus the score."""
        chance = tally.scores + (tally.sign < 0)
        chance.clip(0, 1, out=chance)
        # Scores are sorted, so each bin is a run of entries.
        ends = [run_searchsorted(chance, tally.offsets, _EDGES), tally.offsets[1:, None]]
        bins = np.append(0, np.hstack(ends))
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
