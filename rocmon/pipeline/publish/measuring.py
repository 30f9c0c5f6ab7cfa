"""From the tallies of base windows to the rows that are published for windows of any grain."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from rocmon.arrays import Array, run_edges
from rocmon.keys import WHOLE
from rocmon.labelling.selection import band_counts
from rocmon.metrics.catalog import measure
from rocmon.pooling.runs import WindowRuns
from rocmon.pooling.stored import StoredTallies
from rocmon.store.codec import encode
from rocmon.store.tables.curves import curves_as_json

CURVE_POINTS = 64
SKETCH_STEPS = 1000
# A sketch has up to SKETCH_STEPS entries a class, and is only worth its space if it is much the smaller.
SKETCH_FROM_ENTRIES = 8 * SKETCH_STEPS


@dataclass(frozen=True)
class MeasuredRows:
    """The columns to add to each table."""

    measured: int
    """How many windows they are of, leaving segment values aside."""
    windows: Mapping[str, Array]
    curves: Mapping[str, Array]
    sketches: Mapping[str, Array]


def measure_windows(runs: WindowRuns, segment: str, stored: StoredTallies) -> MeasuredRows:
    policy, base, pooled = stored.policy, stored.base, stored.added(runs)
    windows = runs[pooled.groups]
    inputs = policy.inputs(pooled.tally, windows.model, windows.window_end)
    numbers = measure(inputs)
    key, counts = windows.key_columns(segment), (base.labels, base.unlabelled, policy.lacking(base.model, base))
    if segment == WHOLE:
        is_main = windows.grain == policy.settings.main_grain
        numbers |= {name: np.where(is_main, each, np.nan) for name, each in band_counts(inputs).items()}
    about = {
        "segment_value": pooled.values,
        "window_end": windows.window_end,
        "window_date": windows.day,
        "status": policy.statuses(windows.window_end, *map(windows.sums, counts)),
        "held": windows.sums(base.held) > 0,
        "threshold": windows.common(policy.thresholds(base.model, base.day)),
        "computed_at": np.full(len(windows), policy.now),
    }

    def keyed(places: Array, **columns: Array) -> dict[str, Array]:
        return {name: column[places] for name, column in key.items()} | columns

    curves = {}
    if segment == WHOLE and (drawn := ~np.isnan(numbers["auc"])).any():
        points = curves_as_json(*inputs.ranking.points(CURVE_POINTS))
        curves = keyed(
            drawn, points=points[drawn], negatives=inputs.negatives[drawn], positives=inputs.positives[drawn]
        )
    edges = run_edges(pooled.groups)
    is_large = np.diff(pooled.tally.offsets[edges]) >= SKETCH_FROM_ENTRIES * np.diff(edges)
    firsts = edges[:-1][is_large]
    large = (pooled.take(np.arange(first, end)) for first, end in zip(firsts, edges[1:][is_large], strict=True))
    blobs = np.array([encode(replace(each, tally=each.tally.thinned(SKETCH_STEPS))) for each in large], object)
    sketches = keyed(firsts, members=(windows.ends - windows.firsts)[firsts], tally=blobs)
    return MeasuredRows(len(runs), key | about | numbers, curves, sketches)
