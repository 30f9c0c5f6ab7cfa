"""Windows counted on a grid of scores that their model's baseline gives, to be set against it bin by bin."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import NormalDist

import numpy as np

from rocmon.arrays import Floats, Ints, Mask, run_edges, running_rows
from rocmon.labels import NEGATIVE, POSITIVE, UNLABELLED
from rocmon.metrics.inputs import Confusion
from rocmon.metrics.tally import CLASSES, Tally

_FLAGGED = 1
# Quantiles that are evenly spaced on the normal scale get finer toward the ends, where rare classes are.
_LEVELS = [NormalDist().cdf(step / 10) for step in range(-45, 46)]
_ROWS_IN_BIN = 20


def bin_edges(tally: Tally, use_labels: Mask | bool = True) -> list[Floats]:
    """For each window, the scores at which it is best cut into bins, none of which has only a few labels."""
    labelled = tally.counts[NEGATIVE].astype(np.float64) + tally.counts[POSITIVE]
    has_labels = (tally.totals[NEGATIVE] + tally.totals[POSITIVE] > 0) & use_labels
    below = np.append(0, np.where(tally.spread(has_labels), labelled, labelled + tally.counts[UNLABELLED]).cumsum())
    before, after = below[tally.offsets[:-1]], below[tally.offsets[1:]]
    last, cuts = before, []
    for level in _LEVELS:
        places = below.searchsorted(before + np.ceil(level * (after - before)))
        fits = (last + _ROWS_IN_BIN <= below[places]) & (below[places] <= after - _ROWS_IN_BIN)
        last = np.where(fits, below[places], last)
        cuts.append(np.where(fits, places, -1))
    return [tally.scores[places[places >= 0]] for places in np.transpose(cuts)]


@dataclass(frozen=True, eq=False)
class Binned:
    rows: Floats
    """Class by decision (unflagged, flagged) by bin by window. Models with fewer bins leave the last ones empty."""
    decided: Mask
    """By window, whether it has decisions. Without them, all rows count as unflagged."""

    @classmethod
    def of(cls, tally: Tally, edges: Sequence[Floats], models: Ints) -> Binned:
        """Window i is cut at edges[models[i]]. A tally knows only how many rows were flagged: here, the highest."""
        bins, size = max(map(len, edges)) + 1, len(tally)
        cells = np.empty(len(tally.scores), np.int64)
        for first, end in pairwise(run_edges(models).tolist()):
            entries = slice(*tally.offsets[[first, end]])
            cells[entries] = edges[models[first]].searchsorted(tally.scores[entries], "right")
        cells = cells * size + tally.spread(np.arange(size))
        rows = np.zeros((CLASSES, 2, bins, size))
        for place in np.flatnonzero(tally.totals.any(axis=1)):
            counts = np.asarray(np.bincount(cells, tally.counts[place], bins * size), np.float64).reshape(bins, size)
            unflagged = tally.totals[place] - np.nan_to_num(tally.flagged[place])
            np.clip(running_rows(counts) - unflagged, 0, counts, out=rows[place, _FLAGGED])
            np.subtract(counts, rows[place, _FLAGGED], out=rows[place, 1 - _FLAGGED])
        return cls(rows, ~np.isnan(tally.flagged[POSITIVE]))

    @classmethod
    def concatenate(cls, parts: Sequence[Binned]) -> Binned:
        rows = parts[0].rows if len(parts) == 1 else np.concatenate([part.rows for part in parts], axis=-1)
        return cls(rows, np.concatenate([part.decided for part in parts]))

    def added(self, firsts: Ints, ends: Ints) -> Binned:
        """One window for each range of these windows. Ranges may overlap."""
        rows, decided = self.rows.take(firsts, axis=-1), self.decided[firsts]
        for place in np.flatnonzero(ends - firsts > 1).tolist():
            members = slice(firsts[place], ends[place])
            rows[..., place], decided[place] = self.rows[..., members].sum(axis=-1), self.decided[members].all()
        return Binned(rows, decided)

    def without_labels(self, windows: Mask | bool = True) -> Binned:
        """As if the labels of the marked windows had not arrived."""
        if not np.any(windows):
            return self
        rows = np.zeros(self.rows.shape) if np.all(windows) else self.rows * np.logical_not(windows)
        rows[UNLABELLED] += self.rows.sum(axis=0) * windows
        return Binned(rows, self.decided)

    def labelled(self) -> Binned:
        rows = self.rows.copy()
        rows[UNLABELLED] = 0
        return Binned(rows, self.decided)

    def by_decision(self) -> Binned:
        """With two bins in place of those of the scores: the unflagged rows and the flagged."""
        return Binned(self.totals[:, :, None] * np.eye(2)[..., None], self.decided)

    @cached_property
    def totals(self) -> Floats:
        """Class by decision by window."""
        return np.asarray(self.rows.sum(axis=2))

    @cached_property
    def counts(self) -> Floats:
        """Class by bin by window."""
        return np.asarray(self.rows.sum(axis=1))

    def matrix(self, expected: Floats | None = None) -> Confusion:
        """Of the labelled rows, or of all given the positives `expected` among the unlabelled: decision by window."""
        negatives, positives, unlabelled = np.where(self.decided, self.totals, np.nan)
        if expected is not None:
            negatives, positives = negatives + np.maximum(unlabelled - expected, 0), positives + expected
        return Confusion(tp=positives[1], fp=negatives[1], fn=positives[0], tn=negatives[0])
