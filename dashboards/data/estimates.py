"""What needs no labels, for the windows of a scope."""

import math
from dataclasses import dataclass

from rocmon.dashboards.data.scope import Scope
from rocmon.metrics.catalog import METRICS
from rocmon.metrics.numbers import Numbers
from rocmon.metrics.track_record import TrackRecord
from rocmon.windows import Moment


@dataclass(frozen=True)
class EstimateView:
    """By the start of a window, and only for those that have a value."""

    psi: dict[Moment, float]
    estimates: dict[Moment, Numbers]
    """The metric's columns."""
    is_estimated: bool = False
    """Whether the metric has an estimate in any window, shown or not."""
    record: TrackRecord | None = None


def estimate_view(scope: Scope, metric: str, blind: bool = False) -> EstimateView:
    """Estimates for the windows that lack labels or, if `blind`, for all as if none had any. Segments have none."""
    about, load = (scope.key.model, scope.grain), scope.store.estimates.series
    if not scope.key.is_whole or not (
        series := scope.snapshot.cached((scope.edition, "estimates", *about), lambda: load(*about))
    ):
        return EstimateView({}, {})
    shown = slice(*series.window_start.searchsorted([scope.windows[0].start, scope.windows[-1].end]))
    starts = series.window_start[shown].tolist()
    psi = {start: each for start, each in zip(starts, series.psi[shown].tolist(), strict=True) if not math.isnan(each)}
    if not (band := (series.blind if blind else series.estimated).get(metric)):
        return EstimateView(psi, {})
    arrays = band.value[shown], band.low[shown], band.high[shown]
    rows = Numbers.by_window(dict(zip(METRICS[metric].columns, arrays, strict=True)))
    known = [each for each in zip(starts, rows, series.waiting[shown], strict=True) if each[1][metric] is not None]
    estimates = {start: numbers for start, numbers, waiting in known if waiting or blind}
    return EstimateView(psi, estimates, bool(known), series.track_record(metric))
