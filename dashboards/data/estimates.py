"""What needs no labels, for the windows of a scope."""

from dataclasses import dataclass

from rocmon.dashboards.data.samples import by_window
from rocmon.dashboards.data.scope import Scope
from rocmon.metrics.catalog import METRICS
from rocmon.store.browsing import Numbers
from rocmon.store.estimates import TrackRecord, estimates_edition, load_estimates
from rocmon.store.schema import WHOLE


@dataclass(frozen=True)
class EstimateView:
    """By the start of a window, and only for those that have a value."""

    psi: dict[int, float]
    estimates: dict[int, Numbers]
    """The metric's columns."""
    is_estimated: bool = False
    """Whether the metric has an estimate in any window, shown or not."""
    record: TrackRecord | None = None


def estimate_view(scope: Scope, metric: str, blind: bool = False) -> EstimateView:
    """Estimates for the windows that lack labels or, if `blind`, for all as if none had any. Segments have none."""
    connection, about = scope.snapshot.connection, (scope.model, scope.grain)
    # A pass estimates after it publishes, so the monitor's own edition would keep the estimates from before.
    key = "estimates", estimates_edition(connection, scope.monitor), *about
    if scope.segment != WHOLE or not (
        series := scope.snapshot.cached(scope.monitor, key, lambda: load_estimates(connection, scope.monitor, *about))
    ):
        return EstimateView({}, {})
    shown = slice(*series.window_start.searchsorted([scope.windows[0].start, scope.windows[-1].end]))
    starts = series.window_start[shown].tolist()
    shifts = zip(starts, by_window({"psi": series.psi[shown]}), strict=True)
    psi = {start: each["psi"] for start, each in shifts if each["psi"] is not None}
    if not (band := (series.blind if blind else series.estimated).get(metric)):
        return EstimateView(psi, {})
    arrays = band.value[shown], band.low[shown], band.high[shown]
    rows = by_window(dict(zip(METRICS[metric].columns, arrays, strict=True)))
    known = [each for each in zip(starts, rows, series.waiting[shown], strict=True) if each[1][metric] is not None]
    estimates = {start: numbers for start, numbers, waiting in known if waiting or blind}
    return EstimateView(psi, estimates, bool(known), series.track_record(metric))
