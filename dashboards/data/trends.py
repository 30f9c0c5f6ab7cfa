"""One metric over time, with all that is marked on its chart."""

from collections.abc import Sequence
from dataclasses import dataclass

from rocmon.alerts.alert import Alert
from rocmon.dashboards import words
from rocmon.dashboards.data.estimates import EstimateView, estimate_view
from rocmon.dashboards.data.scope import Scope
from rocmon.store.tables.windows import StoredWindow
from rocmon.windows import Moment, datetime_of, day_of, iso


@dataclass(frozen=True, slots=True)
class Point:
    """A window on a time axis."""

    key: str
    """The window's name in an address."""
    time: str
    """Its start on the monitor's wall clock."""
    label: str
    after_gap: bool


@dataclass(frozen=True)
class Mark:
    start: str
    end: str
    text: str


@dataclass(frozen=True)
class Trend:
    metric: str
    points: Sequence[Point]
    windows: Sequence[StoredWindow]
    reasons: Sequence[str]
    """For each window, why the metric is undefined, or nothing."""
    baseline: float | None
    baseline_period: Mark | None
    alerts: Sequence[Mark]
    threshold_changes: Sequence[Mark]
    estimated: EstimateView


def wall_clock(scope: Scope, seconds: Moment) -> str:
    return f"{datetime_of(seconds).astimezone(scope.calendar.zone):%Y-%m-%d %H:%M}"


def points_of(scope: Scope) -> list[Point]:
    """One for each of the scope's windows."""

    def compute() -> list[Point]:
        windows = scope.windows
        return [
            Point(iso(each.start), wall_clock(scope, each.start), scope.label(each), before.end < each.start)
            for before, each in zip([*windows[:1], *windows], windows, strict=False)
        ]

    return scope.cached("points", compute)


def trend_of(scope: Scope, metric: str, blind: bool = False) -> Trend:
    """For a scope that has windows."""
    windows, midnight = scope.windows, scope.calendar.midnight

    def marks(start: Moment, end: Moment, text: str) -> list[Mark]:
        """A mark cut to the time that is shown, if any of it is."""
        if start >= windows[-1].end or end < windows[0].start:
            return []
        first, last = (min(max(moment, windows[0].start), windows[-1].start) for moment in (start, end))
        return [Mark(wall_clock(scope, first), wall_clock(scope, last), text)]

    def episode(alert: Alert) -> list[Mark]:
        return marks(alert.began_at, alert.ended_at or windows[-1].end, words.RULES[alert.rule])

    period = []
    if (baseline := scope.baseline(metric)) and baseline.key.model == scope.key.model and metric in scope.baselines:
        period = marks(midnight(baseline.days.start), midnight(baseline.days.end), "Baseline period")
    changes = [(midnight(day_of(step.start)), step.value) for step in scope.steps if step.start]
    return Trend(
        metric,
        points_of(scope),
        windows,
        ["" if w.numbers[metric] is not None else scope.why_undefined(metric, w.numbers, w.status) for w in windows],
        scope.baselines.get(metric),
        period[0] if period else None,
        [mark for alert in scope.alerts if alert.metric in (metric, None) for mark in episode(alert)],
        [mark for at, value in changes for mark in marks(at, at, f"Threshold {words.cutoff(value)}")],
        estimate_view(scope, metric, blind),
    )
