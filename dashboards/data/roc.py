"""ROC curves over time, and the other views of a sample's scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rocmon.arrays import Floats, Ints, ratio, run_sums
from rocmon.dashboards.data.samples import pool_windows
from rocmon.dashboards.data.scope import Scope
from rocmon.dashboards.data.trends import Point, points_of
from rocmon.labels import NEGATIVE, POSITIVE
from rocmon.metrics.intervals import Interval, wilson
from rocmon.metrics.numbers import Numbers
from rocmon.metrics.sample import Sample
from rocmon.store.tables.windows import StoredWindow
from rocmon.windows import Moment

MOST_CURVES = 60
_POINTS = 64
_FINE_POINTS = 200
_BINS = 40


@dataclass(frozen=True)
class Curve:
    """True points of a ROC curve from the origin on, and where on it the model operates."""

    label: str
    cutoffs: Floats
    fpr: Floats
    tpr: Floats
    operating: tuple[float, float] | None
    threshold: float | None

    @classmethod
    def of(cls, label: str, points: Floats, numbers: Numbers) -> Curve:
        """From rows of cut-off, false positives and true positives."""
        if points[0, 1:].any():
            points = np.vstack([[np.nan, 0, 0], points])
        cutoffs, false, true = points.T
        operating = None if numbers["tp"] is None else (numbers.defined("fpr"), numbers.defined("sensitivity"))
        rates = false / numbers.defined("negatives"), true / numbers.defined("positives")
        return cls(label, cutoffs, *rates, operating, numbers["threshold"])


@dataclass(frozen=True)
class Distribution:
    """The share of each class in equal bins of score. The outer bins take in the far tails."""

    edges: Floats
    negatives: Floats
    positives: Floats


@dataclass(frozen=True)
class Reliability:
    """The bins of probability that have rows."""

    predicted: Floats
    observed: Interval
    rows: Floats


def evenly(size: int, most: int) -> Ints:
    """Up to `most` places among `size`, with the first and the last."""
    return np.linspace(0, size - 1, min(size, most)).round().astype(np.int64)


def curves_over_time(scope: Scope) -> list[tuple[Point, Curve]]:
    """The curves of the scope's windows, or of evenly spaced ones where they are many."""

    def compute() -> list[tuple[Point, Curve]]:
        pairs = [
            pair for pair in zip(points_of(scope), scope.windows, strict=True) if pair[1].numbers["auc"] is not None
        ]
        pairs = [pairs[place] for place in evenly(len(pairs), MOST_CURVES)]
        found = _points(scope, [window for _, window in pairs]) if pairs else {}
        return [(at, Curve.of(at.label, found[w.start], w.numbers)) for at, w in pairs if w.start in found]

    return scope.cached("curves", compute)


def curve_of(label: str, sample: Sample) -> Curve | None:
    if not sample.has_curve:
        return None
    sweep = sample.sweep
    points = np.column_stack([sweep.cutoffs, sweep.matrix.fp, sweep.matrix.tp])
    return Curve.of(label, points[curve_places(sample)][::-1], sample.numbers)


def curve_places(sample: Sample) -> Ints:
    """The places of enough of a sample's cut-offs to draw any curve through them."""
    matrix = sample.sweep.matrix
    length = -np.nan_to_num(ratio(matrix.tp, matrix.tp[0])) - np.nan_to_num(ratio(matrix.fp, matrix.fp[0]))
    places = length.searchsorted(np.linspace(length[0], length[-1], _FINE_POINTS))
    # With the one before each, so that a long straight stretch keeps both its ends.
    return np.unique(np.clip([places - 1, places], 0, len(length) - 1))


def score_range(sample: Sample) -> tuple[float, float]:
    """Where nearly all the scores of each class lie."""
    sweep = sample.sweep
    shares = [flagged / flagged[0] for flagged in (sweep.matrix.tp, sweep.matrix.fp) if flagged[0]] or [sweep.flag_rate]
    first = min(np.flatnonzero(share >= 0.998)[-1] for share in shares)
    last = max(np.flatnonzero(share >= 0.002)[-1] for share in shares)
    low, high = sorted(sweep.cutoffs[[first, last]].tolist())
    return (low, high) if low < high else (low - max(abs(low), 1) / 2, high + max(abs(low), 1) / 2)


def distribution_of(sample: Sample) -> Distribution:
    tally, edges = sample.inputs.tally, np.linspace(*score_range(sample), _BINS + 1)
    # Tallies are sorted by the score times the sign, and so are the bins until they are turned back.
    inner = tally.scores.searchsorted(np.sort(tally.sign * edges)[1:-1])
    shares = ratio(run_sums(tally.counts, np.concatenate([[0], inner, [len(tally.scores)]])), tally.totals)
    return Distribution(edges, *shares[[NEGATIVE, POSITIVE], :: tally.sign])


def reliability_of(sample: Sample) -> Reliability:
    bins = sample.inputs.calibration
    filled = bins.rows > 0
    rows = bins.rows[filled]
    return Reliability(bins.expected[filled] / rows, wilson(bins.positives[filled], rows), rows)


def _points(scope: Scope, windows: Sequence[StoredWindow]) -> dict[Moment, Floats]:
    if scope.key.is_whole:
        return scope.store.curves.points(scope.key.model, scope.grain, [window.start for window in windows])
    pooled = pool_windows(scope, windows)
    points, offsets = pooled.inputs.ranking.points(_POINTS)
    return {windows[place].start: own for place, own in zip(pooled.places, np.split(points, offsets[1:]), strict=False)}
