"""From the tallies of base windows to calibrators, and to the rows of estimates for windows of any grain."""

from collections.abc import Mapping, Sequence

import numpy as np

from rocmon.arrays import Array, Floats, Mask, run_numbers, runs_by_name
from rocmon.keys import WHOLE
from rocmon.metrics.binned import Binned, bin_edges
from rocmon.metrics.catalog import METRICS
from rocmon.metrics.estimation import Calibrator, Estimator, fit_calibrators
from rocmon.policy import WindowPolicy
from rocmon.pooling.runs import WindowRuns
from rocmon.pooling.stored import StoredTallies
from rocmon.store.tables.base_windows import BaseWindows
from rocmon.store.tables.calibrators import CalibrationWindows


def fit_models(
    windows: WindowRuns, stored: StoredTallies, chosen: Mapping[str, CalibrationWindows]
) -> dict[str, Calibrator]:
    """A calibrator for each model, from its baseline's windows."""
    names, models = list(runs_by_name(windows.model)), run_numbers(stored.base.model)
    tally, use_labels = stored.by_base_window().tally, np.array([chosen[name].have_labels for name in names])
    edges = bin_edges(tally.merged(models), use_labels)
    binned = Binned.of(tally, edges, models).without_labels(~use_labels[models]).added(windows.firsts, windows.ends)
    fitted = fit_calibrators(binned, edges, run_numbers(windows.model), bool(stored.policy.settings.prediction))
    return dict(zip(names, fitted, strict=True))


def estimate_windows(
    windows: WindowRuns,
    parts: Sequence[StoredTallies],
    calibrators: Mapping[str, Calibrator],
    recent: Mapping[str, Calibrator] | None,
    measured_auc: Floats,
    in_baseline: Mask,
) -> dict[str, Array]:
    """`parts` has the windows' base windows, one part after another.

    After a fall, the estimates come from the `recent` calibrators. The blind ones and the PSI stay with the baseline.
    """
    policy = parts[0].policy
    estimator, binned = _prepared(windows, parts, calibrators)
    newest, newest_binned = _prepared(windows, parts, recent) if recent else (estimator, binned)
    # That AUC is also of the labels that are left aside.
    base = BaseWindows.concatenate([part.base for part in parts])
    measured_auc = np.where(windows.sums(_are_skewed(policy, base)) > 0, np.nan, measured_auc)
    found, blind = newest.estimate(newest_binned, measured_auc), estimator.estimate(binned.without_labels())
    bands = {
        prefix + column: values
        for prefix, each in (("", found), ("blind_", blind))
        for name, band in each.bands.items()
        if name != "auc" or policy.settings.score
        for column, values in zip(METRICS[name].columns, vars(band).values(), strict=True)
    }
    figures = {"in_baseline": in_baseline, "psi": estimator.psi(binned), **vars(found.matrix), **bands}
    return windows.key_columns(WHOLE) | figures


def _prepared(
    windows: WindowRuns, parts: Sequence[StoredTallies], calibrators: Mapping[str, Calibrator]
) -> tuple[Estimator, Binned]:
    policy, base = parts[0].policy, BaseWindows.concatenate([part.base for part in parts])
    own = [calibrators[model] for model in runs_by_name(windows.model)]
    models = np.split(run_numbers(base.model), np.cumsum([len(part.base) for part in parts[:-1]], dtype=np.int64))
    edges = [each.edges for each in own]
    binned = Binned.concatenate(
        [Binned.of(part.by_base_window().tally, edges, some) for part, some in zip(parts, models, strict=True)]
    )
    binned = binned.without_labels(_are_skewed(policy, base)).added(windows.firsts, windows.ends)
    return Estimator(own, run_numbers(windows.model), bool(policy.settings.prediction)), binned


def _are_skewed(policy: WindowPolicy, base: BaseWindows) -> Mask:
    """Where the labels so far favour one class, so that the rows without one are no longer like the baseline's."""
    ends = base.ends(policy.settings.calendar)
    skewed = ~policy.are_mature(ends)
    for model, own in runs_by_name(base.model).items():
        if policy.traits(model).arrival.sooner:
            is_complete = (base.unlabelled[own] == 0) & (policy.lacking(base.model[own], base[own]) == 0)
            skewed[own] = ~policy.are_final(base.model[own], base[own], ends[own]) & ~is_complete
    return skewed
