"""Array types, tables of arrays, and the few operations on runs of an array that numpy lacks."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Names = NDArray[np.object_]

_DENSE_RANGE = 1 << 22
_SHORT_RUN, _LONG_RUN = 200, 10_000


class Columns:
    """A base for dataclasses whose fields are arrays of one length: a table, column by column."""

    __match_args__: ClassVar[tuple[str, ...]]

    def columns(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in self.__match_args__}

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: Array | slice) -> Self:
        return type(self)(*(column[rows] for column in self.columns().values()))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(part.columns().values() for part in parts), strict=True)))


def offsets_of(sizes: Array) -> Ints:
    """Where each of consecutive runs starts, followed by where the last one ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def ranges(starts: Ints, ends: Ints) -> Ints:
    """The integers from each start up to its end, one range after another."""
    offsets = offsets_of(ends - starts)
    return np.asarray(np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(ends - starts))


def reversed_runs(offsets: Ints) -> Ints:
    """The order that turns each run around."""
    return (offsets[:-1] + offsets[1:] - 1).repeat(np.diff(offsets)) - np.arange(offsets[-1])


def run_picker(starts: Ints, ends: Ints) -> Callable[[Array], Array]:
    """A function that takes these ranges from an array's last axis. It slices where they adjoin or are long."""
    if len(starts) and np.array_equal(starts[1:], ends[:-1]):
        return lambda array: array[..., starts[0] : ends[-1]]
    if (ends - starts).sum() > _SHORT_RUN * len(starts):
        slices = list(map(slice, starts.tolist(), ends.tolist(), strict=True))
        return lambda array: np.concatenate([array[..., each] for each in slices], axis=-1)
    places = ranges(starts, ends)
    return lambda array: array.take(places, axis=-1)


def run_edges(*keys: Array) -> Ints:
    """The offsets of the runs of rows that are equal in every key."""
    changes = np.any([key[1:] != key[:-1] for key in keys], axis=0)
    return np.flatnonzero(np.concatenate([[True], changes, [True]])[: len(keys[0]) + 1])


def run_numbers(names: Names) -> Ints:
    """For each row, how many runs of other names come before its own."""
    sizes = np.diff(run_edges(names))
    return np.arange(len(sizes)).repeat(sizes)


def runs_by_name(names: Names) -> dict[str, slice]:
    """Where each name's rows are, given that they lie together."""
    return {names[start]: slice(start, end) for start, end in pairwise(run_edges(names).tolist())}


def batches_of(weights: Array, limit: float) -> list[slice]:
    """Consecutive rows in batches that weigh about the limit, or as much more as their first row does."""
    return [slice(*ends) for ends in pairwise(run_edges(weights.cumsum() // limit).tolist())]


def order_within_runs(values: Floats, offsets: Ints) -> Ints:
    if len(values) < _SHORT_RUN * (len(offsets) - 1):
        order = _sorting_order(values)
        return order[stable_order(np.arange(len(offsets) - 1).repeat(np.diff(offsets))[order])]
    # Sorting run by run stays in the cache, and is several times faster for long runs.
    order = np.empty(len(values), np.int64)
    for start, end in pairwise(offsets.tolist()):
        np.add(_sorting_order(values[start:end]), start, out=order[start:end])
    return order


def _sorting_order(values: Floats) -> Ints:
    """Of finite numbers. Sorting is far faster than argsort, so each carries its place in its lowest bits."""
    low = (1 << len(values).bit_length()) - 1
    order: Ints = values.view(np.int64) & ~low
    order |= np.arange(len(values))
    order.view(np.float64).sort()
    order &= low
    # Numbers that differ only in those bits may still be out of order.
    nearly = values.take(order)
    return order[nearly.argsort(kind="stable")] if (nearly[1:] < nearly[:-1]).any() else order


def run_searchsorted(values: Floats, offsets: Ints, limits: Floats) -> Ints:
    """Run by limit: where the values above the limit begin, in runs that are each sorted. Bisects all at once."""
    low, high, limit = (
        offsets[:-1].repeat(len(limits)),
        offsets[1:].repeat(len(limits)),
        np.tile(limits, len(offsets) - 1),
    )
    left = np.arange(len(low))
    while len(left := left[low[left] < high[left]]):
        middle = (low[left] + high[left]) // 2
        is_within = values[middle] <= limit[left]
        low[left[is_within]], high[left[~is_within]] = middle[is_within] + 1, middle[~is_within]
    return low.reshape(-1, len(limits))


def run_sums(values: Array, offsets: Ints) -> Floats:
    """Sum each run along the last axis. An empty run sums to zero."""
    filled = offsets[1:] > offsets[:-1]
    sums = np.zeros((*values.shape[:-1], len(filled)))
    if len(filled) * _LONG_RUN < values.shape[-1]:
        # reduceat would first copy narrow counts into a wide type.
        for run, (start, end) in enumerate(pairwise(offsets.tolist())):
            sums[..., run] = values[..., start:end].sum(axis=-1)
    elif filled.any():
        wide = np.float64 if values.dtype.kind == "f" else np.int64
        sums[..., filled] = np.add.reduceat(values, offsets[:-1][filled], axis=-1, dtype=wide)
    return sums


def running_rows(values: Floats) -> Floats:
    """`cumsum(axis=0)`, which for a few long rows is several times faster row by row."""
    sums = values.copy()
    for before, row in pairwise(sums):
        row += before
    return sums


def run_starts(values: Array, offsets: Ints) -> Mask:
    """Mark each element that opens a run or differs from the one before it."""
    starts = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:-1])
    starts[offsets] = True
    return starts[:-1]


def narrowed(counts: Array) -> Array:
    """Whole counts in the smallest type that holds them; fractional ones as they are."""
    if counts.dtype.kind == "f":
        return counts
    return counts.astype(np.min_scalar_type(int(counts.max(initial=0))), copy=False)


def stable_order(codes: Array) -> Ints:
    """The order that groups equal codes. numpy sorts narrow integers by radix, in linear time."""
    return np.argsort(narrowed(codes), kind="stable")


def factorize(values: Array) -> tuple[Array, Array]:
    """Sorted distinct integers, and each value's place among them. Skips the sort for a narrow range."""
    low, high = (int(values.min()), int(values.max())) if len(values) else (0, 1)
    if high - low > min(_DENSE_RANGE, 64 * len(values)):
        return np.unique(values, return_inverse=True)
    shifted = np.subtract(values, low, dtype=np.intp)
    present = np.zeros(high - low + 1, bool)
    present[shifted] = True
    return np.flatnonzero(present) + low, (np.cumsum(present, dtype=np.int32) - 1).take(shifted)


def factorize_names(names: Names) -> tuple[Names, Ints]:
    """Sorted distinct names, and each one's place among them."""
    listed = names.tolist()
    places = {name: place for place, name in enumerate(sorted(set(listed)))}
    return np.array(list(places), object), np.fromiter(map(places.__getitem__, listed), np.int64, len(listed))


def map_distinct(function: Callable[[Any], int], values: Array) -> Ints:
    """Apply a slow function of integers once for each distinct value."""
    distinct, places = factorize(values)
    mapped: Ints = np.array([function(value) for value in distinct.tolist()], np.int64)[places]
    return mapped


def ratio(numerator: Array | float, denominator: Array | float) -> Floats:
    """Divide, with NaN where the denominator is zero."""
    quotient: Floats = np.divide(numerator, np.where(np.equal(denominator, 0), np.nan, denominator))
    return quotient
