"""The model, grain, dates and segment that a page is about."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rocmon.config import Settings
from rocmon.config.thresholds import Step
from rocmon.dashboards import words
from rocmon.dashboards.data.cache import T
from rocmon.dashboards.data.snapshot import Snapshot
from rocmon.metrics.catalog import METRICS
from rocmon.store.activity import StoredAlert, StoredStanding, read_alerts, read_healths
from rocmon.store.browsing import Numbers, Shelf, StoredWindow
from rocmon.store.pooling import History
from rocmon.store.schema import WHOLE
from rocmon.windows import ALL_TIME, Calendar, Grain, Span

MOST_WINDOWS = 1500
"""More would not be told apart on a screen."""


@dataclass(frozen=True)
class Scope:
    snapshot: Snapshot
    history: History
    grain: Grain
    days: Span = ALL_TIME
    segment: str = WHOLE
    value: str = WHOLE

    @property
    def monitor(self) -> str:
        return self.history.ledger.monitor

    @property
    def model(self) -> str:
        return self.history.model

    @property
    def settings(self) -> Settings:
        return self.history.policy.settings

    @property
    def calendar(self) -> Calendar:
        return self.settings.calendar

    @property
    def shelf(self) -> Shelf:
        return Shelf(self.snapshot.connection, self.monitor, self.model)

    @property
    def whole(self) -> "Scope":
        return replace(self, segment=WHOLE, value=WHOLE)

    def coarsened(self, most: int) -> "Scope":
        """At the finest grain from its own on that has no more than so many windows, or else at the coarsest."""
        coarser = self.settings.grains[self.settings.grains.index(self.grain) + 1 :]
        return replace(self, grain=coarser[0]).coarsened(most) if coarser and len(self.windows) > most else self

    def cached(self, about: Hashable, compute: Callable[[], T]) -> T:
        """Something that depends only on this scope and on `about`."""
        scope = self.model, self.grain, self.days, self.segment, self.value
        return self.snapshot.cached(self.monitor, (scope, about), compute)

    @property
    def moments(self) -> tuple[int, int]:
        """When the dates start and end."""
        return self.calendar.midnight(self.days.start), self.calendar.midnight(self.days.end)

    @cached_property
    def windows(self) -> list[StoredWindow]:
        """Those that overlap the dates, oldest first."""
        start, end = self.moments
        return self.cached(
            "windows", lambda: self.shelf.windows(self.grain, start, end, self.segment, self.value, MOST_WINDOWS)
        )

    @cached_property
    def alerts(self) -> list[StoredAlert]:
        found = read_alerts(self.snapshot.connection, monitor=self.monitor, model=self.model)
        return [
            alert
            for alert in found
            if alert.state != "withdrawn"
            and (alert.segment or WHOLE, alert.segment_value or WHOLE) == (self.segment, self.value)
        ]

    @cached_property
    def standings(self) -> list[StoredStanding]:
        return read_healths(self.snapshot.connection, monitor=self.monitor, model=self.model)

    @property
    def baselines(self) -> dict[str, float]:
        """By watched metric. They are the whole model's, so a segment has none."""
        standings = self.standings if self.segment == WHOLE else []
        return {standing.metric: standing.baseline for standing in standings if standing.baseline is not None}

    def baseline(self, metric: str | None = None) -> "Scope | None":
        """The model and the days that a metric is judged against. Without one, those of the AUC or else of any."""
        for standing in sorted(self.standings, key=lambda each: each.metric != "auc"):
            if metric in (None, standing.metric) and standing.baseline_start and standing.baseline_end:
                history = History.of(self.snapshot.connection, self.monitor, standing.baseline_model or self.model)
                days = self._days_between(standing.baseline_start, standing.baseline_end)
                return replace(self, history=history, days=days) if history else None
        return None

    @property
    def steps(self) -> Sequence[Step]:
        """The model's thresholds in order of date."""
        return self.history.policy.steps(self.model, self.history.probabilities)

    @property
    def has_matrix(self) -> bool:
        return bool(self.settings.prediction or self.steps)

    @property
    def metrics(self) -> list[str]:
        """Those that this model can have at all."""
        return [name for name in METRICS if not self._lacks(name)]

    def threshold_on(self, day: int) -> float | None:
        return self.history.policy.threshold(self.model, self.history.probabilities, day)

    def label(self, window: StoredWindow) -> str:
        return words.window(self.grain, window.start, self.calendar.zone)

    def days_of(self, window: StoredWindow) -> Span:
        return self._days_between(window.start, window.end)

    def why_undefined(self, metric: str, numbers: Numbers, status: str = "final") -> str:
        """A sentence on why a metric has no value."""
        if self.history.policy.assumes_negative and status != "final":
            reason = "rows without a label only count as negative once label_delay has passed"
        else:
            reason = METRICS[metric].undefined if numbers["n_labelled"] else "no row is labelled"
        return f"Undefined, because {self._lacks(metric) or reason}."

    def _days_between(self, start: int, end: int) -> Span:
        return Span(self.calendar.day_at(start), self.calendar.day_at(end - 1) + 1)

    def _lacks(self, metric: str) -> str | None:
        needs = METRICS[metric].needs
        if needs in ("scores", "probabilities") and not self.settings.score:
            return "only decisions are logged"
        if needs == "probabilities" and not self.history.probabilities:
            return "the scores are not probabilities"
        return "the model has no threshold" if needs in ("matrix", "decisions") and not self.has_matrix else None
