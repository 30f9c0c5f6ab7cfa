"""Folding the small groups of a segment into one."""

from dataclasses import replace

import numpy as np

from rocmon.arrays import Mask, factorize_names, ranges
from rocmon.keys import FOLDED
from rocmon.metrics.disclosure import Cut, is_small, shown_values
from rocmon.metrics.grouped import GroupedTally
from rocmon.pooling.runs import Runs
from rocmon.pooling.stored import StoredTallies
from rocmon.store import MonitorStore
from rocmon.windows import GRAINS, Span


def as_published(store: MonitorStore, stored: StoredTallies, segment: str) -> GroupedTally:
    """By base window, with nothing that the public views would not give.

    A value keeps its name if its published windows cover the core of the days. All are then counted on the same days:
    those that are covered for each of them. Counting a value only where it was large enough would bias it.
    """
    base, settings, found = stored.base, stored.policy.settings, stored.by_base_window()
    model, days = base.model[0], settings.whole_windows(Span.around(base.day))
    every = store.base_windows.load(days, [model])
    values, grains, starts, ends = store.windows.periods_by_value(model, segment, settings.calendar.period(days))
    own, full = (Runs(each.start.searchsorted(starts), each.start.searchsorted(ends)) for each in (base, every))
    is_whole = own.ends - own.firsts == full.ends - full.firsts
    if not is_whole.any():
        return found.take(np.empty(0, np.int64))
    values, grains, own = values[is_whole], grains[is_whole], own[is_whole]
    names, codes = factorize_names(np.append(values, found.values))
    published, present = np.split(codes, [len(values)])
    is_hidden = np.zeros((len(names), len(base)), bool)
    is_hidden[present, found.groups] = True
    is_hidden[published.repeat(own.ends - own.firsts), ranges(own.firsts, own.ends)] = False

    coarsest = own[grains == max(set(grains), key=GRAINS.index)]
    # The model's first month, or its last, may be a stub in which even large groups are small.
    core = coarsest[2 * (rows := coarsest.sums(base.n)) >= np.median(rows)]
    is_named = ~is_hidden[:, ranges(core.firsts, core.ends)].any(axis=1) & np.isin(np.arange(len(names)), published)
    kept = np.flatnonzero(is_hidden[is_named].sum(axis=0)[found.groups] == 0)
    return _renamed(found.take(kept), is_named[present[kept]], settings.min_cell or 0)


def folded(found: GroupedTally, is_linked: bool, min_cell: int) -> GroupedTally:
    """Of one group of windows, such as the dates of a report."""
    once = Cut(np.zeros(1, np.int64), np.ones(1, bool))
    shown = shown_values(found.sizes()[[0, 1, 2, 0], :, None], found.values.tolist(), is_linked, [once], min_cell)
    return _renamed(found, shown.ravel(), min_cell).added(np.array([0]), np.array([1]))


def _renamed(found: GroupedTally, is_shown: Mask, min_cell: int) -> GroupedTally:
    """Rows that are too few even together are left out."""
    found = replace(found, values=np.where(is_shown, found.values, FOLDED))
    return (
        found.take(np.flatnonzero(is_shown)) if is_small(found.sizes()[:, ~is_shown].sum(axis=1), min_cell) else found
    )
