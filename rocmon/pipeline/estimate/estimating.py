"""From the tallies of base windows to calibrators, and to the rows of estimates for windows of any grain."""

from collections.abc import Mapping, Sequence

import numpy as np

from rocmon.arrays import Array, Floats, Mask, run_numbers, runs_by_name
from rocmon.keys import WHOLE
from rocmon.metrics.binned import Binned, bin_edges
from rocmon.metrics.catalog import METRICS
from rocmon.metrics.estimation import Calibrator, Estimator, fit_calibrators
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
    measured_auc: Floats,
    in_baseline: Mask,
) -> dict[str, Array]:
    """`parts` has the windows' base windows, one part after another."""
    policy, base = parts[0].policy, BaseWindows.concatenate([part.base for part in parts])
    own = [calibrators[model] for model in runs_by_name(windows.model)]
    models = np.split(run_numbers(base.model), np.cumsum([len(part.base) for part in parts[:-1]], dtype=np.int64))
    edges = [each.edges for each in own]
    binned = Binned.concatenate(
        [Binned.of(part.by_base_window().tally, edges, some) for part, some in zip(parts, models, strict=True)]
    )
    # Early labels are the positives, so the rows without one are no longer like the baseline's.
    binned = binned.without_labels(~policy.are_mature(base.ends(policy.settings.calendar))).added(
        windows.firsts, windows.ends
    )
    estimator = Estimator(own, run_numbers(windows.model), bool(policy.settings.prediction))
    found, blind = estimator.estimate(binned, measured_auc), estimator.estimate(binned.without_labels())
    bands = {
        prefix + column: values
        for prefix, each in (("", found), ("blind_", blind))
        for name, band in each.bands.items()
        if name != "auc" or policy.settings.score
        for column, values in zip(METRICS[name].columns, vars(band).values(), strict=True)
    }
    figures = {"in_baseline": in_baseline, "psi": estimator.psi(binned), **vars(found.matrix), **bands}
    return windows.key_columns(WHOLE) | figures
