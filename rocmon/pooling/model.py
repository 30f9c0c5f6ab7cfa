"""One model's numbers for any dates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import sqlalchemy as sa

from rocmon import withheld
from rocmon.arrays import Ints
from rocmon.keys import WHOLE, SeriesKey
from rocmon.labelling.selection import Selective, band_counts, selection_in
from rocmon.metrics.catalog import measure
from rocmon.metrics.grouped import GroupedTally
from rocmon.metrics.inputs import MetricInputs
from rocmon.metrics.numbers import Numbers
from rocmon.metrics.sample import Sample, numbers_of
from rocmon.metrics.tally import Tally
from rocmon.policy import ModelTraits, WindowPolicy
from rocmon.pooling.runs import Runs
from rocmon.pooling.small_groups import as_published, folded
from rocmon.pooling.stored import StoredTallies
from rocmon.store import MonitorStore
from rocmon.store.table import WindowRange
from rocmon.store.tables.base_windows import BaseWindows
from rocmon.windows import Calendar, Period, Span

EXACT_UP_TO = 5_000_000
"""The most predictions that are pooled exactly."""


@dataclass(frozen=True)
class Members:
    """The base windows that the numbers for some days are made of."""

    base: BaseWindows
    have_rates: bool = True
    """If none of the days is fit for rates, these are all of them, for their counts."""
    not_final: str | None = None
    """What was done with the days that are not final, in words."""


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
    provisional: bool = False
    """Whether days that are not final are taken in."""

    @classmethod
    def of(cls, connection: sa.Connection, key: SeriesKey, provisional: bool = False) -> ModelTallies | None:
        store = MonitorStore(connection, key.monitor)
        state, traits = store.state.get(), store.models.traits(model=key.model)
        if not (traits and state.settings and state.published_at):
            return None
        return cls(store, WindowPolicy(state.settings, state.published_at, traits), key.model, provisional)

    @property
    def calendar(self) -> Calendar:
        return self.policy.settings.calendar

    @property
    def traits(self) -> ModelTraits:
        return self.policy.traits(self.model)

    def base_windows(self, days: Span) -> BaseWindows:
        return self.store.base_windows.load(days, [self.model])

    def members(self, days: Span) -> Members:
        base, policy = self.base_windows(days), self.policy
        are_final = policy.are_final(base.model, base, ends := base.ends(self.calendar))
        if are_final.all():
            return Members(base)
        chosen = policy.are_mature(ends) if self.provisional else are_final
        others, are_taken = base[~are_final], bool(chosen.all())
        why = withheld.why_provisional(policy.settings, self.traits.arrival) * bool(
            (ends[~are_final] <= policy.now).any()
        )
        words = withheld.not_final(others.day, int(others.n.sum()), why, are_taken=are_taken, are_all=not chosen.any())
        return Members(base[chosen] if chosen.any() else base, bool(chosen.any()), words)

    def samples(
        self, members: Members, segment: str = WHOLE, approximate: bool = False, fold_under: int = 0
    ) -> dict[str, Sample]:
        """By segment value. They are exact unless `approximate` is asked for or the rows are too many.

        Small groups are folded by `min_cell` or, where that is not set, by `fold_under`.
        """
        base, settings = members.base, self.policy.settings
        if not base:
            return {}
        everything, hides = Runs(np.array([0]), np.array([len(base)])), bool(segment and settings.min_cell)
        stored = self._fetch(base, segment, everything, (approximate or is_large(base)) and not hides)
        parts = as_published(self.store, stored, segment) if hides else stored.by_base_window()
        if not parts:
            return {}
        found = parts.added(everything.firsts, everything.ends)
        days = Span.around(base.day[parts.groups] if hides else base.day)
        if segment and settings.min_cell is None and fold_under and found:
            found = folded(found, settings.is_linked(segment), fold_under)
        (threshold,) = everything.common(self.policy.thresholds(base.model, base.day))
        inputs, values = self.inputs(found.tally, members.have_rates), found.values.tolist()
        published, samples = self._published(days, segment, values) if stored.sketches else {}, {}
        for place, (value, numbers) in enumerate(zip(values, numbers_of(inputs, threshold), strict=True)):
            own = inputs if len(found) == 1 else self.inputs(found.tally.take(np.array([place])), members.have_rates)
            is_stored = members.have_rates and value in published and published[value]["n"] == numbers["n"]
            samples[value] = Sample(
                own, published[value] if is_stored else numbers, days, bool(stored.sketches), is_stored
            )
        return samples

    def selective(self, whole: Sample) -> Selective | None:
        """In these rows of the whole model, or in its newest ones."""
        found = self.traits.selective
        if not found and np.all(whole.inputs.mature) and not self.provisional:
            found = selection_in(measure(whole.inputs, ()) | band_counts(whole.inputs))
        return found

    def by_period(self, base: BaseWindows, periods: Sequence[Period], segment: str, approximate: bool) -> GroupedTally:
        """Grouped by the place of each period. Periods are in order and do not overlap."""
        runs, stored = self._in_periods(base, periods, segment, approximate)
        return stored.added(runs)

    def pooled(self, base: BaseWindows, periods: Sequence[Period], key: SeriesKey, approximate: bool) -> Pooled:
        """Each period's share of some base windows, for one series."""
        runs, stored = self._in_periods(base, periods, key.segment, approximate)
        found = stored.by_base_window().only(key.value).added(runs.firsts, runs.ends)
        ends = np.array([each.end for each in periods], np.int64)[found.groups]
        inputs = self.policy.inputs(found.tally, np.full(len(found), self.model, object), ends)
        return Pooled(found.groups, inputs, bool(stored.sketches))

    def inputs(self, tally: Tally, have_rates: bool = True) -> MetricInputs:
        """Of members that were added up."""
        inputs = self.policy.inputs(tally, np.full(len(tally), self.model, object), np.zeros(len(tally), np.int64))
        return replace(inputs, mature=have_rates)

    def _in_periods(
        self, base: BaseWindows, periods: Sequence[Period], segment: str, approximate: bool
    ) -> tuple[Runs, StoredTallies]:
        starts, ends = np.array([(each.start, each.end) for each in periods], np.int64).reshape(-1, 2).T
        runs, base = Runs(base.start.searchsorted(starts), base.start.searchsorted(ends)).compacted(base)
        return runs, self._fetch(base, segment, runs, approximate)

    def _fetch(self, base: BaseWindows, segment: str, runs: Runs, approximate: bool) -> StoredTallies:
        return StoredTallies.fetch(self.store, self.policy, base, segment, runs if approximate else None)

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
