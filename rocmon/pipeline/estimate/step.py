"""Estimating the stale windows. A change to a model's baseline makes all of its estimates stale."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from rocmon.alerts.baseline import baseline_windows
from rocmon.alerts.series import Series
from rocmon.arrays import Ints, Mask, batches_of, ranges, run_edges, run_numbers, run_sums, runs_by_name
from rocmon.config import Monitor
from rocmon.keys import WHOLE
from rocmon.metrics.estimation import Calibrator
from rocmon.parallel import in_parallel
from rocmon.pipeline.estimate.estimating import estimate_windows, fit_models
from rocmon.pipeline.progress import Progress
from rocmon.pipeline.publish.measuring import SKETCH_FROM_ENTRIES
from rocmon.pipeline.staleness import StaleWindows, lots
from rocmon.policy import WindowPolicy
from rocmon.pooling.runs import Runs, WindowRuns, window_runs
from rocmon.pooling.stored import StoredTallies
from rocmon.store import MonitorStore
from rocmon.store.tables.base_windows import BaseWindows
from rocmon.store.tables.calibrators import CalibrationWindows
from rocmon.store.tables.stale import Stale
from rocmon.windows import Moment, Period

# Work is weighed in distinct scores. A job's tallies are fetched together, and decoded a part at a time.
_WEIGHT_OF_BINS, _PART_WEIGHT, _JOB_WEIGHT = 700, 1_000_000, 3_000_000


def estimate(store: MonitorStore, monitor: Monitor, now: Moment, progress: Progress) -> None:
    marks = store.stale.marks("estimate")
    for lot in lots(store, marks):
        policy = WindowPolicy(monitor, now, {model for model in lot if lot[model].probabilities})
        with store.transaction():
            _replace_estimates(store, monitor, policy, {model: marks[model] for model in lot})
            store.stale.clear("estimate", lot)
            store.state.next_edition()
        progress.advance(0)


def _replace_estimates(
    store: MonitorStore, monitor: Monitor, policy: WindowPolicy, marks: Mapping[str, Sequence[Stale]]
) -> None:
    series = {key.model: each for key, each in store.windows.series(list(marks), monitor.alert_grain).items()}
    chosen = {model: calibration_windows(series.get(model), monitor.baseline_period) for model in marks}
    fitted_to, calibrators = store.calibrators.load(list(marks))
    restated = [
        model
        for model in marks
        if chosen[model] != fitted_to.get(model, CalibrationWindows()) or _touch(marks[model], chosen[model], monitor)
    ]
    stale = StaleWindows.of(store, monitor, {**marks, **{model: [Stale(model)] for model in restated}})
    store.estimates.delete_by(model=restated)
    for each in stale.ranges:
        store.estimates.delete_range(each)

    windows, is_restated = stale.windows, _of_models(stale.windows, restated)
    to_fit = is_restated & (windows.grain == monitor.alert_grain) & _in_baseline(windows, stale.base, chosen, monitor)
    fitted = dict(_fit(store, policy, windows[to_fit], stale.base, chosen))
    store.calibrators.delete_by(model=restated)
    store.calibrators.add(chosen, fitted)
    calibrators = {model: each for model, each in calibrators.items() if model not in restated} | fitted

    measured, has_calibrator = store.windows.figures(stale.ranges, ["auc"]), _of_models(windows, calibrators)

    def about(runs: WindowRuns, base: BaseWindows) -> dict[str, object]:
        key = {"model": runs.model, "segment": WHOLE, "grain": runs.grain, "window_start": runs.window_start}
        return key | {"in_baseline": _in_baseline(runs, base, chosen, monitor)}

    def estimated(job: tuple[WindowRuns, BaseWindows, list[StoredTallies]]) -> dict[str, object]:
        runs, base, parts = job
        aucs = np.array([measured[key][0] for key in runs.window_keys()], np.float64)
        return about(runs, base) | estimate_windows(runs, parts, calibrators, aucs)

    store.estimates.insert(about(*windows[~has_calibrator].with_own(stale.base)))
    jobs = replace(stale, windows=windows[has_calibrator]).jobs(_weights(stale.base), _JOB_WEIGHT)
    fetched = (
        (runs, base, [_fetch(store, policy, base[some]) for some in batches_of(_weights(base), _PART_WEIGHT)])
        for runs, base in jobs
    )
    for columns in in_parallel(estimated, fetched):
        store.estimates.insert(columns)


def calibration_windows(series: Series | None, period: Period | None) -> CalibrationWindows:
    """Where no window can be judged yet, any but the newest will do for the PSI."""
    if not series:
        return CalibrationWindows()
    have_labels = bool(series.judgeable.any())
    usable = series[series.judgeable] if have_labels else series[:-1]
    rarer = (
        np.minimum(usable.positives.cumsum(), usable.negatives.cumsum())
        if have_labels
        else np.full(len(usable), np.inf)
    )
    # A model that came after the given period has scores of its own, and so needs a baseline of its own.
    if not (chosen := baseline_windows(usable.window_start, rarer, period)).any():
        chosen = baseline_windows(usable.window_start, rarer, None)
    return CalibrationWindows(usable.window_start[chosen].tolist(), have_labels)


def _touch(marks: Iterable[Stale], chosen: CalibrationWindows, monitor: Monitor) -> bool:
    """Whether the marks may stand for a change to the baseline's rows."""
    if not chosen.starts:
        return False
    days = monitor.calendar.days(
        Period(chosen.starts[0], monitor.calendar.window_end(monitor.alert_grain, chosen.starts[-1]))
    )
    return any(each.grain is None and each.days & days for each in marks)


