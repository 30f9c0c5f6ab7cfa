"""The stored tallies of base windows, added up by run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from rocmon.arrays import Ints, Mask, ranges, runs_by_name
from rocmon.metrics.grouped import GroupedTally
from rocmon.policy import WindowPolicy
from rocmon.pooling.runs import Runs, window_runs
from rocmon.store import MonitorStore
from rocmon.store.codec import decode
from rocmon.store.tables.base_windows import BaseWindows
from rocmon.store.tables.tallies import EncodedTallies
from rocmon.windows import GRAINS, Calendar


@dataclass(frozen=True)
class StoredTallies:
    """All that it takes to pool some base windows for one segment, on any thread and without the store."""

    policy: WindowPolicy
    base: BaseWindows
    exact: Ints
    """The places of the base windows that `tallies` has."""
    tallies: EncodedTallies
    sketches: Mapping[int, bytes]
    """Each stands for several base windows, and is listed under the place of the first."""

    @classmethod
    def fetch(
        cls, store: MonitorStore, policy: WindowPolicy, base: BaseWindows, segment: str, approximate: Runs | None = None
    ) -> StoredTallies:
        """Within the `approximate` runs, which must not overlap, large windows come from their sketches.

        Counts and the confusion matrix then stay exact. The AUC, and sensitivity and specificity at any other
        cut-off, are within 0.001.
        """
        is_exact = np.ones(len(base), bool)
        sketches = (
            dict(_sketches(store, policy.settings.calendar, base, segment, approximate, is_exact))
            if approximate
            else {}
        )
        return cls(policy, base, np.flatnonzero(is_exact), store.tallies.fetch(base[is_exact], segment), sketches)

    def by_base_window(self) -> GroupedTally:
        """With the policy applied."""
        policy, base, found, parts = self.policy, self.base, self.tallies.decoded(), []
        if found or not self.sketches:
            places = self.exact[found.groups]
            thresholds, ends = policy.thresholds(base.model, base.day), base.ends(policy.settings.calendar)
            parts.append(
                GroupedTally(policy.applied(found.tally, thresholds[places], ends[places]), places, found.values)
            )
        for place, data in sorted(self.sketches.items()):
            sketch = decode(data)
            parts.append(replace(sketch, groups=np.full(len(sketch), place)))
        return GroupedTally.concatenate(parts)

    def added(self, runs: Runs) -> GroupedTally:
        """Grouped by the place of each run."""
        return self.by_base_window().added(runs.firsts, runs.ends)


def _sketches(
    store: MonitorStore, calendar: Calendar, base: BaseWindows, segment: str, runs: Runs, left: Mask
) -> Iterator[tuple[int, bytes]]:
    """Those of the largest windows that lie whole within a run. Their base windows are struck from `left`."""
    members = store.sketches.members(list(runs_by_name(base.model)), segment)
    for grain in reversed(GRAINS) if members else ():
        windows = window_runs(base, calendar, grain)
        around = runs.firsts.searchsorted(windows.firsts, "right") - 1
        is_whole = np.array([members.get(key) for key in windows.window_keys()]) == windows.ends - windows.firsts
        windows = windows[is_whole & left[windows.firsts] & (around >= 0) & (windows.ends <= runs.ends[around])]
        left[ranges(windows.firsts, windows.ends)] = False
        for model, own in runs_by_name(windows.model).items():
            places = dict(zip(windows.window_start[own].tolist(), windows.firsts[own].tolist(), strict=True))
            yield from ((places[start], data) for start, data in store.sketches.fetch(model, segment, grain, places))
