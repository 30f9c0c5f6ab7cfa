"""One consistent look at the store, and the cache of what was costly to work out from it."""

import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from functools import cached_property
from statistics import median
from typing import Any

import cachetools
import sqlalchemy as sa

from rocmon.keys import SeriesKey
from rocmon.metrics.sample import Sample
from rocmon.store.tables.models import ModelStore
from rocmon.store.tables.monitors import MonitorState, MonitorStates
from rocmon.store.tables.windows import PublishedWindows
from rocmon.windows import Grain

ENOUGH_POSITIVES = 100
"""With this many, a window's sensitivity is known to within ten points."""
_WINDOWS_TO_TELL = 15
_QUICK_UP_TO = 200_000
"""Distinct scores that can be pooled without a wait."""
_CACHE_BYTES, _CACHE_RESULTS, _BYTES_A_SCORE = 200_000_000, 48, 20
_CACHE_LOCK = threading.Lock()

Cache = cachetools.LRUCache[Hashable, tuple[Any, int]]


def new_cache() -> Cache:
    return cachetools.LRUCache(_CACHE_BYTES, getsizeof=lambda each: max(each[1], _CACHE_BYTES // _CACHE_RESULTS))


@dataclass
class Snapshot:
    connection: sa.Connection
    cache: Cache = field(default_factory=new_cache)
    may_approximate: bool = False
    """Whether an approximate answer will do for now, where the exact one would keep someone waiting."""
    has_approximated: bool = False
    """Whether one was given, so that it is worth asking again."""

    @cached_property
    def monitors(self) -> dict[str, MonitorState]:
        return MonitorStates(self.connection).all()

    @cached_property
    def models(self) -> list[SeriesKey]:
        return ModelStore(self.connection).all()

    def zone(self, monitor: str) -> tzinfo:
        settings = self.monitors[monitor].settings if monitor in self.monitors else None
        return settings.calendar.zone if settings else UTC

    def edition(self, monitor: str) -> Hashable:
        """For keys of the cache. The number alone would not do, since it starts again after `forget`."""
        return monitor, self.monitors[monitor].edition, self.monitors[monitor].published_at

    def cached[T](
        self, key: Hashable, compute: Callable[[], T], samples: Callable[[T], Iterable[Sample]] = lambda _: ()
    ) -> T:
        """`samples` gives those in a result, which are what takes up memory."""

        @cachetools.cached(self.cache, lambda: key, _CACHE_LOCK)
        def sized() -> tuple[T, int]:
            value = compute()
            return value, _BYTES_A_SCORE * sum(len(each.inputs.tally.scores) for each in samples(value))

        return sized()[0]

    def approximates(self, exact_key: Hashable, scores: Callable[[], int]) -> bool:
        """Whether to give an approximate answer first, in place of one that is not cached and pools so many scores."""
        approximates = self.may_approximate and exact_key not in self.cache and scores() > _QUICK_UP_TO
        self.has_approximated |= approximates
        return approximates

    def readable_grains(self, monitor: str, models: Sequence[str], grains: Sequence[Grain]) -> dict[str, Grain]:
        """For each model, the finest grain whose recent windows usually have enough positives, or the coarsest."""
        found: dict[str, Grain] = {}
        for grain in grains[:-1]:
            left = [model for model in models if model not in found]
            for model, windows in (
                PublishedWindows(self.connection, monitor).newest(left, grain, _WINDOWS_TO_TELL, ["positives"]).items()
            ):
                # Windows that still wait for labels would make any model look small.
                settled = [window for window in windows if window.status == "final"] or windows
                if settled and median(window.numbers.defined("positives") for window in settled) >= ENOUGH_POSITIVES:
                    found[model] = grain
        return {model: found.get(model, grains[-1]) for model in models}