def _of_models(windows: WindowRuns, models: Collection[str]) -> Mask:
    is_chosen = np.array([model in models for model in runs_by_name(windows.model)], bool)
    return is_chosen[run_numbers(windows.model)]


def _in_baseline(
    windows: WindowRuns, base: BaseWindows, chosen: Mapping[str, CalibrationWindows], monitor: Monitor
) -> Mask:
    """Whether some of each window's rows are its model's baseline's."""
    judged, found = window_runs(base, monitor.calendar, monitor.alert_grain), np.zeros(len(base), bool)
    starts = {model: set(chosen[model].starts) for model in runs_by_name(judged.model)}
    judged = judged[np.array([start in starts[model] for model, _, start in judged.window_keys()], bool)]
    found[ranges(judged.firsts, judged.ends)] = True
    return np.asarray(windows.sums(found) > 0)


def _fit(
    store: MonitorStore,
    policy: WindowPolicy,
    windows: WindowRuns,
    base: BaseWindows,
    chosen: Mapping[str, CalibrationWindows],
) -> Iterator[tuple[str, Calibrator]]:
    edges, have_labels = run_edges(windows.model), {model for model in chosen if chosen[model].have_labels}
    batches = batches_of(run_sums(windows.sums(_weights(base)), edges), _PART_WEIGHT)
    jobs = (windows[edges[some.start] : edges[some.stop]].with_own(base) for some in batches)
    for fitted in in_parallel(
        lambda job: fit_models(*job, have_labels), ((runs, _fetch(store, policy, own)) for runs, own in jobs)
    ):
        yield from fitted.items()


def _is_sketched(base: BaseWindows) -> Mask:
    """A sketch is fine where the labelled positives are, so it only serves a window that has most of its labels."""
    return base.labels > base.unlabelled


def _weights(base: BaseWindows) -> Ints:
    return np.where(_is_sketched(base), base.entries.clip(max=SKETCH_FROM_ENTRIES), base.entries) + _WEIGHT_OF_BINS


def _fetch(store: MonitorStore, policy: WindowPolicy, base: BaseWindows) -> StoredTallies:
    sketched = np.flatnonzero(_is_sketched(base))
    return StoredTallies.fetch(store, policy, base, WHOLE, Runs(sketched, sketched + 1))
