"""The store as Prometheus gauges. Each scrape reads it afresh, so any process gives the same answer."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily

from rocmon.alerts.alert import Rule
from rocmon.config import Config
from rocmon.metrics.catalog import METRICS
from rocmon.service.summary import MonitorSummary
from rocmon.store import Store
from rocmon.store.tables.windows import PublishedWindows, StoredWindow
from rocmon.windows import Grain, Moment

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_OF_WINDOWS = {
    **{name: (name, f"{metric.title} in the newest final window.") for name, metric in METRICS.items()},
    "window_end_timestamp_seconds": (None, "When the newest final window ended."),
    "window_rows": ("n", "Predictions in the newest final window."),
    "window_labelled_rows": ("n_labelled", "Labelled predictions in the newest final window."),
}


def exposition(config: Config, store: Store, now: Moment) -> bytes:
    with store.snapshot() as connection:
        summaries = [MonitorSummary.of(connection, name, monitor) for name, monitor in config.monitors.items()]
        windows = [(name, *row) for name in config.monitors for row in PublishedWindows(connection, name).latest()]
    return generate_latest(_Gauges(summaries, windows, now))


@dataclass(frozen=True)
class _Gauges:
    summaries: Sequence[MonitorSummary]
    windows: Sequence[tuple[str, str, Grain, StoredWindow]]
    now: Moment

    def collect(self) -> Iterator[GaugeMetricFamily]:
        for name, (column, meaning) in _OF_WINDOWS.items():
            rows = ((*labels, window.numbers[column] if column else window.end) for *labels, window in self.windows)
            yield _gauge(name, meaning, "monitor model grain", rows)
        yield _gauge("alerts_firing", "Alerts that are firing.", "monitor model rule", self._firing())
        health = ((o.monitor, s.model, s.metric, s.health, 1) for o in self.summaries for s in o.healths)
        yield _gauge("health", "1 for the state that a watched metric is in.", "monitor model metric state", health)
        for name, meaning, figure in self._of_monitors():
            yield _gauge(name, meaning, "monitor", ((each.monitor, figure(each)) for each in self.summaries))

    def _of_monitors(self) -> Iterator[tuple[str, str, Callable[[MonitorSummary], float | None]]]:
        yield "last_good_pass_timestamp_seconds", "When the last good pass began.", lambda o: o.last_good_pass_at
        yield (
            "last_good_pass_age_seconds",
            "Time since the last good pass began.",
            lambda o: o.last_good_pass_at and self.now - o.last_good_pass_at,
        )
        yield "last_pass_failed", "1 if the last pass failed.", lambda o: bool(o.error)
        yield "pass_overdue", "1 if passes seem to have stopped.", lambda o: o.is_late(self.now)
        yield "undelivered_messages", "Messages that wait in the outbox.", lambda o: len(o.unsent)

    def _firing(self) -> Iterator[tuple[str, str, str, int]]:
        """With zeros, so that a series does not appear out of nothing when its first alert fires."""
        for each in self.summaries:
            counts = Counter[tuple[str, str]]((alert.model or "", alert.rule) for alert in each.firing)
            of_models = [(s.model, rule) for s in each.healths for rule in get_args(Rule) if rule != "run_failed"]
            for model, rule in sorted({("", "run_failed"), *of_models, *counts}):
                yield each.monitor, model, rule, counts[model, rule]


def _gauge(name: str, meaning: str, labels: str, rows: Iterable[Sequence[Any]]) -> GaugeMetricFamily:
    """Each row is the labels' values and then the figure. An undefined figure has no sample."""
    gauge = GaugeMetricFamily(f"rocmon_{name}", meaning, labels=labels.split())
    for *values, figure in rows:
        if figure is not None:
            gauge.add_metric(values, figure)
    return gauge
