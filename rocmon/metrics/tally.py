"""The tally: all that rocmon keeps of a window's rows, and all that any metric needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Literal

import numpy as np

from rocmon.arrays import (
    Array,
    Floats,
    Ints,
    Mask,
    narrowed,
    offsets_of,
    order_within_runs,
    reversed_runs,
    run_picker,
    run_starts,
    run_sums,
    stable_order,
)
from rocmon.labels import NEGATIVE, POSITIVE, UNLABELLED
from rocmon.metrics.thresholds import are_probabilities, single_precision, snap

CLASSES = 3
REASONS = {
    "label": "unknown label",
    "score": "missing or non-finite score",
    "prediction": "missing decision",
    "copies": "copies of an id disagree",
}
# A row's outcome is its class or, after those, the reason for its rejection.
BAD_LABEL, BAD_SCORE, BAD_PREDICTION, BAD_COPIES = range(CLASSES, CLASSES + len(REASONS))


@dataclass(frozen=True)
class ArraySpec:
    """How one of a tally's arrays is laid out, and how it merges."""

    per: Literal["entry", "window"]
    """What its last axis runs over."""
    rows: tuple[int, ...]
    empty: float = 0.0
    merge: np.ufunc = np.add


@dataclass(frozen=True, eq=False)
class Tally:
    """The sorted distinct scores of windows, with how many rows of each class had each score.

    One tally holds any number of windows end to end, so that thousands of tiny ones cost no more than one
    large one. Counts may be fractions. Selecting, stacking, merging and storing follow from each array's spec.
    """

    offsets: Ints
    """Window i has the entries from offsets[i] up to offsets[i + 1]."""
    scores: Floats
    counts: Annotated[Array, ArraySpec("entry", (CLASSES,))]
    flagged: Annotated[Floats, ArraySpec("window", (CLASSES,), empty=np.nan)]
    """By class; NaN until there are decisions."""
    rejected: Annotated[Floats, ArraySpec("window", (len(REASONS),))]
    assumed: Annotated[Floats, ArraySpec("window", (2,))]
    """The negatives that had no label: all of them, and the flagged ones."""
    digits: Annotated[Floats, ArraySpec("window", (), empty=np.inf, merge=np.minimum)]
    """The decimals that scores were binned to; infinite where they are exact."""
    sign: int = 1
    """-1 once scores were negated, so that a higher one is always the more positive."""

    @classmethod
    def of(cls, offsets: Ints, scores: Floats, sign: int = 1, **arrays: Array) -> Tally:
        """Arrays that are not given are empty."""
        sizes = {"entry": len(scores), "window": len(offsets) - 1}
        for name, spec in ARRAYS.items():
            if name not in arrays:
                arrays[name] = np.full((*spec.rows, sizes[spec.per]), spec.empty)
        return cls(offsets, scores, sign=sign, **arrays)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def arrays(self, per: str) -> dict[str, Array]:
        return {name: getattr(self, name) for name, spec in ARRAYS.items() if spec.per == per}

    @cached_property
    def totals(self) -> Floats:
        """Class by window."""
        return run_sums(self.counts, self.offsets)

    def are_probabilities(self) -> Mask:
        """By window, whether all its scores lie from 0 to 1."""
        found, filled = np.ones(len(self), bool), np.diff(self.offsets) > 0
        ends = [self.offsets[:-1][filled], self.offsets[1:][filled] - 1]
        found[filled] = are_probabilities(self.sign * self.scores[ends]).all(axis=0)
        return found

    def spread(self, values: Array) -> Array:
        """One value for each window, repeated for each of its entries."""
        return np.repeat(values, np.diff(self.offsets), axis=-1)

    def below(self, counts: Array) -> Floats:
        """For each entry, the sum of `counts` over the lower scores of its window."""
        running = _running_sums(counts)
        below: Floats = np.subtract(running[:-1], self.spread(running[self.offsets[:-1]]), dtype=np.float64)
        return below

    def take(self, windows: Ints) -> Tally:
        """Some windows, in any order and any number of times."""
        starts, ends = self.offsets[windows], self.offsets[windows + 1]
        return self._changed(offsets_of(ends - starts), run_picker(starts, ends), lambda array: array[..., windows])

    def mirrored(self) -> Tally:
        """With every score negated, for models whose low scores mean positive."""
        turned = self._entries(self.offsets, reversed_runs(self.offsets))
        return replace(turned, scores=0 - turned.scores, sign=-self.sign)

    def decided(self, thresholds: Floats) -> Tally:
        """With rows flagged by each window's threshold. NaN leaves a window without decisions."""
        cuts = self.sign * thresholds
        distinct, places = np.unique(cuts, return_inverse=True)
        twins = np.array([single_precision(cut) for cut in distinct.tolist()])[places]
        flagged = (self.scores >= self.spread(cuts)) | (self.scores == self.spread(twins))
        sums = run_sums(self.counts * flagged, self.offsets)
        return replace(self, flagged=np.where(np.isnan(cuts), np.nan, sums))

    def assuming_negative(self, windows: Mask) -> Tally:
        """With the unlabelled rows of the marked windows counted as negatives."""
        counts, flagged = self.counts.astype(np.result_type(self.counts, np.int64)), self.flagged.copy()
        assumed = np.array([self.totals[UNLABELLED], flagged[UNLABELLED]]) * windows
        for array, chosen in (counts, self.spread(windows)), (flagged, windows):
            moved = array[UNLABELLED] * chosen
            array[NEGATIVE] += moved
            array[UNLABELLED] -= moved
        return replace(self, counts=narrowed(counts), flagged=flagged, assumed=assumed)

    def labelled(self) -> Tally:
        """Without the scores that only unlabelled rows had."""
        if not self.counts[UNLABELLED].any():
            return self
        kept = np.flatnonzero(self.counts[NEGATIVE].astype(bool) | self.counts[POSITIVE].astype(bool))
        return self._entries(np.searchsorted(kept, self.offsets), kept)

    def coarsened(self, starts: Mask) -> Tally:
        """With each marked entry taking in the unmarked ones above it. Windows stay apart."""
        marks = np.append(starts, True)
        marks[self.offsets] = True
        if marks.all():
            return self
        edges = np.flatnonzero(marks)

        def added(array: Array) -> Array:
            most = array.max(axis=1)
            wide = np.float64 if array.dtype.kind == "f" else np.min_scalar_type(int(most.max()) * len(self.scores))
            sums = np.zeros((len(array), len(edges) - 1), wide)
            for place in np.flatnonzero(most):
                np.add.reduceat(array[place], edges[:-1], dtype=wide, out=sums[place])
            return narrowed(sums)

        arrays = {name: added(array) for name, array in self.arrays("entry").items()} | self.arrays("window")
        return Tally.of(np.searchsorted(edges, self.offsets), self.scores[edges[:-1]], self.sign, **arrays)

    def thinned(self, steps: int) -> Tally:
        """With scores lowered onto a few others, moving under 1/steps of any class past any cut-off."""
        starts = np.zeros(len(self.scores) + 1, bool)
        for counts, totals in zip(self.counts, self.totals, strict=True):
            if totals.any():
                running = _running_sums(counts)[1:]
                ends = (np.cumsum(totals) - totals)[:, None] + totals[:, None] * (np.arange(1, steps + 1) / steps)
                # The entry that completes a step starts a bin, so what lies above it in the bin is less.
                starts[running.searchsorted(ends if running.dtype.kind == "f" else np.ceil(ends).astype(np.int64))] = (
                    True
                )
        return self.coarsened(starts[:-1])

    def merged(self, into: Ints) -> Tally:
        """With window i added to window into[i]. Every window up to the highest must get at least one."""
        if np.array_equal(into, np.arange(len(self))):
            return self
        order = stable_order(into)
        parts, edges = self.take(order), offsets_of(np.bincount(into))
        sums = {
            name: ARRAYS[name].merge.reduceat(array, edges[:-1], axis=-1)
            for name, array in parts.arrays("window").items()
        }
        scores, digits = parts.scores, sums["digits"][into[order]]
        if (coarser := digits < parts.digits).any():
            chosen, scores = parts.spread(coarser), scores.copy()
            scale = 10 ** parts.spread(digits)[chosen]
            scores[chosen] = snap(scores[chosen], scale) / scale
        return Tally.of(parts.offsets[edges], scores, self.sign, **sums, **parts.arrays("entry")).sorted()

    def sorted(self) -> Tally:
        """With each window's entries put in order of score, and those of one score added up."""
        tally = self._entries(self.offsets, order_within_runs(self.scores, self.offsets))
        np.add(tally.scores, 0.0, out=tally.scores)  # Turns -0.0 into 0.0.
        return tally.coarsened(run_starts(tally.scores, tally.offsets))

    def _entries(self, offsets: Ints, places: Ints) -> Tally:
        return self._changed(offsets, lambda array: array.take(places, axis=-1), lambda array: array)

    def _changed(self, offsets: Ints, entries: Callable[[Array], Array], windows: Callable[[Array], Array]) -> Tally:
        change = {"entry": entries, "window": windows}
        arrays = {name: change[spec.per](getattr(self, name)) for name, spec in ARRAYS.items()}
        return Tally(offsets, entries(self.scores), sign=self.sign, **arrays)


