"""Which windows of segment values may be published under `min_cell`."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from itertools import chain

import numpy as np

from rocmon.arrays import Array, Floats, Names, batches_of, ranges, runs_by_name
from rocmon.config import Settings
from rocmon.metrics.disclosure import Cut, shown_values
from rocmon.pipeline.staleness import StaleWindows
from rocmon.policy import WindowPolicy
from rocmon.pooling.runs import window_runs
from rocmon.pooling.stored import StoredTallies
from rocmon.store import MonitorStore
from rocmon.store.tables.base_windows import BaseWindows
from rocmon.store.tables.stale import Stale
from rocmon.windows import Span, joined

_SCORES_AT_ONCE = 1_000_000

Shown = set[tuple[str, str, str, int, str]]
"""The model, segment, grain, start and segment value of each."""


def decided_with(settings: Settings, mark: Stale) -> Stale:
    """All windows within one of the coarsest grain are decided together."""
    return replace(mark, days=settings.whole_windows(mark.days), grain=None)


def mark_other_models(store: MonitorStore, settings: Settings) -> None:
    """The rows of one model have a say in which groups the others hide."""
    marks = store.stale.marks("publish")
    spans = joined(settings.whole_windows(each.days) for each in chain(*marks.values()))
    with store.transaction():
        for days in spans:
            store.stale.mark("publish", (Stale(model, days) for model in set(store.base_windows.within(days).model)))


class Disclosure:
    """All of a monitor's models take their cover in one order, by the rows of all in the coarsest window.

    Two that scored nearly the same rows could otherwise hide different groups, and each show the other's.
    """

    def __init__(self, store: MonitorStore, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._rows_by_value = cache(self._count_rows)

    def shown_windows(self, policy: WindowPolicy, stale: StaleWindows) -> Shown:
        found: Shown = set()
        for model, own in runs_by_name(stale.base.model).items():
            days = self._settings.whole_windows(Span.around(stale.base.day[own]))
            base = self._store.base_windows.load(days, [model])
            for segment in self._settings.segment_columns:
                found |= _of_segment(policy, base, segment, *self._counts(policy, base, segment))
        return found

    def _counts(self, policy: WindowPolicy, base: BaseWindows, segment: str) -> tuple[Names, Floats]:
        """The segment's values in any model, and what `shown_values` takes by value and base window."""
        calendar, grain = self._settings.calendar, self._settings.grains[-1]
        totals = [self._rows_by_value(segment, calendar.window(grain, day).days) for day in base.day.tolist()]
        values = np.array(sorted(set(chain(*totals))), object)
        counts = np.zeros((4, len(values), len(base)))
        counts[3] = [[each[value] for each in totals] for value in values] or 0
        for some in batches_of(base.entries, _SCORES_AT_ONCE):
            found = StoredTallies.fetch(self._store, policy, base[some], segment).by_base_window()
            counts[:3, values.searchsorted(found.values), found.groups + some.start] = found.sizes()
        return values, counts

    def _count_rows(self, segment: str, days: Span) -> Counter[str]:
        base, rows = self._store.base_windows.within(days), Counter[str]()
        for some in batches_of(base.entries, _SCORES_AT_ONCE):
            found = self._store.tallies.read(base[some], segment)
            for value, n in zip(found.values.tolist(), found.sizes()[0].tolist(), strict=True):
                rows[value] += int(n)
        return rows


def only_shown(windows: Mapping[str, Array], shown: Shown) -> Mapping[str, Array]:
    keys = zip(
        *(windows[name].tolist() for name in ("model", "segment", "grain", "window_start", "segment_value")),
        strict=True,
    )
    kept = np.array([not key[1] or key in shown for key in keys], bool)
    return {name: column[kept] for name, column in windows.items()}


def _of_segment(policy: WindowPolicy, base: BaseWindows, segment: str, values: Names, counts: Floats) -> Shown:
    settings = policy.settings
    if not len(values):
        return set()
    grains = [window_runs(base, settings.calendar, grain) for grain in reversed(settings.grains)]
    sums, cuts = (base.labels, base.unlabelled, policy.lacking(base.model, base)), []
    for runs in grains:
        # A day that was held before hours were listed has no hour, and so is a part that is never published.
        cut, places = Cut(base.start.copy(), np.zeros(len(base), bool)), ranges(runs.firsts, runs.ends)
        cut.window_start[places] = runs.window_start.repeat(runs.ends - runs.firsts)
        is_final = policy.statuses(runs.window_end, *map(runs.sums, sums)) == "final"
        cut.is_final[places] = is_final.repeat(runs.ends - runs.firsts)
        cuts.append(cut)
    shown = shown_values(counts, values.tolist(), settings.is_linked(segment), cuts, settings.min_cell or 0)
    return {
        (model, segment, grain, start, value)
        for runs, own in zip(grains, shown, strict=True)
        for (model, grain, start), first, end in zip(runs.window_keys(), runs.firsts, runs.ends, strict=True)
        for value in values[own[:, first:end].all(axis=1)].tolist()
    }
