"""A 64-bit checksum of each base window's tallies, for thousands of windows at once."""

import hashlib
from collections.abc import Mapping
from itertools import chain

import numpy as np
import orjson

from rocmon.arrays import Array, Ints, Names, factorize_names, run_edges
from rocmon.metrics.grouped import GroupedTally
from rocmon.pipeline.read.interpret import SeenBaseWindows


def digests(tallies: Mapping[str, GroupedTally], windows: SeenBaseWindows, models: Names) -> Ints:
    """One for each group. It covers the model and the time too, so no two base windows share one."""
    total = _of_names(models[windows.model])
    for moments in windows.start, windows.last, *windows.firsts.T:
        total = _mixed(total + _bits(moments))
    for segment, grouped in tallies.items():
        tally, found = grouped.tally, _of_names(grouped.values, segment)
        # A row of counts that are all zero would add nothing.
        scores, rows = _mixed(tally.scores.view(np.uint64)), chain(*tally.arrays("entry").values())
        sums = [_sums(scores * _bits(row), tally.offsets) if row.any() else np.uint64(0) for row in rows]
        for row in (*sums, *map(_bits, np.vstack(list(tally.arrays("window").values())))):
            found = _mixed(found + row)
        total += _sums(found, run_edges(grouped.groups))
    return total.view(np.int64)


def _of_names(names: Names, within: str = "") -> Array:
    distinct, places = factorize_names(names)
    hashes = (hashlib.blake2b(orjson.dumps([within, name]), digest_size=8).digest() for name in distinct)
    return np.asarray(np.frombuffer(b"".join(hashes), "<u8")[places])


def _bits(values: Array) -> Array:
    return (
        np.nan_to_num(values, nan=-1).view(np.uint64)
        if values.dtype.kind == "f"
        else values.view(f"u{values.itemsize}")
    )


def _sums(values: Array, offsets: Ints) -> Array:
    """Modulo 2 ** 64."""
    sums, filled = np.zeros(len(offsets) - 1, np.uint64), offsets[1:] > offsets[:-1]
    sums[filled] = np.add.reduceat(values, offsets[:-1][filled])
    return sums


def _mixed(bits: Array) -> Array:
    """SplitMix64's step (Steele, Lea and Flood, 2014), after which each bit depends on all."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits
