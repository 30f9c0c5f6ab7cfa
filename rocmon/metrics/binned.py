"""Windows counted on one shared grid of scores, so that they can be set against each other bin by bin."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from rocmon.arrays import Array, Floats, Ints, Mask, ratio
from rocmon.labels import NEGATIVE, POSITIVE, UNLABELLED
from rocmon.metrics.inputs import MetricInputs
from rocmon.metrics.tally import CLASSES, REASONS, Tally

_FLAGGED = 1
# Quantiles that are evenly spaced on the normal scale get finer toward the ends, where rare classes are.
_LEVELS = np.array([NormalDist().cdf(step / 10) for step in range(-45, 46)])
_ROWS_IN_BIN = 20


def bin_edges(tally: Tally) -> Floats:
    """The scores at which a single window is best cut into bins, none of which has only a few labels."""
    labelled = tally.counts[NEGATIVE].astype(np.float64) + tally.counts[POSITIVE]
    rows = labelled if labelled.any() else tally.counts[UNLABELLED]
    below, total = tally.below(rows), float(rows.sum())
    places, last = [], 0.0
    for place in np.searchsorted(below, _LEVELS * total).tolist():
        if place < len(below) and last + _ROWS_IN_BIN <= below[place] <= total - _ROWS_IN_BIN:
            places.append(place)
            last = below[place]
    return tally.scores[places]


def unlabelled(counts: Array) -> Floats:
    """Counts by class, with the rows of all classes counted as unlabelled."""
    moved = np.zeros(counts.shape)
    moved[UNLABELLED] = counts.sum(axis=0)
    return moved


@dataclass(frozen=True, eq=False)
class Binned:
    rows: Floats
    """Class by decision (unflagged, flagged) by window by bin."""
    decided: Mask
    """By window, whether it has decisions. Without them, all rows count as unflagged."""

    @classmethod
    def of(cls, tally: Tally, edges: Floats) -> "Binned":
        """A tally knows only how many rows were flagged, and they are taken to be the highest."""
        bins = len(edges) + 1
        cells = tally.spread(np.arange(len(tally)) * bins) + np.searchsorted(edges, tally.scores, "right")
        counts = np.array([np.bincount(cells, each, len(tally) * bins) for each in tally.counts], np.float64)
        counts = counts.reshape(CLASSES, len(tally), bins)
        above = tally.totals[..., None] - counts.cumsum(axis=-1)
        flagged = np.clip(np.nan_to_num(tally.flagged)[..., None] - above, 0, counts)
        return cls(np.stack([counts - flagged, flagged], axis=1), ~np.isnan(tally.flagged[POSITIVE]))

    def added(self, starts: Ints, ends: Ints) -> "Binned":
        """One window for each range of these windows. Ranges may overlap."""
        running = np.zeros((CLASSES, 2, len(self.decided) + 1, self.rows.shape[-1]))
        np.cumsum(self.rows, axis=2, out=running[:, :, 1:])
        undecided = np.append(0, np.cumsum(~self.decided))
        return Binned(running[:, :, ends] - running[:, :, starts], undecided[ends] == undecided[starts])

    def without_labels(self, windows: Mask | bool = True) -> "Binned":
        """As if the labels of the marked windows had not arrived."""
        return Binned(np.where(np.reshape(windows, (-1, 1)), unlabelled(self.rows), self.rows), self.decided)

    def labelled(self) -> "Binned":
        rows = self.rows.copy()
        rows[UNLABELLED] = 0
        return Binned(rows, self.decided)

    def completed(self, chance: Floats) -> "Binned":
        """With unlabelled rows split between the classes, by their chance to be positive: decision by bin."""
        rows, expected = self.labelled().rows, self.rows[UNLABELLED] * chance[:, None]
        rows[POSITIVE] += expected
        rows[NEGATIVE] += self.rows[UNLABELLED] - expected
        return Binned(rows, self.decided)

    @cached_property
    def shares(self) -> Floats:
        """Class by window."""
        totals = self.rows.sum(axis=(1, 3))
        return ratio(totals, totals.sum(axis=0))

    @cached_property
    def inputs(self) -> MetricInputs:
        """For the metrics' formulas. A bin's number stands for its scores."""
        *_, size, bins = self.rows.shape
        tally = Tally(
            offsets=np.arange(size + 1) * bins,
            scores=np.tile(np.arange(bins, dtype=np.float64), size),
            counts=self.rows.sum(axis=1).reshape(CLASSES, -1),
            flagged=np.where(self.decided, self.rows[:, _FLAGGED].sum(axis=-1), np.nan),
            rejected=np.zeros((len(REASONS), size)),
            assumed=np.zeros((2, size)),
            digits=np.full(size, np.inf),
        )
        return MetricInputs(tally)
