"""How every model stands now."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from rocmon.alerts.alert import Alert
from rocmon.dashboards.data.scope import baselines_of
from rocmon.dashboards.data.snapshot import Snapshot
from rocmon.dashboards.words import HEADLINES
from rocmon.keys import SeriesKey
from rocmon.metrics.catalog import METRICS
from rocmon.store import MonitorStore
from rocmon.store.tables.alerts import AlertStore
from rocmon.store.tables.health import HealthStore, MetricHealth
from rocmon.store.tables.monitors import MonitorState
from rocmon.store.tables.windows import StoredWindow
from rocmon.windows import Day, Grain

SPARK_WINDOWS = 54
"""A year of weeks."""
HEALTHS = ("degraded", "alerting", "unjudgeable", "learning", "unwatched", "healthy", "retired", "removed")
"""Worst first."""
_NUMBERS = (*(column for name in HEADLINES for column in METRICS[name].columns), "n", "n_labelled", "n_unlabelled")


@dataclass(frozen=True)
class ModelSummary:
    key: SeriesKey
    grain: Grain
    windows: Sequence[StoredWindow]
    """The last few."""
    newest_row_day: Day | None
    healths: Sequence[MetricHealth] = ()
    alerts: Sequence[Alert] = ()
    is_configured: bool = True

    @cached_property
    def latest(self) -> StoredWindow | None:
        """The newest final window."""
        return next((window for window in reversed(self.windows) if window.status == "final"), None)

    @cached_property
    def baselines(self) -> dict[str, float]:
        return baselines_of(self.healths)

    @property
    def firing(self) -> list[Alert]:
        return [alert for alert in self.alerts if alert.state == "firing"]

    @property
    def health(self) -> str:
        return health_of(self.healths, self.alerts, self.is_configured)

    def value(self, name: str) -> float | None:
        return self.latest.numbers[name] if self.latest else None

    def change(self, metric: str) -> float | None:
        value = self.value(metric)
        return value - self.baselines[metric] if value is not None and metric in self.baselines else None


def health_of(healths: Sequence[MetricHealth], alerts: Sequence[Alert], is_configured: bool) -> str:
    """The worst that can be said of a model. It is healthy only if every watched metric is."""
    found = {health.health for health in healths} or {"unwatched" if is_configured else "removed"}
    found |= {"degraded" if alert.rule == "degraded" else "alerting" for alert in alerts if alert.state == "firing"}
    return min(found, key=HEALTHS.index)


def summaries(snapshot: Snapshot, grain: str | None) -> list[ModelSummary]:
    """Worst first. Each model is at the given grain if it has that, and else at its readable one."""
    healths, alerts = defaultdict(list), defaultdict(list)
    for health in HealthStore(snapshot.connection).all():
        healths[health.monitor, health.model].append(health)
    for alert in reversed(AlertStore(snapshot.connection).by_beginning()):
        if alert.state != "withdrawn":
            alerts[alert.monitor, alert.model].append(alert)
    found = [
        replace(
            each,
            healths=healths[name, each.key.model],
            alerts=alerts[name, each.key.model],
            is_configured=monitor.is_configured,
        )
        for name, monitor in snapshot.monitors.items()
        for each in snapshot.cached(
            (snapshot.edition(name), "recent", grain), partial(_recent, snapshot, monitor, grain)
        )
    ]
    return sorted(found, key=_badness)


def largest_falls(models: Sequence[ModelSummary], most: int) -> list[Alert]:
    """The episodes, firing or past, that did the most harm: by how far a metric fell, times for how long."""

    def harm(model: ModelSummary, alert: Alert) -> float:
        end = alert.ended_at or model.windows[-1].end
        return ((alert.baseline or 0) - (alert.value or 0)) * (end - alert.began_at)

    falls = [(harm(each, alert), alert) for each in models for alert in each.alerts if alert.metric and each.windows]
    return [alert for _, alert in sorted(falls, key=lambda fall: -fall[0])[:most]]


def _recent(snapshot: Snapshot, monitor: MonitorState, wanted: str | None) -> list[ModelSummary]:
    """The part that changes only with the windows."""
    if not monitor.settings:
        return []
    choices = [grain for grain in monitor.settings.grains if grain == wanted] or monitor.settings.grains
    store = MonitorStore(snapshot.connection, monitor.monitor)
    grains = snapshot.readable_grains(store.monitor, store.models.names(), choices)
    last_days, found = store.base_windows.newest_days(), []
    for grain in set(grains.values()):
        models = [model for model in grains if grains[model] == grain]
        newest = store.windows.newest(models, grain, SPARK_WINDOWS, _NUMBERS)
        found += [
            ModelSummary(SeriesKey(store.monitor, model), grain, newest[model], last_days[model]) for model in models
        ]
    return found


def _badness(summary: ModelSummary) -> tuple[int, float, SeriesKey]:
    fall = min((change for metric in HEADLINES if (change := summary.change(metric)) is not None), default=0)
    return HEALTHS.index(summary.health), fall, summary.key
