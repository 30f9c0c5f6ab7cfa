"""Thinned tallies of large windows, with thresholds and missing labels already applied, which pool quickly."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched

from sqlalchemy import Integer, LargeBinary

from rocmon.store.table import MOST_IN_LIST, WindowTable, define, required, window_key
from rocmon.store.tables.windows import WindowKey
from rocmon.windows import Grain, Moment


class SketchStore(WindowTable):
    table = define(
        "rocmon_internal_sketches", window_key(), required("members", Integer), required("tally", LargeBinary)
    )

    def members(self, models: Sequence[str], segment: str) -> dict[WindowKey, int]:
        """How many base windows each sketch is made of."""
        query = self._select("model", "grain", "window_start", "members", segment=segment)
        return {row[:3]: row[3] for row in self._rows(query.where(self.c.model.in_(models)))}

    def fetch(self, model: str, segment: str, grain: Grain, starts: Iterable[int]) -> Iterator[tuple[Moment, bytes]]:
        query = self._select("window_start", "tally", model=model, segment=segment, grain=grain)
        for some in batched(starts, MOST_IN_LIST):
            yield from self._rows(query.where(self.c.window_start.in_(some)))
