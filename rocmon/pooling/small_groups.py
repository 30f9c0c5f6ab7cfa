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
from rocmon.windows import Span


def as_published(store: MonitorStore, stored: StoredTallies, segment: str) -> GroupedTally:
    """By base window. A value keeps its name only where one of its published windows lies whole among them.

    So no choice of dates gives anything that the public views would not.
    """
    base, settings, found = stored.base, stored.policy.settings, stored.by_base_window()
    model, days = base.model[0], settings.whole_windows(Span.around(base.day))
    every = store.base_windows.load(days, [model])
    values, starts, ends = store.windows.periods_by_value(model, segment, settings.calendar.period(days))
    own, full = (Runs(each.start.searchsorted(starts), each.start.searchsorted(ends)) for each in (base, every))
    sizes = (own.ends - own.firsts) * (own.ends - own.firsts == full.ends - full.firsts)
    names, codes = factorize_names(np.append(values, found.values))
    is_shown = np.zeros((len(names), len(base)), bool)
    is_shown[codes[: len(values)].repeat(sizes), ranges(own.firsts, own.firsts + sizes)] = True
    return _renamed(found, is_shown[codes[len(values) :], found.groups], settings.min_cell or 0)


def folded(found: GroupedTally, is_linked: bool, min_cell: int) -> GroupedTally:
    """Of one group of windows, such as the dates of a report."""
    once = Cut(np.zeros(1, np.int64), np.ones(1, bool))
    shown = shown_values(found.sizes()[..., None], found.values.tolist(), is_linked, [once], min_cell)
    return _renamed(found, shown.ravel(), min_cell).added(np.array([0]), np.array([1]))


def _renamed(found: GroupedTally, is_shown: Mask, min_cell: int) -> GroupedTally:
    """Rows that are too few even together are left out."""
    found = replace(found, values=np.where(is_shown, found.values, FOLDED))
    return (
        found.take(np.flatnonzero(is_shown)) if is_small(found.sizes()[:, ~is_shown].sum(axis=1), min_cell) else found
    )
