"""The series, grain and dates that a page is about."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rocmon.alerts.alert import Alert
from rocmon.config import Settings
from rocmon.config.thresholds import Step
from rocmon.dashboards import words
from rocmon.dashboards.data.snapshot import Snapshot
from rocmon.keys import SeriesKey
from rocmon.metrics.catalog import METRICS
from rocmon.metrics.numbers import Numbers
from rocmon.policy import WindowPolicy
from rocmon.pooling.model import Members, ModelTallies
from rocmon.store import MonitorStore
from rocmon.store.table import WindowRange
from rocmon.store.tables.health import MetricHealth
from rocmon.store.tables.windows import StoredWindow
from rocmon.windows import ALL_TIME, Calendar, Day, Grain, Period, Span

MOST_WINDOWS = 1500
"""More would not be told apart on a screen."""


@dataclass(frozen=True)
class Scope:
    snapshot: Snapshot
    tallies: ModelTallies
    key: SeriesKey
    grain: Grain
    days: Span = ALL_TIME

    @property
    def store(self) -> MonitorStore:
        return self.tallies.store

    @property
    def policy(self) -> WindowPolicy:
        return self.tallies.policy

    @property
    def settings(self) -> Settings:
        return self.policy.settings

    @property
    def calendar(self) -> Calendar:
        return self.settings.calendar

    @property
    def edition(self) -> Hashable:
        return self.snapshot.edition(self.key.monitor), self.tallies.provisional

    @property
    def whole(self) -> Scope:
        return replace(self, key=self.key.whole)

    def by(self, segment: str) -> Scope:
        """For all values of a segment."""
        return replace(self, key=replace(self.key.whole, segment=segment))

    def coarsened(self, most: int) -> Scope:
        """At the finest grain from its own on that has no more than so many windows, or else at the coarsest."""
        coarser = self.settings.grains[self.settings.grains.index(self.grain) + 1 :]
        return replace(self, grain=coarser[0]).coarsened(most) if coarser and len(self.windows) > most else self

    def cached[T](self, about: Hashable, compute: Callable[[], T]) -> T:
        """Something that depends only on this scope and on `about`."""
        return self.snapshot.cached((self.edition, self.key, self.grain, self.days, about), compute)

    def range(self, period: Period) -> WindowRange:
        return WindowRange([self.key.model], self.grain, period)

    @cached_property
    def windows(self) -> list[StoredWindow]:
        """Those that overlap the dates, oldest first."""
        period = self.calendar.period(self.days)
        return self.cached(
            "windows", lambda: self.store.windows.overlapping(self.key, self.grain, period, MOST_WINDOWS)
        )

    @property
    def members(self) -> Members:
        about = self.edition, "members", self.key.model, self.days
        return self.snapshot.cached(about, lambda: self.tallies.members(self.days))

    @cached_property
    def alerts(self) -> list[Alert]:
        """Newest first."""
        found = reversed(self.store.alerts.by_beginning(model=self.key.model))
        return [alert for alert in found if alert.state != "withdrawn" and alert.series == self.key]

    @cached_property
    def healths(self) -> list[MetricHealth]:
        return self.store.health.all(model=self.key.model)

    @property
    def baselines(self) -> dict[str, float]:
        """By watched metric. They are the whole model's, so a segment has none."""
        return baselines_of(self.healths) if self.key.is_whole else {}

    def baseline(self, metric: str | None = None) -> Scope | None:
        """The model and the days that a metric is judged against. Without one, those of the AUC or else of any."""
        for health in sorted(self.healths, key=lambda each: each.metric != "auc"):
            if metric in (None, health.metric) and health.baseline_start and health.baseline_end:
                key = replace(self.key, model=health.baseline_model or self.key.model)
                days = self.calendar.days(Period(health.baseline_start, health.baseline_end))
                tallies = ModelTallies.of(self.snapshot.connection, key)
                return replace(self, tallies=tallies, key=key, days=days) if tallies else None
        return None

    @property
    def steps(self) -> Sequence[Step]:
        """The model's thresholds in order of date."""
        return self.policy.steps(self.key.model)

    @property
    def has_probabilities(self) -> bool:
        return self.tallies.traits.probabilities

    @property
    def has_matrix(self) -> bool:
        return bool(self.settings.prediction or self.steps)

    @property
    def metrics(self) -> list[str]:
        """Those that this model can have at all."""
        return [name for name in METRICS if not self._lacks(name)]

    def threshold_on(self, day: Day) -> float | None:
        (value,) = self.policy.thresholds(np.array([self.key.model], object), np.array([day])).tolist()
        return None if math.isnan(value) else float(value)

    def label(self, window: StoredWindow) -> str:
        return words.window(self.grain, window.start, self.calendar.zone)

    def why_undefined(self, metric: str, numbers: Numbers, status: str = "final") -> str:
        """A sentence on why a metric has no value."""
        if self.policy.assumes_negative and status != "final":
            reason = "rows without a label only count as negative once label_delay has passed"
        elif METRICS[metric].needs == "probabilities" and numbers["n_labelled"]:
            reason = "a score lies outside 0 to 1"
        else:
            reason = METRICS[metric].undefined if numbers["n_labelled"] else "no row is labelled"
        return f"Undefined, because {self._lacks(metric) or reason}."

    def _lacks(self, metric: str) -> str | None:
        needs = METRICS[metric].needs
        if needs in ("scores", "probabilities") and not self.settings.score:
            return "only decisions are logged"
        if needs == "probabilities" and not self.has_probabilities:
            return "the scores are not probabilities"
        return "the model has no threshold" if needs in ("matrix", "decisions") and not self.has_matrix else None


def baselines_of(healths: Iterable[MetricHealth]) -> dict[str, float]:
    return {each.metric: each.baseline for each in healths if each.baseline is not None}
