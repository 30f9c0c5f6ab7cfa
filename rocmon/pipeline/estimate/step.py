"""Estimating the stale windows. A change to a model's baseline makes all of its estimates stale."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from rocmon.alerts.baseline import baseline_windows
from rocmon.alerts.series import Series
from rocmon.arrays import Floats, Mask, batches_of, ranges, run_edges, run_numbers, run_sums, runs_by_name
from rocmon.config import Monitor, Settings
from rocmon.keys import WHOLE
from rocmon.metrics.binned import Binned, bin_edges
from rocmon.metrics.catalog import METRICS
from rocmon.metrics.estimation import Calibrator, Estimator, fit_calibrators
from rocmon.metrics.tally import Tally
from rocmon.pipeline.progress import Progress
from rocmon.pipeline.staleness import StaleWindows, lots
from rocmon.policy import WindowPolicy
from rocmon.pooling.runs import Runs, WindowRuns, window_runs
from rocmon.pooling.stored import StoredTallies
from rocmon.store import MonitorStore
from rocmon.store.tables.base_windows import BaseWindows
from rocmon.store.tables.calibrators import CalibrationWindows
from rocmon.store.tables.stale import Stale
from rocmon.windows import Moment, Period

_BASE_WINDOWS_AT_ONCE = 3000
_SCORES_AT_ONCE = 1_000_000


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

    measured = store.windows.figures(stale.ranges, ["auc"])

    def columns(runs: WindowRuns, base: BaseWindows) -> dict[str, object]:
        key = {"model": runs.model, "segment": WHOLE, "grain": runs.grain, "window_start": runs.window_start}
        return key | {"in_baseline": _in_baseline(runs, base, chosen, monitor)}

    has_calibrator = _of_models(windows, calibrators)
    store.estimates.insert(columns(*windows[~has_calibrator].with_own(stale.base)))
    for runs, base in replace(stale, windows=windows[has_calibrator]).jobs(
        np.ones(len(stale.base), np.int64), _BASE_WINDOWS_AT_ONCE
    ):
        own = [calibrators[model] for model in runs_by_name(runs.model)]
        aucs = np.array([measured[key][0] for key in runs.window_keys()], np.float64)
        binned = _binned(store, policy, base, [each.edges for each in own]).added(runs.firsts, runs.ends)
        store.estimates.insert(
            columns(runs, base)
            | _figures(Estimator(own, run_numbers(runs.model), bool(monitor.prediction)), binned, aucs, monitor)
        )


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
    edges = run_edges(windows.model)
    weights = run_sums(windows.sums(base.entries + _SCORES_AT_ONCE // _BASE_WINDOWS_AT_ONCE), edges)
    for some in batches_of(weights, _SCORES_AT_ONCE):
        runs, own = windows[edges[some.start] : edges[some.stop]].with_own(base)
        names, tally, models = list(runs_by_name(own.model)), _tallies(store, policy, own), run_numbers(own.model)
        have_labels = np.array([chosen[name].have_labels for name in names])
        cuts = bin_edges(tally.merged(models), have_labels)
        binned = Binned.of(tally, cuts, models).without_labels(~have_labels[models]).added(runs.firsts, runs.ends)
        yield from zip(
            names, fit_calibrators(binned, cuts, run_numbers(runs.model), bool(policy.settings.prediction)), strict=True
        )


def _tallies(store: MonitorStore, policy: WindowPolicy, base: BaseWindows) -> Tally:
    """A sketch is fine where the labelled positives are, so it only serves a window that has most of its labels."""
    labelled = np.flatnonzero(base.labels > base.unlabelled)
    return StoredTallies.fetch(store, policy, base, WHOLE, Runs(labelled, labelled + 1)).by_base_window().tally


def _binned(store: MonitorStore, policy: WindowPolicy, base: BaseWindows, edges: Sequence[Floats]) -> Binned:
    models = run_numbers(base.model)
    parts = [
        Binned.of(_tallies(store, policy, base[some]), edges, models[some])
        for some in batches_of(base.entries, _SCORES_AT_ONCE)
    ]
    # Early labels are the positives, so the rows without one are no longer like the baseline's.
    return Binned.concatenate(parts).without_labels(~policy.are_mature(base.ends(policy.settings.calendar)))


def _figures(estimator: Estimator, windows: Binned, measured_auc: Floats, settings: Settings) -> dict[str, Floats]:
    found, blind = estimator.estimate(windows, measured_auc), estimator.estimate(windows.without_labels())
    bands = {
        prefix + column: values
        for prefix, each in (("", found), ("blind_", blind))
        for name, band in each.bands.items()
        if name != "auc" or settings.score
        for column, values in zip(METRICS[name].columns, vars(band).values(), strict=True)
    }
    return {"psi": estimator.psi(windows), **vars(found.matrix), **bands}
