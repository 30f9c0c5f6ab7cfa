"""Each model's days, or hours if that grain is listed: the units that are tallied, replaced and held."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import batched, pairwise
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Integer, SmallInteger, Text

from rocmon.alerts.rhythm import Activity
from rocmon.arrays import Ints, Mask, Names, factorize_names, map_distinct, run_edges, runs_by_name
from rocmon.labelling.stretches import LabelCounts
from rocmon.quality import HeldWindows, Hold
from rocmon.store.table import MOST_IN_LIST, MonitorTable, define, keys, required
from rocmon.store.tables.models import ModelStore
from rocmon.windows import DAY, HOUR, Calendar, Day, Moment, Span

_ROWS_TO_TELL = 100


@dataclass(frozen=True, eq=False)
class BaseWindows(LabelCounts):
    """What pooling needs to know of them. Each model's lie together, in order of time."""

    model: Names
    start: Ints
    hourly: Mask
    n: Ints
    entries: Ints
    """Distinct scores."""
    hold: Ints
    """A `Hold`."""
    pack: Ints
    place: Ints
    """With `pack`, where its tallies are."""

    @property
    def held(self) -> Mask:
        return self.hold > Hold.NONE

    @property
    def location(self) -> Ints:
        """Its pack and place as one number, which no other state of any window has."""
        return self.pack << 32 | self.place

    def ends(self, calendar: Calendar) -> Ints:
        return np.where(self.hourly, self.start + HOUR, map_distinct(calendar.midnight, self.day + 1))


@dataclass(frozen=True, eq=False)
class ReadWindows(BaseWindows):
    """With all that it takes to compare them with the source. A moment of 0 is none, or not known."""

    first: Ints
    last: Ints
    """With `first`, the moments of the earliest row and the latest."""
    first_negative: Ints
    first_positive: Ints
    first_unlabelled: Ints
    former_first: Ints
    """What `first` was before an earlier row came."""
    intact: Ints
    """One bit for each kind of content of which the source still has more than a remnant."""
    present: Ints
    """Of a held window, how many of its rows the source still has."""
    first_lack: Ints
    """Of a purged one, how many rows, labels and values the source lacked when it first had only some."""
    loss_seen_at: Ints
    """When a pass first saw the loss that it waits to follow."""
    since: Ints
    """When it was first stored, or last changed other than by growing."""
    probabilities: Mask
    digest: Ints
    read_fingerprint: Names

    @property
    def are_in_part(self) -> Mask:
        """Whether the source has some of a held window's rows, and not all."""
        return (self.present > 0) & (self.present < self.n)


def state_columns() -> list[sa.Column[Any]]:
    """Those of `ReadWindows`, but for the model and the start."""
    return [
        *required("pack n labels positives unlabelled entries first last first_negative first_positive", BigInteger),
        *required("first_unlabelled former_first intact present first_lack loss_seen_at since digest", BigInteger),
        *required("day place", Integer),
        *required("hold", SmallInteger),
        *required("hourly probabilities", Boolean),
        *required("read_fingerprint", Text),
    ]


@dataclass(frozen=True)
class ModelSize:
    base_windows: int
    entries: int
    probabilities: bool
    """Whether they are in a third of its base windows, so that a stray score or a bad day changes no other."""


