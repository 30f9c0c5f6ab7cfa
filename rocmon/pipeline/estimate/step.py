"""Estimating the stale windows. A change to a model's baseline makes all of its estimates stale."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from operator import call

import numpy as np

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
from rocmon.windows import Moment

# Work is weighed in distinct scores. A job's tallies are fetched together, and decoded a part at a time.
_WEIGHT_OF_BINS, _PART_WEIGHT, _JOB_WEIGHT = 400, 250_000, 3_000_000


def estimate(store: MonitorStore, monitor: Monitor, now: Moment, progress: Progress) -> None:
    marks = store.stale.marks("estimate")
    for lot in lots(store, marks):
        policy = WindowPolicy(monitor, now, {model for model in lot if lot[model].probabilities})
        with store.transaction():
            baselines = Baselines.of(monitor, store.windows.series(list(lot), monitor.alert_grain))
            _Estimating(store, policy, baselines).run({model: marks[model] for model in lot})
            store.stale.clear("estimate", lot)
            store.state.next_edition()
        progress.advance(0)


@dataclass(frozen=True)
class _Estimating:
    store: MonitorStore
    policy: WindowPolicy
    baselines: Baselines

    def run(self, marks: Mapping[str, Sequence[Stale]]) -> None:
        store, (fitted_to, stored) = self.store, self.store.calibrators.load(list(marks))
        restated = {model for model, own in marks.items() if self.baselines.differs(model, fitted_to.get(model), own)}
        stale = StaleWindows.of(store, self.policy.settings, {**marks, **{model: [Stale(model)] for model in restated}})
        for table in store.estimates, store.calibrators:
            table.delete_by(model=restated)
        for each in stale.ranges:
            store.estimates.delete_range(each)

        in_baseline = self.baselines.overlap(stale.windows, stale.base)
        to_fit = in_baseline & (stale.windows.grain == self.baselines.grain) & stale.windows.of_models(restated)
        store.calibrators.add(self.baselines.chosen, fitted := self._fit(stale.windows[to_fit], stale.base))
        calibrators = {model: each for model, each in stored.items() if model not in restated} | fitted
        has_calibrator = stale.windows.of_models(calibrators)
        store.estimates.insert(stale.windows[~has_calibrator].key_columns(WHOLE) | {"in_baseline": False})

        measured = store.windows.figures(stale.ranges, ["auc"])
        aucs = np.array([measured[key][0] for key in stale.windows.window_keys()], np.float64)

        def jobs() -> Iterator[Callable[[], dict[str, Array]]]:
            for rows, windows, base in stale.jobs(_scores(stale.base) + _WEIGHT_OF_BINS, _JOB_WEIGHT, has_calibrator):
                parts = [self._fetch(base[some]) for some in batches_of(_scores(base), _PART_WEIGHT)]
                yield partial(estimate_windows, windows, parts, calibrators, aucs[rows], in_baseline[rows])

        for columns in in_parallel(call, jobs()):
            store.estimates.insert(columns)

    def _fit(self, windows: WindowRuns, base: BaseWindows) -> dict[str, Calibrator]:
        edges = run_edges(windows.model)
        batches = batches_of(run_sums(windows.sums(_scores(base)), edges), _PART_WEIGHT)
        parts = (windows[edges[some.start] : edges[some.stop]].compacted(base) for some in batches)
        jobs = (partial(fit_models, runs, self._fetch(own), self.baselines.chosen) for runs, own in parts)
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
