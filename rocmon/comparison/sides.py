"""What is compared: a model over some days."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
import sqlalchemy as sa

from rocmon.arrays import Floats, Ints
from rocmon.errors import ConfigError, did_you_mean, listing
from rocmon.keys import WHOLE, SeriesKey
from rocmon.labelling.selection import Selective
from rocmon.metrics.catalog import Metric, measure
from rocmon.metrics.differences import SHORTEST_BLOCK, blocks
from rocmon.metrics.sample import Sample
from rocmon.pooling.model import Members, ModelTallies, is_large
from rocmon.store.monitor_store import check_names
from rocmon.store.table import WindowRange
from rocmon.store.tables.models import ModelStore
from rocmon.store.tables.windows import Selection
from rocmon.windows import ALL_TIME, Day, Grain, Period, Span, dates
from rocmon.withheld import why_selective

POOLED = (
    "These figures pool all of each side's days, so their gap can differ from the mean over blocks that the "
    "verdict tests. Their 95% intervals leave out the variation between days."
)


@dataclass(frozen=True)
class Subject:
    key: SeriesKey
    days: Span = ALL_TIME
    provisional: bool = False


@dataclass(frozen=True)
class Side:
    key: SeriesKey
    name: str
    members: Members
    tallies: ModelTallies
    """Can only be read while the connection is open."""
    approximate: bool

    @classmethod
    def load(cls, connection: sa.Connection, subject: Subject, approximate: bool = False) -> Side:
        key = subject.key
        if not (tallies := ModelTallies.of(connection, key, subject.provisional)):
            raise ConfigError(f'The monitor "{key.monitor}" has no model "{key.model}".')
        if not (members := tallies.members(subject.days)).base:
            every = tallies.base_windows(ALL_TIME)
            has = f" It has some from {dates(Span.around(every.day))}." if every else ""
            raise ConfigError(f'"{key.model}" has no predictions on those days.{has}')
        return cls(key, key.model, members, tallies, approximate or is_large(members.base))

    @cached_property
    def sample(self) -> Sample:
        return self.tallies.samples(self.members, approximate=self.approximate)[WHOLE]

    @cached_property
    def selective(self) -> Selective | None:
        return self.tallies.selective(self.sample)

    def why_unjudgeable(self, metric: Metric) -> str | None:
        return why_selective(self.selective, metric.name) if self.members.have_rates else self.members.not_final

    @property
    def days(self) -> Span:
        return Span.around(self.members.base.day)

    @property
    def labelled_days(self) -> Ints:
        base = self.members.base
        return np.unique(base.day[((base.labels > 0) | self.tallies.policy.assumes_negative) & self.members.have_rates])

    def on(self, days: Ints) -> Side:
        base = self.members.base[np.isin(self.members.base.day, days)]
        return self if len(base) == len(self.members.base) else replace(self, members=replace(self.members, base=base))

    def periods(self, spans: Sequence[Span]) -> list[Period]:
        return [self.tallies.calendar.period(span) for span in spans]

    def over_time(self, metric: Metric, grain: Grain, spans: Sequence[Span]) -> Floats:
        """A metric for each of some windows: as stored where that has just the side's rows, and else pooled."""
        base, periods = self.members.base, self.periods(spans)
        within = WindowRange([self.key.model], grain, self.tallies.calendar.period(self.days))
        found = self.tallies.store.windows.by_value(within, WHOLE, [WHOLE], [metric.name, "n"]).values()
        stored = {
            each.start: each.numbers[metric.name]
            for each in found
            if self.members.have_rates
            and each.numbers["n"] == base.n[slice(*base.start.searchsorted([each.start, each.end]))].sum()
        }
        values = np.array([stored.get(each.start) for each in periods], np.float64)
        missing = np.flatnonzero(np.isnan(values)).tolist()
        values[missing] = self.measure(metric, [spans[place] for place in missing])
        return values

    def measure(self, metric: Metric, spans: Sequence[Span]) -> Floats:
        """A metric for each of some spans."""
        values, places = np.full(len(spans), np.nan), np.flatnonzero([len(span & self.days) for span in spans])
        if self.members.have_rates:
            periods = self.periods([spans[place] & self.days for place in places.tolist()])
            pooled = self.tallies.pooled(self.members.base, periods, self.key, self.approximate)
            values[places[pooled.places]] = measure(pooled.inputs, [metric])[metric.name]
        return values


def shared_days(sides: Sequence[Side]) -> Ints | None:
    """Those on which all have labels. None if there are none, or too few to judge where their own periods are not."""
    common = reduce(np.intersect1d, (side.labelled_days for side in sides))
    if not len(common):
        return None
    have_periods = all(len(np.setdiff1d(side.labelled_days, common)) >= 2 * SHORTEST_BLOCK for side in sides)
    return None if have_periods and len(blocks(Span.around(common))) < 2 else common


def two_periods(tallies: ModelTallies, own: Span, other: Span) -> tuple[Span, Span]:
    """Open ends are filled so that the periods adjoin. With no date at all, the final days are cut in half."""
    if own.start == ALL_TIME.start < other.start:
        return own & Span(own.start, other.start), other
    if other.start >= own.end:
        return own, other
    if other.start > own.start:
        return Span(own.start, other.start) if own.end == ALL_TIME.end else own, other
    start = own.start
    if start == ALL_TIME.start:
        days = tallies.members(own).base.day
        start = other.end if other.end < own.end or not len(days) else Day((days[0] + days[-1] + 1) // 2)
    return Span(start, own.end), Span(other.start, start if other.end == ALL_TIME.end else other.end)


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