ARRAYS: dict[str, ArraySpec] = {
    name: kind.__metadata__[0] for name, kind in Tally.__annotations__.items() if hasattr(kind, "__metadata__")
}


def _running_sums(counts: Array) -> Array:
    """From zero. Whole counts stay integers, which add up several times faster."""
    running = np.zeros(len(counts) + 1, np.result_type(counts, np.int64))
    running[1:] = counts
    return np.cumsum(running, out=running)


def stack(tallies: Sequence[Tally]) -> Tally:
    """The windows of several tallies as one tally."""
    if len(tallies) < 2:
        return tallies[0] if tallies else Tally.of(np.zeros(1, np.int64), np.empty(0))
    sizes = np.concatenate([tally.offsets[1:] - tally.offsets[:-1] for tally in tallies])
    arrays = {name: np.concatenate([getattr(each, name) for each in tallies], axis=-1) for name in ("scores", *ARRAYS)}
    return Tally(offsets_of(sizes), sign=tallies[0].sign, **arrays)


def row_outcomes(classes: Array, scores: Floats, decisions: Array | None = None) -> Array:
    """Each row's class, or why it is rejected. A bad score comes before a missing decision, and that before a label."""
    outcomes = classes if decisions is None else np.where(decisions == UNLABELLED, np.uint8(BAD_PREDICTION), classes)
    finite = np.isfinite(scores)
    return outcomes if finite.all() else np.where(finite, outcomes, np.uint8(BAD_SCORE))


