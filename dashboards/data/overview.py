"""How every model stands now."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from rocmon.dashboards.data.snapshot import Snapshot
from rocmon.dashboards.words import HEADLINES
from rocmon.metrics.catalog import METRICS
from rocmon.store.activity import StoredAlert, StoredStanding, read_alerts, read_healths
from rocmon.store.browsing import StoredMonitor, StoredWindow, newest_days, newest_windows
from rocmon.windows import Grain

SPARK_WINDOWS = 54
"""A year of weeks."""
HEALTHS = ("degraded", "alerting", "unjudgeable", "learning", "unwatched", "healthy", "retired")
"""Worst first."""
_NUMBERS = (*(column for name in HEADLINES for column in METRICS[name].columns), "n", "n_labelled", "n_unlabelled")


@dataclass(frozen=True)
class ModelSummary:
    monitor: str
    model: str
    grain: Grain
    windows: Sequence[StoredWindow]
    """The last few."""
    newest_row_day: int | None
    standings: Sequence[StoredStanding] = ()
    alerts: Sequence[StoredAlert] = ()

    @cached_property
    def latest(self) -> StoredWindow | None:
        """The newest final window."""
        return next((window for window in reversed(self.windows) if window.status == "final"), None)

    @cached_property
    def baselines(self) -> dict[str, float]:
        return {standing.metric: standing.baseline for standing in self.standings if standing.baseline is not None}

    @property
    def firing(self) -> list[StoredAlert]:
        return [alert for alert in self.alerts if alert.state == "firing"]

    @property
    def health(self) -> str:
        return health_of(self.standings, self.alerts)

    def value(self, name: str) -> float | None:
        return self.latest.numbers[name] if self.latest else None

    def change(self, metric: str) -> float | None:
        value = self.value(metric)
        return value - self.baselines[metric] if value is not None and metric in self.baselines else None


def health_of(standings: Sequence[StoredStanding], alerts: Sequence[StoredAlert]) -> str:
    """The worst that can be said of a model. It is healthy only if every watched metric is."""
    found = {standing.health for standing in standings} or {"unwatched"}
    found |= {"degraded" if alert.rule == "degraded" else "alerting" for alert in alerts if alert.state == "firing"}
    return min(found, key=HEALTHS.index)


def summaries(snapshot: Snapshot, grain: str | None) -> list[ModelSummary]:
    """Worst first. Each model is at the given grain if it has that, and else at its readable one."""
    standings, alerts = defaultdict(list), defaultdict(list)
    for standing in read_healths(snapshot.connection):
        standings[standing.monitor, standing.model].append(standing)
    for alert in read_alerts(snapshot.connection):
        if alert.state != "withdrawn":
            alerts[alert.monitor, alert.model].append(alert)
    found = [
        replace(each, standings=standings[name, each.model], alerts=alerts[name, each.model])
        for name, monitor in snapshot.monitors.items()
        for each in snapshot.cached(name, ("recent", grain), partial(_recent, snapshot, monitor, grain))
    ]
    return sorted(found, key=_badness)


def largest_falls(models: Sequence[ModelSummary], most: int) -> list[StoredAlert]:
    """The episodes, firing or past, that did the most harm: by how far a metric fell, times for how long."""

    def harm(model: ModelSummary, alert: StoredAlert) -> float:
        end = alert.ended_at or model.windows[-1].end
        return ((alert.baseline or 0) - (alert.value or 0)) * (end - alert.began_at)

    falls = [(harm(each, alert), alert) for each in models for alert in each.alerts if alert.metric and each.windows]
    return [alert for _, alert in sorted(falls, key=lambda fall: -fall[0])[:most]]


def _recent(snapshot: Snapshot, monitor: StoredMonitor, wanted: str | None) -> list[ModelSummary]:
    """The part that changes only with the windows."""
    if not monitor.settings:
        return []
    choices = [grain for grain in monitor.settings.grains if grain == wanted] or monitor.settings.grains
    grains = snapshot.readable_grains(monitor.name, monitor.models, choices)
    last_days, found = newest_days(snapshot.connection, monitor.name), []
    for grain in set(grains.values()):
        models = [model for model in grains if grains[model] == grain]
        newest = newest_windows(snapshot.connection, monitor.name, models, grain, SPARK_WINDOWS, _NUMBERS)
        found += [ModelSummary(monitor.name, model, grain, newest[model], last_days[model]) for model in models]
    return found


def _badness(glance: ModelSummary) -> tuple[int, float, str, str]:
    fall = min((change for metric in HEADLINES if (change := glance.change(metric)) is not None), default=0)
    return HEALTHS.index(glance.health), fall, glance.monitor, glance.model
