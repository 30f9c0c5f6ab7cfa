"""What edits and the passing of time make stale, and which windows the marks stand for."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched, chain

import numpy as np

from rocmon.arrays import Ints, Mask, batches_of, factorize_names, runs_by_name, stable_order
from rocmon.config import Monitor, Settings
from rocmon.metrics.catalog import METRIC_COLUMNS
from rocmon.parallel import batched_by
from rocmon.policy import WindowPolicy
from rocmon.pooling.runs import WindowRuns, window_runs
from rocmon.store import MonitorStore
from rocmon.store.table import MOST_IN_LIST, WindowRange
from rocmon.store.tables.base_windows import BaseWindows, ModelSize
from rocmon.store.tables.stale import Stage, Stale
from rocmon.windows import NO_TIME, Grain, Moment, Period, Span, joined

EDITED = "configuration changed"
RECOMPUTED = "recomputed"

_LOT_SCORES = 20_000_000
_LOT_BASE_WINDOWS = 20_000


def mark_outdated(store: MonitorStore, monitor: Monitor, now: Moment) -> None:
    """Mark all that was made with other settings, or that time has changed since the last pass."""
    state, policy = store.state.get(), WindowPolicy(monitor, now)
    depends_on: dict[Stage, object] = {
        "publish": (monitor.publish_fingerprint, METRIC_COLUMNS),
        "estimate": (monitor.alert_grain, monitor.alerts.baseline),
        "watch": (monitor.alert_grain, monitor.alerts.no_data_after, monitor.alerts.enabled),
        "judge": monitor.alerts.model_dump_json(exclude={"notify"}),
    }
    fingerprints = {stage: hashlib.sha256(repr(parts).encode()).hexdigest()[:16] for stage, parts in depends_on.items()}
    last = state.published_at or now
    is_edited = state.settings and state.settings.publish_fingerprint != monitor.publish_fingerprint
    with store.transaction():
        for stage, fingerprint in fingerprints.items():
            if fingerprint != state.fingerprints.get(stage) or (stage == "publish" and now < last):
                models = {*store.models.names(), *store.base_windows.models()}
                store.stale.mark(stage, (Stale(model, reason=EDITED if is_edited else None) for model in models))
        store.stale.mark("publish", store.windows.with_outdated_status(Period(last, now), policy.label_wait))
        if now > last:
            calendar, wait = monitor.calendar, policy.label_wait
            base = store.base_windows.within(Span(calendar.day_at(last - wait) - 1, calendar.day_at(now - wait) + 1))
            base = base[Period(last + 1, now + 1).holds(base.ends(calendar) + wait)]
            # Their labels now count in the longer windows too.
            base = base if policy.assumes_negative else base[base.unlabelled > 0]
            store.stale.mark_days(base.model, base.day, stage="publish" if policy.assumes_negative else "estimate")
        if fingerprints != state.fingerprints:
            store.state.update(fingerprints=fingerprints)


def lots(store: MonitorStore, models: Iterable[str]) -> Iterator[dict[str, ModelSize]]:
    """Models in lots for one transaction each. A model that has no tallies left is of size 0."""

    def share(item: tuple[str, ModelSize]) -> float:
        return max(item[1].entries / _LOT_SCORES, item[1].base_windows / _LOT_BASE_WINDOWS)

    for some in batched(models, MOST_IN_LIST):
        sizes = dict.fromkeys(some, ModelSize(0, 0, False)) | store.base_windows.sizes(some)
        yield from map(dict, batched_by(share, 1, sizes.items()))


@dataclass(frozen=True)
class StaleWindows:
    """What some marks stand for."""

    ranges: Sequence[WindowRange]
    windows: WindowRuns
    """Those in the ranges that have rows, in order of their last base windows."""
    base: BaseWindows

    @classmethod
    def of(cls, store: MonitorStore, settings: Settings, marks: Mapping[str, Sequence[Stale]]) -> StaleWindows:
        calendar, models_by_marks = settings.calendar, defaultdict(list)
        # Most models have the same marks, and then share their queries.
        for model, own in marks.items():
            models_by_marks[frozenset((each.grain, each.days) for each in own)].append(model)
        found, parts = [], []
        for shared, models in models_by_marks.items():
            spans = {
                grain: joined(calendar.widened(grain, days) for only, days in shared if only in (None, grain))
                for grain in settings.grains
            }
            found += [WindowRange(models, grain, calendar.period(days)) for grain in spans for days in spans[grain]]
            parts += [store.base_windows.load(days, models) for days in joined(chain(*spans.values())) or [NO_TIME]]
        base = BaseWindows.concatenate(parts)
        base = base[stable_order(factorize_names(base.model)[1])]
        windows = WindowRuns.concatenate(
            [_within(window_runs(base, calendar, grain), grain, found) for grain in settings.grains]
        )
        return cls(found, windows[windows.ends.argsort(kind="stable")], base)

    def jobs(
        self, weights: Ints, limit: int, only: Mask | bool = True
    ) -> Iterator[tuple[Ints, WindowRuns, BaseWindows]]:
        """Batches of the windows, with their places and just their own base windows. `weights` are by base window."""
        places = np.flatnonzero(np.broadcast_to(only, len(self.windows)))
        for some in batches_of(self.windows.sums(weights)[places], limit):
            yield places[some], *self.windows[places[some]].compacted(self.base)


def _within(windows: WindowRuns, grain: Grain, wanted: Iterable[WindowRange]) -> WindowRuns:
    chosen, rows = np.zeros(len(windows), bool), runs_by_name(windows.model)
    for each in (each for each in wanted if each.grain == grain):
        for own in filter(None, map(rows.get, each.models)):
            chosen[own] |= each.period.holds(windows.window_start[own])
    return windows[chosen]
