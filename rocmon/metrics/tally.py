"""The tally: all that rocmon keeps of a window's rows, and all that any metric needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from rocmon.arrays import Array, Floats, Ints, Mask, narrowed, offsets_of, run_starts, run_sums, stable_order
from rocmon.labels import NEGATIVE, POSITIVE, UNLABELLED
from rocmon.metrics.thresholds import single_precision, snap

CLASSES = 3
REASONS = {
    "label": "unknown label",
    "score": "missing or non-finite score",
    "prediction": "missing decision",
    "copies": "copies of an id disagree",
}
# A row's outcome is its class or, after those, the reason for its rejection.
BAD_LABEL, BAD_SCORE, BAD_PREDICTION, BAD_COPIES = range(CLASSES, CLASSES + len(REASONS))
_PER_WINDOW = ("flagged", "rejected", "assumed", "digits")


@dataclass(frozen=True, eq=False)
class Tally:
    """The sorted distinct scores of windows, with how many rows of each class had each score.

    One tally holds any number of windows end to end, so that thousands of tiny ones cost no more than one
    large one. Counts may be fractions.
    """

    offsets: Ints
    """Window i has the entries from offsets[i] up to offsets[i + 1]."""
    scores: Floats
    counts: Array
    """Class by entry."""
    flagged: Floats
    """Class by window; NaN until there are decisions."""
    rejected: Floats
    """Reason by window."""
    assumed: Floats
    """By window, the negatives that had no label: all of them, and the flagged ones."""
    digits: Floats
    """By window, the decimals that scores were binned to; infinite where they are exact."""
    sign: int = 1
    """-1 once scores were negated, so that a higher one is always the more positive."""

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def totals(self) -> Floats:
        """Class by window."""
        return run_sums(self.counts, self.offsets)

    def spread(self, values: Array) -> Array:
        """One value for each window, repeated for each of its entries."""
        return np.repeat(values, np.diff(self.offsets), axis=-1)

    def below(self, counts: Array) -> Floats:
        """For each entry, the sum of `counts` over the lower scores of its window."""
        running = np.zeros(len(counts) + 1)
        np.cumsum(counts, out=running[1:])
        below: Floats = running[:-1] - self.spread(running[self.offsets[:-1]])
        return below

    def windows(self, start: int, end: int) -> "Tally":
        first, last = self.offsets[start], self.offsets[end]
        return Tally(
            self.offsets[start : end + 1] - first,
            self.scores[first:last],
            self.counts[:, first:last],
            self.flagged[:, start:end],
            self.rejected[:, start:end],
            self.assumed[:, start:end],
            self.digits[start:end],
            self.sign,
        )

    def mirrored(self) -> "Tally":
        """With every score negated, for models whose low scores mean positive."""
        order = self.spread(self.offsets[:-1] + self.offsets[1:] - 1) - np.arange(len(self.scores))
        return replace(self, scores=0 - self.scores[order], counts=self.counts[:, order], sign=-self.sign)

    def decided(self, thresholds: Floats) -> "Tally":
        """With rows flagged by each window's threshold. NaN leaves a window without decisions."""
        cuts = self.sign * thresholds
        distinct, places = np.unique(cuts, return_inverse=True)
        twins = np.array([single_precision(cut) for cut in distinct.tolist()])[places]
        flagged = (self.scores >= self.spread(cuts)) | (self.scores == self.spread(twins))
        sums = run_sums(self.counts * flagged, self.offsets)
        return replace(self, flagged=np.where(np.isnan(cuts), np.nan, sums))

    def assuming_negative(self, windows: Mask) -> "Tally":
        """With the unlabelled rows of the marked windows counted as negatives."""
        counts, flagged = self.counts.astype(np.int64), self.flagged.copy()
        assumed = np.array([self.totals[UNLABELLED], flagged[UNLABELLED]]) * windows
        for array, chosen in (counts, self.spread(windows)), (flagged, windows):
            moved = array[UNLABELLED] * chosen
            array[NEGATIVE] += moved
            array[UNLABELLED] -= moved
        return replace(self, counts=narrowed(counts), flagged=flagged, assumed=assumed)

    def labelled(self) -> "Tally":
        """Without the scores that only unlabelled rows had."""
        if not self.counts[UNLABELLED].any():
            return self
        kept = np.flatnonzero(self.counts[NEGATIVE].astype(bool) | self.counts[POSITIVE].astype(bool))
        offsets = np.searchsorted(kept, self.offsets)
        return replace(self, offsets=offsets, scores=self.scores[kept], counts=self.counts.take(kept, axis=1))

    def coarsened(self, starts: Mask) -> "Tally":
        """With each marked entry taking in the unmarked ones above it. Windows stay apart."""
        marks = np.append(starts, True)
        marks[self.offsets] = True
        if marks.all():
            return self
        edges = np.flatnonzero(marks)
        whole = self.counts.dtype.kind != "f"
        wide = np.min_scalar_type(int(self.totals.max())) if whole else np.float64
        counts = np.zeros((CLASSES, len(edges) - 1), wide)
        for place in np.flatnonzero(self.totals.any(axis=1)):
            np.add.reduceat(self.counts[place], edges[:-1], dtype=wide, out=counts[place])
        offsets = np.searchsorted(edges, self.offsets)
        return replace(self, offsets=offsets, scores=self.scores[edges[:-1]], counts=narrowed(counts))

    def thinned(self, steps: int) -> "Tally":
        """With scores lowered onto a few others, moving under 1/steps of any class past any cut-off."""
        starts = np.zeros(len(self.scores) + 1, bool)
        for counts, totals in zip(self.counts, self.totals, strict=True):
            if totals.any():
                running = np.cumsum(counts, dtype=np.float64)
                shares = totals[:, None] * (np.arange(1, steps + 1) / steps)
                # The entry that completes a step starts a bin, so what lies above it in the bin is less.
                starts[np.searchsorted(running, (np.cumsum(totals) - totals)[:, None] + shares)] = True
        return self.coarsened(starts[:-1])

    def merged(self, into: Ints, size: int) -> "Tally":
        """A tally of `size` windows, where window i of this one is added to window into[i]."""
        if size == len(self) and np.array_equal(into, np.arange(size)):
            return self
        digits = np.full(size, np.inf)
        np.minimum.at(digits, into, self.digits)
        scores = self.scores
        if (coarser := digits[into] < self.digits).any():
            chosen, scores = self.spread(coarser), scores.copy()
            scale = 10 ** self.spread(digits[into])[chosen]
            scores[chosen] = snap(scores[chosen], scale) / scale

        def added(rows: Floats) -> Floats:
            return np.array([np.bincount(into, row, size) for row in rows], np.float64)

        sums = added(self.flagged), added(self.rejected), added(self.assumed), digits
        return _sorted(self.spread(narrowed(into)), size, scores, self.counts, sums, self.sign)