def tally_rows(
    windows: Array,
    size: int,
    scores: Floats,
    outcomes: Array,
    *,
    repeats: Array | None = None,
    decisions: Mask | None = None,
    digits: int | None = None,
) -> Tally:
    """Tally rows into `size` windows. Each row has a window, a score and an outcome, and may stand for several."""

    def by_outcome(chosen: Mask) -> Floats:
        cells = outcomes[chosen].astype(np.int64) * size + windows[chosen]
        sums = np.bincount(cells, None if repeats is None else repeats[chosen], size * (BAD_COPIES + 1))
        return sums.reshape(BAD_COPIES + 1, size).astype(np.float64)

    bad = outcomes >= CLASSES
    sums = {"rejected": by_outcome(bad)[CLASSES:]}
    if decisions is not None:
        sums["flagged"] = by_outcome(decisions)[:CLASSES]
    if digits is not None:
        sums["digits"] = np.full(size, float(digits))
    if bad.any():
        windows = np.where(bad, np.int64(size), windows)
    offsets = offsets_of(np.bincount(windows, minlength=size)[:size])
    good = stable_order(windows)[: offsets[-1]]
    counts = (outcomes.take(good) == np.arange(CLASSES, dtype=outcomes.dtype)[:, None]).view(np.uint8)
    if repeats is not None:
        counts = counts * narrowed(repeats[good])
    return Tally.of(offsets, np.asarray(scores, np.float64).take(good), 1, counts=counts, **sums).sorted()
