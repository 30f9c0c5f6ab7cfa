"""How well scores put positives above negatives: the ROC curve and the areas under curves."""

from functools import cached_property

import numpy as np

from rocmon.arrays import Floats, Ints, ratio, reversed_runs, run_starts, run_sums
from rocmon.labels import NEGATIVE, POSITIVE
from rocmon.metrics.tally import Tally


def placements(tally: Tally) -> tuple[Floats, Floats]:
    """For each entry, the negatives that it beats and the positives that beat it. Ties count half."""
    negatives, positives = tally.counts[NEGATIVE], tally.counts[POSITIVE]
    above = tally.spread(tally.totals[POSITIVE]) - tally.below(positives) - positives / 2
    return tally.below(negatives) + negatives / 2, above


class Ranking:
    """The order of a tally's labelled rows."""

    def __init__(self, tally: Tally) -> None:
        labelled = tally.labelled()
        # Negatives with no positive among them rank alike, so most entries of a large window fall away.
        has_positive = labelled.counts[POSITIVE] > 0
        self._steps = steps = labelled.coarsened(has_positive | np.roll(has_positive, 1))
        self._negatives, self._positives = steps.counts[[NEGATIVE, POSITIVE]].astype(np.float64)
        self._all_negatives, self._all_positives = steps.totals[[NEGATIVE, POSITIVE]]
        self._beats, self._beaten = placements(steps)

    @cached_property
    def auc(self) -> Floats:
        return self._per_pair(self._positives * self._beats)

    @cached_property
    def auc_variance(self) -> Floats:
        """DeLong's variance: that of the positives' mean placement plus that of the negatives'."""
        auc = self._steps.spread(self.auc)
        variance = np.zeros(len(self._steps))
        for rows, placed, own, other in (
            (self._positives, self._beats, self._all_positives, self._all_negatives),
            (self._negatives, self._beaten, self._all_negatives, self._all_positives),
        ):
            squares = self._sums(rows * (placed - auc * self._steps.spread(other)) ** 2)
            variance += ratio(squares, other**2 * own * np.maximum(own - 1, 0))
        return variance

    @property
    def auc_error(self) -> Floats:
        """The most that binning can have moved the AUC: each tied pair was counted half, and may be 0 or 1."""
        return self._per_pair(self._positives * self._negatives / 2) * np.isfinite(self._steps.digits)

    @property
    def average_precision(self) -> Floats:
        false, true = self._flagged
        return ratio(self._sums(self._positives * true / (true + false)), self._all_positives)

    def positives_in_top(self, rows: Floats) -> Floats:
        """Among so many of each window's highest labelled rows. The last axis is by window. Ties are shared out."""
        all_rows, positives = (
            np.append(0, each.cumsum()) for each in (self._negatives + self._positives, self._positives)
        )
        ends = self._steps.offsets[1:]
        return np.asarray(positives[ends] - np.interp(all_rows[ends] - rows, all_rows, positives))

    def points(self, most: int) -> tuple[Floats, Ints]:
        """For each window, about `most` true points of its ROC curve, evenly spaced along it.

        Each is a row of cut-off, false positives and true positives, from the highest cut-off down. The windows'
        rows follow one another, and come with their offsets.
        """
        steps, (false, true) = self._steps, self._flagged
        length = ratio(false, steps.spread(self._all_negatives)) + ratio(true, steps.spread(self._all_positives))
        stretch = np.floor(length * (most // 2))
        starts = run_starts(stretch, steps.offsets)
        # Both ends of a long straight stretch are kept, or the line would cut the corner.
        long = np.append(False, stretch[:-1] - stretch[1:] > 1)
        few = steps.spread(np.diff(steps.offsets) <= most)
        kept = np.flatnonzero((starts | np.roll(long, -1) | few) & ~np.isnan(length))
        offsets = np.searchsorted(kept, steps.offsets)
        kept = kept[reversed_runs(offsets)]
        return np.column_stack([steps.sign * steps.scores[kept] + 0.0, false[kept], true[kept]]), offsets

    @cached_property
    def _flagged(self) -> tuple[Floats, Floats]:
        """The false and the true positives if each entry's score were the threshold."""
        false = self._steps.spread(self._all_negatives) - self._beats + self._negatives / 2
        return false, self._beaten + self._positives / 2

    def _sums(self, values: Floats) -> Floats:
        return run_sums(values, self._steps.offsets)

    def _per_pair(self, values: Floats) -> Floats:
        return ratio(self._sums(values), self._all_positives * self._all_negatives)
