"""Estimating the stale windows. A change to a model's baseline makes all of its estimates stale."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from operator import call

import numpy as np

from rocmon.alerts.alert import fallen_since
from rocmon.arrays import Array, Ints, Mask, batches_of, run_edges, run_sums
from rocmon.config import Monitor
from rocmon.keys import WHOLE
from rocmon.metrics.estimation import Calibrator
from rocmon.parallel import in_parallel
from rocmon.pipeline.estimate.baselines import Baselines
from rocmon.pipeline.estimate.estimating import estimate_windows, fit_models
from rocmon.pipeline.progress import Progress
from rocmon.pipeline.publish.measuring import SKETCH_FROM_ENTRIES
from rocmon.pipeline.staleness import StaleWindows, lots
from rocmon.policy import WindowPolicy
from rocmon.pooling.runs import Runs, WindowRuns
from rocmon.pooling.stored import StoredTallies
from rocmon.store import MonitorStore
from rocmon.store.tables.base_windows import BaseWindows
from rocmon.store.tables.stale import Stale
from rocmon.windows import ALL_TIME, Moment, Span

# Work is weighed in distinct scores. A job's tallies are fetched together, and decoded a part at a time.
_WEIGHT_OF_BINS, _PART_WEIGHT, _JOB_WEIGHT = 400, 250_000, 3_000_000


def estimate(store: MonitorStore, monitor: Monitor, now: Moment, progress: Progress) -> None:
    if not (marks := store.stale.marks("estimate")):
        return
    policy, falls = WindowPolicy(monitor, now, store.models.traits()), fallen_since(store.alerts.all(state="firing"))
    for lot in lots(store, marks):
        with store.transaction():
            series = store.windows.series(list(lot), monitor.alert_grain)
            baselines = Baselines.of(monitor, series), Baselines.recent(monitor, series, falls)
            _Estimating(store, policy, *baselines).run({model: marks[model] for model in lot})
            store.stale.clear("estimate", lot)
            store.state.next_edition()
        progress.advance(0)


@dataclass(frozen=True)
class _Estimating:
    store: MonitorStore
    policy: WindowPolicy
    baselines: Baselines
    recent: Baselines

    def run(self, marks: Mapping[str, Sequence[Stale]]) -> None:
        store, marks = self.store, {model: list(own) for model, own in marks.items()}
        kept = [self._outdate(each, each is self.recent, marks) for each in (self.baselines, self.recent)]
        stale = StaleWindows.of(store, self.policy.settings, marks)
        store.estimates.delete_by(model=[model for model, own in marks.items() if Stale(model) in own])
        for each in stale.ranges:
            store.estimates.delete_range(each)

        calibrators, in_baseline = self._complete(self.baselines, kept[0], stale)
        recent, in_recent = self._complete(self.recent, kept[1], stale)
        # A few windows cannot show how far later ones will stray.
        recent = {model: each.as_variable_as(calibrators.get(model, each)) for model, each in recent.items()}
        has_calibrator, is_after = stale.windows.of_models(calibrators), np.zeros(len(stale.windows), bool)
        for model, chosen in self.recent.chosen.items():
            is_after |= (stale.windows.model == model) & (stale.windows.window_end > (chosen.since or 0))
        store.estimates.insert(stale.windows[~has_calibrator].key_columns(WHOLE) | {"in_baseline": False})

        measured = store.windows.figures(stale.ranges, ["auc"])
        aucs = np.array([measured[key][0] for key in stale.windows.window_keys()], np.float64)
        weights, calibrated_on = _scores(stale.base) + _WEIGHT_OF_BINS, in_baseline | in_recent

        def jobs() -> Iterator[Callable[[], dict[str, Array]]]:
            for chosen, newer in (~is_after, None), (is_after, recent):
                for rows, windows, base in stale.jobs(weights, _JOB_WEIGHT, has_calibrator & chosen):
                    parts = [self._fetch(base[some]) for some in batches_of(_scores(base), _PART_WEIGHT)]
                    yield partial(estimate_windows, windows, parts, calibrators, newer, aucs[rows], calibrated_on[rows])

        for columns in in_parallel(call, jobs()):
            store.estimates.insert(columns)

    def _outdate(self, baselines: Baselines, is_recent: bool, marks: dict[str, list[Stale]]) -> dict[str, Calibrator]:
        """Remove the calibrators whose windows have changed, and mark what they served. Returns the others."""
        fitted_to, stored = self.store.calibrators.load(list(marks), is_recent)
        changed = {model for model, own in marks.items() if baselines.differs(model, fitted_to.get(model), own)}
        for model in changed:
            starts = [each[model].since for each in (fitted_to, baselines.chosen) if model in each]
            first = min(ALL_TIME.start if start is None else baselines.calendar.day_at(start) for start in starts)
            marks[model].append(Stale(model, Span(first, ALL_TIME.end)))
        self.store.calibrators.remove(changed, is_recent)
        return {model: each for model, each in stored.items() if model not in changed}

    def _complete(
        self, baselines: Baselines, kept: Mapping[str, Calibrator], stale: StaleWindows
    ) -> tuple[dict[str, Calibrator], Mask]:
        """All their calibrators, with the missing ones fitted and stored, and which windows have rows of theirs."""
        if not baselines.chosen:
            return {}, np.zeros(len(stale.windows), bool)
        overlap = baselines.overlap(stale.windows, stale.base)
        to_fit = overlap & (stale.windows.grain == baselines.grain) & ~stale.windows.of_models(kept)
        self.store.calibrators.add(baselines.chosen, fitted := self._fit(stale.windows[to_fit], stale.base, baselines))
        return {**kept, **fitted}, overlap

    def _fit(self, windows: WindowRuns, base: BaseWindows, baselines: Baselines) -> dict[str, Calibrator]:
        edges = run_edges(windows.model)
        batches = batches_of(run_sums(windows.sums(_scores(base)), edges), _PART_WEIGHT)
        parts = (windows[edges[some.start] : edges[some.stop]].compacted(base) for some in batches)
        jobs = (partial(fit_models, runs, self._fetch(own), baselines.chosen) for runs, own in parts)
        return {model: each for fitted in in_parallel(call, jobs) for model, each in fitted.items()}

    def _fetch(self, base: BaseWindows) -> StoredTallies:
        sketched = np.flatnonzero(_can_be_sketched(base))
        return StoredTallies.fetch(self.store, self.policy, base, WHOLE, Runs(sketched, sketched + 1))


def _can_be_sketched(base: BaseWindows) -> Mask:
    """A sketch keeps detail only around labelled scores, so it serves only a window that has most of its labels."""
    return base.labels > base.unlabelled


def _scores(base: BaseWindows) -> Ints:
    """About how many are decoded for each base window."""
    return np.where(_can_be_sketched(base), base.entries.clip(max=SKETCH_FROM_ENTRIES), base.entries)
