"""Which windows of segment values may be published under `min_cell`."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain

import numpy as np

from rocmon.arrays import Array, Floats, Names, batches_of, factorize_names, ranges, runs_by_name
from rocmon.config import Settings
from rocmon.metrics.disclosure import Cut, shown_values
from rocmon.pipeline.staleness import StaleWindows
from rocmon.policy import WindowPolicy
from rocmon.pooling.runs import window_runs
from rocmon.pooling.stored import StoredTallies
from rocmon.store import MonitorStore
from rocmon.store.tables.base_windows import BaseWindows
from rocmon.store.tables.stale import Stale
from rocmon.windows import Span

_SCORES_AT_ONCE = 1_000_000

Shown = set[tuple[str, str, str, int, str]]
"""The model, segment, grain, start and segment value of each."""


def decided_with(settings: Settings, mark: Stale) -> Stale:
    """All windows within one of the coarsest grain are decided together."""
    return replace(mark, days=settings.whole_windows(mark.days), grain=None)


def shown_windows(store: MonitorStore, policy: WindowPolicy, stale: StaleWindows) -> Shown:
    found: Shown = set()
    for model, own in runs_by_name(stale.base.model).items():
        base = store.base_windows.load(policy.settings.whole_windows(Span.around(stale.base.day[own])), [model])
        found.update(chain(*(_of_segment(store, policy, base, segment) for segment in policy.settings.segment_columns)))
    return found


def only_shown(windows: Mapping[str, Array], shown: Shown) -> Mapping[str, Array]:
    keys = zip(
        *(windows[name].tolist() for name in ("model", "segment", "grain", "window_start", "segment_value")),
        strict=True,
    )
    kept = np.array([not key[1] or key in shown for key in keys], bool)
    return {name: column[kept] for name, column in windows.items()}


def _of_segment(store: MonitorStore, policy: WindowPolicy, base: BaseWindows, segment: str) -> Shown:
    settings, (values, counts) = policy.settings, _counts(store, policy, base, segment)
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


def _counts(store: MonitorStore, policy: WindowPolicy, base: BaseWindows, segment: str) -> tuple[Names, Floats]:
    """The segment's values, and their sizes by value and base window."""
    parts = []
    for some in batches_of(base.entries, _SCORES_AT_ONCE):
        found = StoredTallies.fetch(store, policy, base[some], segment).by_base_window()
        parts.append((found.values, found.groups + some.start, found.sizes()))
    names, places, sizes = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
    values, codes = factorize_names(names)
    counts = np.zeros((len(sizes), len(values), len(base)))
    counts[:, codes, places] = sizes
    return values, counts
