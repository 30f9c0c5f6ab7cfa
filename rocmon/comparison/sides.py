"""What is compared: a model over some days."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from rocmon.arrays import Floats, Ints
from rocmon.errors import ConfigError, did_you_mean, listing
from rocmon.keys import SeriesKey
from rocmon.metrics.catalog import Metric, measure
from rocmon.metrics.sample import Sample
from rocmon.pooling.model import ModelTallies
from rocmon.store.monitor_store import check_names
from rocmon.store.table import WindowRange
from rocmon.store.tables.base_windows import BaseWindows
from rocmon.store.tables.models import ModelStore
from rocmon.store.tables.windows import Selection
from rocmon.windows import ALL_TIME, Grain, Period, Span, date_of

POOLED = (
    "These figures pool all of each side's days, so their gap can differ from the mean over blocks that the "
    "verdict tests. Their 95% intervals leave out the variation between days."
)


@dataclass(frozen=True)
class Subject:
    key: SeriesKey
    days: Span = ALL_TIME


@dataclass(frozen=True)
class Side:
    key: SeriesKey
    name: str
    sample: Sample
    labelled_days: Ints
    members: BaseWindows
    tallies: ModelTallies
    """Can only be read while the connection is open."""

    @classmethod
    def load(cls, connection: sa.Connection, subject: Subject, approximate: bool = False) -> "Side":
        key = subject.key
        if not (tallies := ModelTallies.of(connection, key)):
            raise ConfigError(f'The monitor "{key.monitor}" has no model "{key.model}".')
        if not (members := tallies.members(subject.days)):
            has = (
                f" It has some from {dates(Span.around(every.day))}."
                if (every := tallies.base_windows(ALL_TIME))
                else ""
            )
            raise ConfigError(f'"{key.model}" has no predictions on those days.{has}')
        labelled = np.unique(members.day[(members.labels > 0) | tallies.policy.assumes_negative])
        return cls(
            key, key.model, tallies.samples(members, key.segment, approximate)[key.value], labelled, members, tallies
        )

    @property
    def days(self) -> Span:
        return self.sample.days

    def over_time(self, metric: Metric, grain: Grain, spans: Sequence[Span]) -> Floats:
        """A metric for each of some windows: as stored where that is all within the days, and else pooled."""
        key, period = self.key, self.tallies.calendar.period
        within = WindowRange([key.model], grain, period(self.days))
        found = self.tallies.store.windows.by_value(within, key.segment, [key.value], [metric.name]).values()
        stored = {
            Period(each.start, each.end): each.numbers[metric.name] for each in found if each.end <= within.period.end
        }
        values = np.array([stored.get(period(span)) for span in spans], np.float64)
        missing = np.flatnonzero(np.isnan(values)).tolist()
        values[missing] = self.measure(metric, [spans[place] & self.days for place in missing], self.labelled_days)
        return values

    def measure(self, metric: Metric, spans: Sequence[Span], days: Ints) -> Floats:
        """A metric for each of some spans, from just these days."""
        values, places = np.full(len(spans), np.nan), np.flatnonzero(list(map(len, spans)))
        periods = [self.tallies.calendar.period(spans[place]) for place in places.tolist()]
        pooled = self.tallies.pooled(
            self.members[np.isin(self.members.day, days)], periods, self.key, self.sample.approximate
        )
        values[places[pooled.places]] = measure(pooled.inputs, [metric])[metric.name]
        return values


def dates(days: Span) -> str:
    return f"{date_of(days.start)} to {date_of(days.end - 1)}"


def find_models(connection: sa.Connection, names: Sequence[str], monitor: str | None = None) -> list[SeriesKey]:
    """Each name is a model's, or MONITOR/MODEL. No names stand for all."""
    check_names(connection, Selection(monitor))
    stored = ModelStore(connection, monitor).all()

    def find(name: str) -> SeriesKey:
        matches = [key for key in stored if key.model == name] or [key for key in stored if key.path == name]
        if len(matches) > 1:
            raise ConfigError(
                f'Several monitors have a model "{name}". Choose from {listing(key.path for key in matches)}.'
            )
        if not matches:
            known = sorted({key.model for key in stored})
            has = f"It has: {listing(known) or 'none'}.{did_you_mean(name, known)}"
            raise ConfigError(f'The store has no model "{name}". {has}')
        return matches[0]

    return list(map(find, names)) or stored
