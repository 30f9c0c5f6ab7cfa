"""What is compared: a model over some days."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from rocmon.arrays import Floats
from rocmon.errors import ConfigError, did_you_mean, listing
from rocmon.metrics.catalog import Metric, measure
from rocmon.metrics.inputs import MetricInputs
from rocmon.metrics.values import Values, public_values
from rocmon.store.browsing import Shelf
from rocmon.store.ledger import BaseWindow
from rocmon.store.pooling import EXACT_UP_TO, History
from rocmon.store.reading import Selection, check_names
from rocmon.store.schema import WHOLE, models
from rocmon.windows import ALL_TIME, Calendar, Grain, Span, date_of

POOLED = (
    "These figures pool all of each side's days, so their gap can differ from the mean over blocks that the "
    "verdict tests. Their 95% intervals leave out the variation between days."
)


@dataclass(frozen=True)
class Subject:
    monitor: str
    model: str
    days: Span = ALL_TIME


@dataclass(frozen=True)
class Side:
    subject: Subject
    name: str
    days: Span
    """From the first day with rows to the last."""
    labelled_days: frozenset[int]
    exact: bool
    """False if there are so many rows that sketches were used, and AUCs are within 0.001."""
    inputs: MetricInputs
    """All the rows as one window. `inputs.ranking.points` gives the ROC curve."""
    values: Values
    """The counts and metrics of `rocmon_metrics`."""
    members: Sequence[BaseWindow]
    history: History
    """Can only be read while the connection is open."""

    @classmethod
    def load(cls, connection: sa.Connection, subject: Subject, thin: bool = False) -> "Side":
        if not (history := History.of(connection, subject.monitor, subject.model)):
            raise ConfigError(f'The monitor "{subject.monitor}" has no model "{subject.model}".')
        policy, members = history.policy, history.ledger.base_windows(subject.days, subject.model)
        if not members:
            every = history.ledger.base_windows(ALL_TIME, subject.model)
            has = f" It has some from {dates(extent([member.day for member in every]))}." if every else ""
            raise ConfigError(f'"{subject.model}" has no predictions on those days.{has}')
        if policy.assumes_negative:
            # Days that hold only their positives so far would leave every rate undefined.
            ends = {m.day: m.window(policy.settings.calendar).end for m in members if m.unlabelled}
            young = min(
                (day for day, end in ends.items() if policy.now < end + policy.label_wait), default=ALL_TIME.end
            )
            members = [member for member in members if member.day < young] or members
        days = extent([member.day for member in members])
        labelled = frozenset(member.day for member in members if member.labels or policy.assumes_negative)
        exact = not thin and sum(member.n for member in members) <= EXACT_UP_TO
        pooled = history.added([(member, 0) for member in members], WHOLE, exact=exact)
        assert pooled
        inputs = history.inputs(pooled.tally)
        thresholds = {policy.threshold(subject.model, history.probabilities, member.day) for member in members}
        values = public_values(inputs, thresholds.pop() if len(thresholds) == 1 else None)
        return cls(subject, subject.model, days, labelled, exact, inputs, values, members, history)

    @property
    def calendar(self) -> Calendar:
        return self.history.policy.settings.calendar

    @property
    def dates(self) -> str:
        return dates(self.days)

    def over_time(self, metric: Metric, grain: Grain, spans: Sequence[Span]) -> Floats:
        """A metric for each of some windows: as stored where that is all within the days, and else pooled."""
        ledger, midnight = self.history.ledger, self.calendar.midnight
        start, end = midnight(self.days.start), midnight(self.days.end)
        shelf = Shelf(ledger.connection, ledger.monitor, self.subject.model)
        found = shelf.group_windows(grain, start, end, WHOLE, [WHOLE], [metric.name]).values()
        stored = {(each.start, each.end): each.numbers[metric.name] for each in found if each.end <= end}
        values = np.array([stored.get((midnight(span.start), midnight(span.end))) for span in spans], np.float64)
        missing = np.flatnonzero(np.isnan(values)).tolist()
        values[missing] = self.measure(metric, [spans[place] for place in missing])
        return values

    def measure(self, metric: Metric, spans: Sequence[Span], only: Collection[int] | None = None) -> Floats:
        """A metric for each of some spans, from all its labelled days there or `only` some."""
        days = self.labelled_days if only is None else only
        places = {day: place for place, span in enumerate(spans) for day in range(span.start, span.end) if day in days}
        members = [(member, places[member.day]) for member in self.members if member.day in places]
        values = np.full(len(spans), np.nan)
        if pooled := self.history.added(members, WHOLE, exact=self.exact):
            values[pooled.groups] = measure(self.history.inputs(pooled.tally), [metric])[metric.name]
        return values


def extent(days: Collection[int]) -> Span:
    return Span(min(days), max(days) + 1)


def dates(days: Span) -> str:
    return f"{date_of(days.start)} to {date_of(days.end - 1)}"


def find_models(connection: sa.Connection, names: Sequence[str], monitor: str | None = None) -> list[tuple[str, str]]:
    """The monitor and model for each name, which is a model's or MONITOR/MODEL. No names stand for all."""
    check_names(connection, Selection(monitor))
    rows = connection.execute(sa.select(models.c.monitor, models.c.model))
    stored = sorted((owner, model) for owner, model in rows if monitor in {None, owner})

    def find(name: str) -> tuple[str, str]:
        matches = [key for key in stored if key[1] == name] or [key for key in stored if "/".join(key) == name]
        if len(matches) > 1:
            raise ConfigError(f'Several monitors have a model "{name}". Choose from {listing(map("/".join, matches))}.')
        if not matches:
            known = sorted({model for _, model in stored})
            has = f"It has: {listing(known) or 'none'}.{did_you_mean(name, known)}"
            raise ConfigError(f'The store has no model "{name}". {has}')
        return matches[0]

    return list(map(find, names)) or stored
