"""What an address asks for."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from functools import cached_property

from rocmon.alerts.alert import Alert
from rocmon.dashboards.data.overview import summaries
from rocmon.dashboards.data.scope import Scope
from rocmon.dashboards.data.snapshot import Snapshot
from rocmon.errors import did_you_mean
from rocmon.keys import SeriesKey
from rocmon.links import page_link
from rocmon.pooling.model import ModelTallies
from rocmon.windows import Moment, Span, iso, moment_of

SHARED = ("monitor", "model", "grain", "from", "to", "segment", "value", "metric", "window", "provisional")
"""The choices that go along from page to page."""


class NothingToShowError(Exception):
    """Takes the place of a page, with what to do next."""

    def __init__(self, title: str, advice: str, action: tuple[str, str] | None = None) -> None:
        super().__init__(title)
        self.title, self.advice, self.action = title, advice, action


@dataclass(frozen=True)
class Address:
    prefix: str
    page: str
    choices: Mapping[str, str]

    def link(self, page: str, /, **changes: str | None) -> str:
        """To another page, about the same things."""
        return page_link(self.prefix, page, **{name: self.choices.get(name) for name in SHARED} | changes)

    def here(self, /, **changes: str | None) -> str:
        return page_link(self.prefix, self.page, **{**self.choices, **changes})

    def fresh(self, page: str, /, **choices: str | None) -> str:
        """To a page, with none of the present choices."""
        return page_link(self.prefix, page, **choices)

    def of_alert(self, page: str, alert: Alert) -> str:
        """To the window that raised an alert, at the model's readable grain."""
        where = {"monitor": alert.monitor, "model": alert.model, "segment": alert.segment, "value": alert.segment_value}
        window = None if alert.window_start is None else iso(alert.window_start)
        return self.fresh(page, **where, metric=alert.metric, window=window)

    def number(self, name: str, low: float = -math.inf, high: float = math.inf) -> float | None:
        """A choice that is a number strictly between two others."""
        try:
            value = float(self.choices.get(name, ""))
        except ValueError:
            return None
        return value if low < value < high else None


@dataclass(frozen=True)
class View(Address):
    snapshot: Snapshot
    now: Moment

    @property
    def is_provisional(self) -> bool:
        """Whether days that are not final are taken in."""
        return self.choices.get("provisional") == "yes"

    @cached_property
    def scope(self) -> Scope:
        """The defaults are the worst model, its readable grain, all rows and all dates."""
        key, tallies = self._model()
        settings = tallies.policy.settings
        grains = [grain for grain in settings.grains if grain == self.choices.get("grain")] or settings.grains
        grain = self.snapshot.readable_grains(key.monitor, [key.model], grains)[key.model]
        segment, value = self.choices.get("segment", ""), self.choices.get("value")
        if segment in settings.segment_columns and value:
            key = replace(key, segment=segment, value=value)
        return Scope(self.snapshot, tallies, key, grain, Span.between(self.date("from"), self.date("to")))

    @cached_property
    def chosen_place(self) -> int | None:
        """Which of the scope's windows holds the moment in the address, so that it survives a change of grain."""
        try:
            chosen = datetime.fromisoformat(self.choices.get("window", ""))
        except ValueError:
            return None
        moment = moment_of(chosen if chosen.tzinfo else chosen.replace(tzinfo=UTC))
        return next((place for place, each in enumerate(self.scope.windows) if each.start <= moment < each.end), None)

    def _model(self) -> tuple[SeriesKey, ModelTallies]:
        monitor, model = self.choices.get("monitor"), self.choices.get("model")
        if not (known := self.snapshot.models):
            raise no_results(self)
        fitting = [key for key in known if monitor in (None, key.monitor) and model in (None, key.model)]
        if len(fitting) > 1:
            fitting = [next(filter(set(fitting).__contains__, (each.key for each in summaries(self.snapshot, None))))]
        if not fitting or not (tallies := ModelTallies.of(self.snapshot.connection, fitting[0], self.is_provisional)):
            hint = did_you_mean(model, [key.model for key in known if key.model != model]) if model else ""
            title = f'There is no model "{model}"' if model else f'There is no monitor "{monitor}"'
            raise NothingToShowError(
                title, f"It may have been renamed or forgotten.{hint}", ("See all models", self.fresh(""))
            )
        return fitting[0], tallies

    def date(self, name: str) -> date | None:
        try:
            return date.fromisoformat(self.choices[name]) if name in self.choices else None
        except ValueError:
            action = "Show all dates", self.here(**{"from": None, "to": None})
            raise NothingToShowError(
                f'"{self.choices[name]}" is not a date', "Write it like 2026-03-01.", action
            ) from None


def no_results(address: Address) -> NothingToShowError:
    advice = "Models appear here by themselves once a pass has read their predictions. `rocmon run` starts one."
    return NothingToShowError("No results yet", advice, ("See how the passes went", address.fresh("service")))