def stack(tallies: Sequence[Tally]) -> Tally:
    """The windows of several tallies as one tally."""
    if len(tallies) == 1:
        return tallies[0]
    sizes = np.concatenate([tally.offsets[1:] - tally.offsets[:-1] for tally in tallies])
    arrays = {
        name: np.concatenate([getattr(tally, name) for tally in tallies], axis=-1)
        for name in ("scores", "counts", *_PER_WINDOW)
    }
    return Tally(offsets_of(sizes), sign=tallies[0].sign, **arrays)


def tally_rows(
    windows: Array,
    size: int,
    scores: Floats,
    outcomes: Array,
    *,
    weights: Array | None = None,
    decisions: Mask | None = None,
    digits: int | None = None,
) -> Tally:
    """Tally rows into `size` windows. Each row has a window, a score, and a class or a rejection."""

    def by_outcome(chosen: Mask) -> Floats:
        cells = outcomes[chosen].astype(np.int64) * size + windows[chosen]
        sums = np.bincount(cells, None if weights is None else weights[chosen], size * (BAD_COPIES + 1))
        return sums.reshape(BAD_COPIES + 1, size).astype(np.float64)

    bad = outcomes >= CLASSES
    sums = (
        np.full((CLASSES, size), np.nan) if decisions is None else by_outcome(decisions)[:CLASSES],
        by_outcome(bad)[CLASSES:],
        np.zeros((2, size)),
        np.full(size, np.inf if digits is None else float(digits)),
    )
    good = ~bad if bad.any() else slice(None)
    counts = (outcomes[good] == np.arange(CLASSES, dtype=outcomes.dtype)[:, None]).view(np.uint8)
    if weights is not None:
        counts = counts * narrowed(weights[good])
    return _sorted(windows[good], size, scores[good], counts, sums, 1)


def _sorted(
    windows: Array, size: int, scores: Floats, counts: Array, sums: tuple[Floats, Floats, Floats, Floats], sign: int
) -> Tally:
    """Put entries in order of window and score, and add up those that share both."""
    grouped = bool((windows[1:] >= windows[:-1]).all())
    order = np.arange(len(scores)) if grouped else stable_order(windows)
    if not grouped:
        windows, scores = windows[order], scores[order]
    offsets = np.append(np.searchsorted(windows, np.arange(size)), len(scores))
    # Sorting window by window stays in the cache, and is several times faster than one lexsort.
    ordered = np.empty(len(scores))
    for start, end in pairwise(offsets.tolist()):
        within = scores[start:end].argsort()
        ordered[start:end] = scores[start:end][within]
        order[start:end] = order[start:end][within]
    ordered += 0.0  # Turns -0.0 into 0.0.
    tally = Tally(offsets, ordered, counts.take(order, axis=1), *sums, sign)
    return tally.coarsened(run_starts(ordered, offsets))
