"""Windows of any grain, as runs of consecutive base windows."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rocmon.arrays import (
    Array,
    Columns,
    Floats,
    Ints,
    Mask,
    Names,
    factorize,
    map_distinct,
    offsets_of,
    ranges,
    run_edges,
)
from rocmon.store.tables.base_windows import BaseWindows
from rocmon.store.tables.windows import WindowKey
from rocmon.windows import HOUR, Calendar, Grain


@dataclass(frozen=True, eq=False)
class Runs(Columns):
    """Run i has the base windows from firsts[i] up to ends[i]."""

    firsts: Ints
    ends: Ints

    def sums(self, values: Array) -> Array:
        """Of one whole number for each base window."""
        running = offsets_of(values)
        return np.asarray(running[self.ends] - running[self.firsts])

    def common(self, values: Floats) -> Floats:
        """The value that all base windows of a run have, or NaN."""
        changes = offsets_of(values[1:] != values[:-1])
        return np.where(changes[self.ends - 1] == changes[self.firsts], values[self.firsts], np.nan)

    def compacted(self, base: BaseWindows) -> tuple[Self, BaseWindows]:
        """The same runs over just the base windows that they have."""
        used = factorize(ranges(self.firsts, self.ends))[0]
        return replace(self, firsts=used.searchsorted(self.firsts), ends=used.searchsorted(self.ends)), base[used]


@dataclass(frozen=True, eq=False)
class WindowRuns(Runs):
    """Runs that are each one model's window."""

    model: Names
    grain: Names
    window_start: Ints
    window_end: Ints
    day: Ints
    """The first."""

    def of_models(self, models: Collection[str]) -> Mask:
        return np.array([model in models for model in self.model.tolist()], bool)

    def key_columns(self, segment: str) -> dict[str, Array]:
        """Of the store's tables of windows."""
        segments = np.array([segment], object).repeat(len(self))
        return {"model": self.model, "segment": segments, "grain": self.grain, "window_start": self.window_start}

    def window_keys(self) -> list[WindowKey]:
        return list(zip(self.model.tolist(), self.grain.tolist(), self.window_start.tolist(), strict=True))


def window_runs(base: BaseWindows, calendar: Calendar, grain: Grain) -> WindowRuns:
    """Those of one grain, in the order of their base windows."""
    if grain == "hour":
        # A day that was held before hours were listed cannot be split into them.
        firsts = np.flatnonzero(base.hourly)
        ends, days, starts = firsts + 1, base.day[firsts], base.start[firsts]
        window_ends = starts + HOUR
    else:
        first_days = map_distinct(lambda day: calendar.window(grain, day).days.start, base.day)
        edges = run_edges(base.model, first_days)
        firsts, ends, days = edges[:-1], edges[1:], first_days[edges[:-1]]
        starts, window_ends = (
            map_distinct(calendar.midnight, days),
            map_distinct(lambda day: calendar.window(grain, day).end, days),
        )
    grains = np.array([grain], object).repeat(len(firsts))
    return WindowRuns(firsts, ends, base.model[firsts], grains, starts, window_ends, days)
