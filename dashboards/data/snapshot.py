"""One consistent look at the store."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from functools import cached_property
from statistics import median

import sqlalchemy as sa

from rocmon.dashboards.data.cache import Cache, T
from rocmon.store.browsing import StoredMonitor, newest_windows, stored_monitors
from rocmon.windows import Grain

ENOUGH_POSITIVES = 100
"""With this many, a window's sensitivity is known to within ten points."""
_WINDOWS_TO_TELL = 15
_QUICK_UP_TO = 200_000
"""Distinct scores that can be pooled without a wait."""


@dataclass
class Snapshot:
    connection: sa.Connection
    cache: Cache = field(default_factory=Cache)
    hurried: bool = False
    """Whether a thinned answer will do for now, where the exact one would keep someone waiting."""
    cut_corners: bool = False
    """Whether one was given, so that it is worth asking again without hurry."""

    @cached_property
    def monitors(self) -> dict[str, StoredMonitor]:
        return stored_monitors(self.connection)

    def zone(self, monitor: str) -> tzinfo:
        settings = self.monitors[monitor].settings if monitor in self.monitors else None
        return settings.calendar.zone if settings else UTC

    def key(self, monitor: str, *about: Hashable) -> Hashable:
        """A key of the cache that goes out of use when the monitor publishes."""
        return monitor, self.monitors[monitor].edition, *about

    def cached(self, monitor: str, about: Hashable, compute: Callable[[], T]) -> T:
        return self.cache.get(self.key(monitor, about), compute)

    def hurries(self, key: Hashable, scores: Callable[[], int]) -> bool:
        """Whether to give a thinned answer first, in place of one that is not cached and pools so many scores."""
        hurries = self.hurried and key not in self.cache and scores() > _QUICK_UP_TO
        self.cut_corners |= hurries
        return hurries

    def readable_grains(self, monitor: str, models: Sequence[str], grains: Sequence[Grain]) -> dict[str, Grain]:
        """For each model, the finest grain whose recent windows usually have enough positives, or the coarsest."""
        found: dict[str, Grain] = {}
        for grain in grains[:-1]:
            left = [model for model in models if model not in found]
            newest = newest_windows(self.connection, monitor, left, grain, _WINDOWS_TO_TELL, ["positives"])
            for model, windows in newest.items():
                # Windows that still wait for labels would make any model look small.
                settled = [window for window in windows if window.status == "final"] or windows
                if settled and median(window.numbers["positives"] for window in settled) >= ENOUGH_POSITIVES:
                    found[model] = grain
        return {model: found.get(model, grains[-1]) for model in models}
