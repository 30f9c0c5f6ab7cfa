"""Array types, and the few operations on runs of an array that numpy lacks."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

_DENSE_RANGE = 1 << 22
_LONG_RUN = 10_000


def offsets_of(sizes: Array) -> Ints:
    """Where each of consecutive runs starts, followed by where the last one ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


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


def map_distinct(function: Callable[[int], int], values: Array) -> Ints:
    """Apply a slow function of integers once for each distinct value."""
    distinct, places = factorize(values)
    mapped: Ints = np.array([function(value) for value in distinct.tolist()], np.int64)[places]
    return mapped


def ratio(numerator: Array | float, denominator: Array | float) -> Floats:
    """Divide, with NaN where the denominator is zero."""
    quotient: Floats = np.divide(numerator, np.where(np.equal(denominator, 0), np.nan, denominator))
    return quotient
