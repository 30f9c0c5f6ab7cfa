"""One model's numbers for any dates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from rocmon.arrays import Ints
from rocmon.keys import WHOLE, SeriesKey
from rocmon.metrics.inputs import MetricInputs
from rocmon.metrics.numbers import Numbers
from rocmon.metrics.sample import Sample, numbers_of
from rocmon.metrics.tally import Tally
from rocmon.policy import WindowPolicy
from rocmon.pooling.runs import Runs
from rocmon.pooling.stored import StoredTallies
from rocmon.store import MonitorStore
from rocmon.store.table import WindowRange
from rocmon.store.tables.base_windows import BaseWindows
from rocmon.windows import Calendar, Period, Span

EXACT_UP_TO = 5_000_000
"""The most predictions that are pooled exactly."""


@dataclass(frozen=True)
class Pooled:
    """One series in each of some periods where it has rows."""

    places: Ints
    """Among the periods."""
    inputs: MetricInputs
    approximate: bool


@dataclass(frozen=True)
class ModelTallies:
    """A model's stored tallies, under the policy that they were last published with."""

    store: MonitorStore
    policy: WindowPolicy
    model: str

    @classmethod
    def of(cls, connection: sa.Connection, key: SeriesKey) -> "ModelTallies | None":
        store = MonitorStore(connection, key.monitor)
        state, flags = store.state.get(), store.models.probabilities(model=key.model)
        if not (flags and state.settings and state.published_at):
            return None
        return cls(store, WindowPolicy(state.settings, state.published_at, [key.model] * flags[key.model]), key.model)

    @property
    def calendar(self) -> Calendar:
        return self.policy.settings.calendar

    def base_windows(self, days: Span) -> BaseWindows:
        return self.store.base_windows.load(days, [self.model])

    def members(self, days: Span) -> BaseWindows:
        """What the numbers for some days are made of: the mature base windows or, if none is, all, with no rates."""
        base = self.base_windows(days)
        mature = self.policy.are_mature(base.ends(self.calendar))
        return base[mature] if mature.any() else base

    def samples(self, members: BaseWindows, segment: str = WHOLE, approximate: bool = False) -> dict[str, Sample]:
        """By segment value. They are exact unless `approximate` is asked for or the rows are too many."""
        if not members:
            return {}
        everything = Runs(np.array([0]), np.array([len(members)]))
        stored = self._fetch(members, segment, everything, approximate or is_large(members))
        found, days = stored.added(everything), Span.around(members.day)
        end, (threshold,) = (
            members.ends(self.calendar)[-1],
            everything.common(self.policy.thresholds(members.model, members.day)),
        )
        inputs, values = self._inputs(found.tally, np.full(len(found), end)), found.values.tolist()
        published, samples = self._published(days, segment, values) if stored.sketches else {}, {}
        for place, (value, numbers) in enumerate(zip(values, numbers_of(inputs, threshold), strict=True)):
            own = inputs if len(found) == 1 else self._inputs(found.tally.take(np.array([place])), np.array([end]))
            is_stored = value in published and published[value]["n"] == numbers["n"]
            samples[value] = Sample(
                own, published[value] if is_stored else numbers, days, bool(stored.sketches), is_stored
            )
        return samples

    def pooled(self, base: BaseWindows, periods: Sequence[Period], key: SeriesKey, approximate: bool) -> Pooled:
        """Each period's share of some base windows. Periods are in order and do not overlap."""
        starts, ends = np.array([(each.start, each.end) for each in periods], np.int64).reshape(-1, 2).T
        runs, base = Runs(base.start.searchsorted(starts), base.start.searchsorted(ends)).compacted(base)
        stored = self._fetch(base, key.segment, runs, approximate)
        found = stored.by_base_window().only(key.value).added(runs.firsts, runs.ends)
        return Pooled(found.groups, self._inputs(found.tally, ends[found.groups]), bool(stored.sketches))

    def _fetch(self, base: BaseWindows, segment: str, runs: Runs, approximate: bool) -> StoredTallies:
        return StoredTallies.fetch(self.store, self.policy, base, segment, runs if approximate else None)

    def _inputs(self, tally: Tally, ends: Ints) -> MetricInputs:
        return self.policy.inputs(tally, np.full(len(tally), self.model, object), ends)

    def _published(self, days: Span, segment: str, values: Sequence[str]) -> dict[str, Numbers]:
        """By segment value, the numbers of the smallest published window that holds all the days and is mature."""
        for grain in self.policy.settings.grains:
            window = self.calendar.window(grain, days.start)
            if grain != "hour" and window.days.end >= days.end and self.policy.are_mature(np.array(window.end)):
                found = self.store.windows.by_value(WindowRange([self.model], grain, window), segment, values)
                return {value: stored.numbers for (value, _), stored in found.items()}
        return {}


def is_large(base: BaseWindows) -> bool:
    return bool(base.n.sum() > EXACT_UP_TO)
