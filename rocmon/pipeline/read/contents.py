"""How much base windows have of each kind of content that retention can take."""

from collections.abc import Mapping, Sequence

import numpy as np

from rocmon.arrays import Array, Floats, Ints, Mask
from rocmon.keys import WHOLE
from rocmon.labels import NEGATIVE, POSITIVE, UNLABELLED
from rocmon.metrics.grouped import GroupedTally
from rocmon.metrics.tally import CLASSES, Tally
from rocmon.metrics.thresholds import are_probabilities
from rocmon.sources.parsing.columns import NONE

# The kinds are the rows of each class, then these, and then the values of each segment. The store has their order.
ROWS, LABELS, SCORES, VALUES = range(CLASSES, CLASSES + 4)
_LAST_BIT = 62


def contents(tallies: Mapping[str, GroupedTally], segments: Sequence[str], size: int) -> Floats:
    """Kind by group."""

    def rows(grouped: GroupedTally) -> Array:
        return np.asarray(grouped.tally.totals.sum(axis=0) + grouped.tally.rejected.sum(axis=0))

    whole, parts = tallies[WHOLE], [tallies[segment] for segment in segments]
    totals = whole.tally.totals
    kinds = (*totals, rows(whole), totals[NEGATIVE] + totals[POSITIVE], totals.sum(axis=0))
    values = [np.bincount(each.groups, rows(each) * (each.values != NONE), size) for each in parts]
    return np.array([*(np.bincount(whole.groups, each, size) for each in kinds), *values], float)


def counted(whole: Tally) -> dict[str, Array]:
    """The columns of base windows that follow from their tallies."""
    totals, sizes = whole.totals.astype(np.int64), np.diff(whole.offsets)
    ends, probabilities = [whole.offsets[:-1][sizes > 0], whole.offsets[1:][sizes > 0] - 1], np.ones(len(whole), bool)
    probabilities[sizes > 0] = are_probabilities(whole.scores[ends]).all(axis=0)
    return {
        "n": totals.sum(axis=0) + whole.rejected.sum(axis=0).astype(np.int64),
        "labels": totals[NEGATIVE] + totals[POSITIVE],
        "unlabelled": totals[UNLABELLED],
        "entries": sizes,
        "probabilities": probabilities,
    }


def as_bits(flags: Mask) -> Ints:
    """Kind by window, as one number for each window. Kinds past the last bit share it."""
    return np.asarray(np.bitwise_or.reduce(flags * _bits(len(flags)), axis=0))


def from_bits(numbers: Ints, kinds: int) -> Mask:
    return numbers & _bits(kinds) > 0


def _bits(kinds: int) -> Ints:
    return 1 << np.minimum(np.arange(kinds), _LAST_BIT)[:, None]
