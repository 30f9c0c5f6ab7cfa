"""How much base windows have of each kind of content that retention can take."""

from collections.abc import Mapping, Sequence

import numpy as np

from rocmon.arrays import Array, Floats, Ints, Mask, Names, factorize_names
from rocmon.keys import WHOLE, uncrossed
from rocmon.labels import NEGATIVE, POSITIVE, UNLABELLED
from rocmon.metrics.grouped import GroupedTally
from rocmon.metrics.tally import CLASSES, Tally
from rocmon.sources.parsing.columns import NONE

# The kinds are the rows of each class, then these, and then the values of each segment. The store has their order.
ROWS, LABELS, SCORES, VALUES = range(CLASSES, CLASSES + 4)
_LAST_BIT = 62


def contents(tallies: Mapping[str, GroupedTally], segments: Mapping[str, Sequence[str]], size: int) -> Floats:
    """Kind by group."""

    def rows(grouped: GroupedTally) -> Array:
        return np.asarray(grouped.tally.totals.sum(axis=0) + grouped.tally.rejected.sum(axis=0))

    whole, parts = tallies[WHOLE], [(tallies[segment], own) for segment, own in segments.items()]
    totals = whole.tally.totals
    kinds = (*totals, rows(whole), totals[NEGATIVE] + totals[POSITIVE], totals.sum(axis=0))
    values = [
        np.bincount(each.groups, rows(each) * (empty_columns(each.values, own) == 0), size) for each, own in parts
    ]
    return np.array([*(np.bincount(whole.groups, each, size) for each in kinds), *values], float)


def empty_columns(values: Names, columns: Sequence[str]) -> Ints:
    """For each value of a segment, how many of the segment's columns have none."""
    if len(columns) < 2:
        return np.asarray(values == NONE, np.int64)
    names, places = factorize_names(values)
    return np.array([uncrossed(name).count(NONE) for name in names], np.int64)[places]


def counted(whole: Tally) -> dict[str, Array]:
    """The columns of base windows that follow from their tallies."""
    totals, sizes = whole.totals.astype(np.int64), np.diff(whole.offsets)
    return {
        "n": totals.sum(axis=0) + whole.rejected.sum(axis=0).astype(np.int64),
        "labels": totals[NEGATIVE] + totals[POSITIVE],
        "positives": totals[POSITIVE],
        "unlabelled": totals[UNLABELLED],
        "entries": sizes,
        "probabilities": whole.are_probabilities(),
    }


def as_bits(flags: Mask) -> Ints:
    """Kind by window, as one number for each window. Kinds past the last bit share it."""
    return np.asarray(np.bitwise_or.reduce(flags * _bits(len(flags)), axis=0))


def from_bits(numbers: Ints, kinds: int) -> Mask:
    return numbers & _bits(kinds) > 0


def _bits(kinds: int) -> Ints:
    return 1 << np.minimum(np.arange(kinds), _LAST_BIT)[:, None]