class BaseWindowStore(MonitorTable):
    table = define(
        "rocmon_internal_base_windows",
        keys("monitor model"),
        keys("start", BigInteger),
        state_columns(),
        indexes={"monitor day": None},
    )

    def load(self, days: Span, models: Sequence[str]) -> BaseWindows:
        # The key is by start, and no zone is a day from UTC.
        around = self.c.start.between((days.start - 1) * DAY, (days.end + 1) * DAY)
        query = self._fields(BaseWindows).where(self.c.model.in_(models), around).order_by(self.c.model, self.c.start)
        found = BaseWindows(*self._arrays(query))
        return found[days.holds(found.day)]

    def within(self, days: Span) -> ReadWindows:
        """Of all models."""
        query = self._fields(ReadWindows).where(self.c.day >= days.start, self.c.day < days.end)
        return _in_order([ReadWindows(*self._arrays(query))])

    def on(self, days: Iterable[Day]) -> ReadWindows:
        return self._having("day", sorted(days))

    def of_models(self, models: Iterable[str]) -> ReadWindows:
        return self._having("model", sorted(models))

    def days(self, spans: Iterable[Span]) -> set[Day]:
        """Those that have base windows."""
        query, day = self._select("day").distinct(), self.c.day
        return {found for each in spans for (found,) in self._rows(query.where(day >= each.start, day < each.end))}

    def newest_starts(self, models: Iterable[str], now: Moment) -> dict[str, Moment]:
        """Of each one's base windows that have begun."""
        query = self._select("model", sa.func.max(self.c.start)).where(self.c.start <= now).group_by(self.c.model)
        lists = batched(models, MOST_IN_LIST)
        return dict(row for some in lists for row in self._rows(query.where(self.c.model.in_(some))))

    def followed_days(self, fingerprint: str) -> set[Day]:
        """Those with windows that were read under some settings, and are not held."""
        return {day for (day,) in self._rows(self._select("day", read_fingerprint=fingerprint, hold=0).distinct())}

    def waiting_since(self, moment: Moment) -> set[Day]:
        """The days with a loss that was first seen then or earlier."""
        query = self._select("day", hold=int(Hold.WAITING)).where(self.c.loss_seen_at <= moment)
        return {day for (day,) in self._rows(query.distinct())}

    def remove(self, windows: BaseWindows) -> None:
        self.delete_by(model=windows.model.tolist(), start=windows.start.tolist())

    def models(self) -> list[str]:
        return [model for (model,) in self._rows(self._select("model").distinct())]

    def sizes(self, models: Sequence[str]) -> dict[str, ModelSize]:
        weight = sa.case((self.c.n < _ROWS_TO_TELL, self.c.n), else_=_ROWS_TO_TELL)
        votes = sa.func.sum(sa.case((self.c.probabilities, 2 * weight), else_=-weight))
        figures = sa.func.count(), sa.func.sum(self.c.entries), votes
        query = self._select("model", *figures).where(self.c.model.in_(models)).group_by(self.c.model)
        return {model: ModelSize(size, int(entries), votes >= 0) for model, size, entries, votes in self._rows(query)}

    def label_counts(self, models: Sequence[str]) -> dict[str, LabelCounts]:
        """By day, for those of the models that have unlabelled rows."""
        waiting = self._select("model").where(self.c.model.in_(models), self.c.unlabelled > 0).distinct()
        sums = (sa.cast(sa.func.sum(self.c[name]), BigInteger) for name in ("labels", "positives", "unlabelled"))
        query = self._select("model", "day", *sums).where(self.c.model.in_(list(self.connection.scalars(waiting))))
        query = query.where(self.c.labels + self.c.unlabelled > 0).group_by(self.c.model, self.c.day)
        names, *columns = self._arrays(query.order_by(self.c.model, self.c.day))
        return {model: LabelCounts(*columns)[own] for model, own in runs_by_name(names).items()}

    def held(self) -> list[HeldWindows]:
        """Each model's, in runs that are held for the same reason."""
        query = self._select("model", "hold", "day").where(self.c.hold > 0).order_by(self.c.model, self.c.start)
        models, holds, days = self._arrays(query)
        return [
            HeldWindows(models[first], Hold(holds[first]), end - first, Span.around(days[first:end]))
            for first, end in pairwise(run_edges(models, holds).tolist())
        ]

    def activities(self, models: Iterable[str], length: int, now: Moment, duration: int) -> dict[str, Activity]:
        """As many base windows of a length as would fill `duration`. Those in the future would hide any silence."""
        query = self._select("start", "n", "labels", model=sa.bindparam("name")).where(self.c.start <= now)
        query = query.order_by(self.c.start.desc()).limit(duration // length)
        found = {model: self._arrays(query, name=model) for model in models}
        return {
            model: Activity(start[::-1], n[::-1], labels[::-1], length)
            for model, (start, n, labels) in found.items()
            if len(n)
        }

    def newest_days(self) -> dict[str, Day | None]:
        """For each published model, the last day that has predictions."""
        models = ModelStore.table.c
        last = self._select("day", model=models.model).order_by(self.c.start.desc()).limit(1).scalar_subquery()
        return dict(self._rows(sa.select(models.model, last).where(models.monitor == self.monitor)))

    def _having(self, column: str, values: Sequence[object]) -> ReadWindows:
        query, lists = self._fields(ReadWindows), list(batched(values, MOST_IN_LIST)) or [()]
        return _in_order([ReadWindows(*self._arrays(query.where(self.c[column].in_(some)))) for some in lists])


def _in_order(parts: Sequence[ReadWindows]) -> ReadWindows:
    found = ReadWindows.concatenate(parts)
    return found[np.lexsort((found.start, factorize_names(found.model)[1]))]
