"""The tallies of base windows. A large one has a pack to itself, and small ones share a pack.

A pack has one row for the whole models and one for each segment. Its groups are the base windows' places.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import batched, pairwise
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy import BigInteger, Integer, LargeBinary

from rocmon.arrays import Ints, map_distinct, run_edges
from rocmon.keys import WHOLE
from rocmon.metrics.grouped import GroupedTally
from rocmon.store.codec import decode, encode
from rocmon.store.table import MOST_IN_LIST, MonitorTable, Query, define, keys, required
from rocmon.store.tables.base_windows import BaseWindows

# A pack of this many entries takes about as long to decode as to fetch.
_PACK_ENTRIES = 4000
_PLACES = 1 << 32
_ENTRIES_OF_A_WINDOW = 10


@dataclass(frozen=True)
class EncodedTallies:
    """One segment's tallies of some base windows, to be decoded on any thread."""

    windows: BaseWindows
    packs: Mapping[int, bytes]
    """One from before the segment was added is missing."""

    def decoded(self) -> GroupedTally:
        """Grouped by the place of each base window among `windows`."""
        # Packs are numbered as they are first needed, which leaves large windows in order.
        numbers = {pack: number for number, pack in enumerate(dict.fromkeys(self.windows.pack.tolist()))}
        parts = ((decode(self.packs[pack]), number) for pack, number in numbers.items() if pack in self.packs)
        found = GroupedTally.concatenate(
            [replace(part, groups=part.groups + number * _PLACES) for part, number in parts]
        )
        wanted = map_distinct(numbers.__getitem__, self.windows.pack) * _PLACES + self.windows.place
        return found.picked(wanted)


class TallyStore(MonitorTable):
    table = define(
        "rocmon_internal_tallies",
        keys("monitor"),
        keys("pack", BigInteger),
        keys("segment"),
        required("base_windows", Integer),
        required("tally", LargeBinary),
    )

    def fetch(self, windows: BaseWindows, segment: str) -> EncodedTallies:
        rows = self._of_packs(self._select("pack", "tally", segment=segment), np.unique(windows.pack).tolist())
        return EncodedTallies(windows, dict(rows))

    def read(self, windows: BaseWindows, segment: str) -> GroupedTally:
        return self.fetch(windows, segment).decoded()

    def read_all(self, windows: BaseWindows) -> dict[str, GroupedTally]:
        """By segment, whatever settings they were read under."""
        packs = np.unique(windows.pack).tolist()
        segments = {WHOLE, *(segment for (segment,) in self._of_packs(self._select("segment").distinct(), packs))}
        return {segment: self.read(windows, segment) for segment in sorted(segments)}

    def add(self, tallies: Mapping[str, GroupedTally], groups: Ints) -> tuple[Ints, Ints]:
        """Store some groups of each segment's tally. Returns their packs and their places."""
        tallies = {segment: each.picked(groups) for segment, each in tallies.items()}
        weights = np.zeros(len(groups))
        for each in tallies.values():
            entries = np.diff(each.tally.offsets) + _ENTRIES_OF_A_WINDOW
            weights = np.maximum(weights, np.bincount(each.groups, entries, len(groups)))
        edges = run_edges(weights.cumsum() // _PACK_ENTRIES, weights >= _PACK_ENTRIES)
        sizes, last = np.diff(edges), self._rows(self._select(sa.func.max(self.c.pack)))[0][0]
        packs, places = np.arange(len(sizes)) + (last or 0) + 1, np.arange(len(groups)) - edges[:-1].repeat(sizes)
        for segment, each in tallies.items():
            placed, bounds = replace(each, groups=places[each.groups]), each.groups.searchsorted(edges).tolist()
            blobs = [encode(placed.take(np.arange(start, end))) for start, end in pairwise(bounds)]
            self.insert({"segment": segment, "pack": packs, "base_windows": sizes, "tally": blobs})
        return packs.repeat(sizes), places

    def remove(self, windows: BaseWindows) -> None:
        """The other base windows of their packs keep their places."""
        gone = Counter(windows.pack.tolist())
        sizes = dict(self._of_packs(self._select("pack", "base_windows", segment=WHOLE), list(gone)))
        shared = [pack for pack in gone if gone[pack] < sizes[pack]]
        rows = []
        for pack, segment, data in self._of_packs(self._select("pack", "segment", "tally"), shared):
            found = decode(data)
            kept = found.take(np.flatnonzero(~np.isin(found.groups, windows.place[windows.pack == pack])))
            rows.append(
                {"pack": pack, "segment": segment, "base_windows": sizes[pack] - gone[pack], "tally": encode(kept)}
            )
        self.delete_by(pack=gone)
        self._add(rows)

    def _of_packs(self, query: Query, packs: Sequence[int]) -> Iterator[Any]:
        for some in batched(packs, MOST_IN_LIST):
            yield from self._rows(query.where(self.c.pack.in_(some)))
