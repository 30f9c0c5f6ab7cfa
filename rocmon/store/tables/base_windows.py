"""Each model's days, or hours if that grain is listed: the units that are tallied, replaced and held."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Integer, Text

from rocmon.alerts.rhythm import Activity
from rocmon.arrays import Columns, Ints, Mask, Names, factorize_names, map_distinct
from rocmon.quality import HeldWindows
from rocmon.store.table import MonitorTable, define, keys, required
from rocmon.store.tables.models import ModelStore
from rocmon.windows import DAY, HOUR, Calendar, Day, Moment, Span


@dataclass(frozen=True, eq=False)
class BaseWindows(Columns):
    """What pooling needs to know of them. Each model's lie together, in order of time."""

    model: Names
    start: Ints
    day: Ints
    hourly: Mask
    n: Ints
    labels: Ints
    unlabelled: Ints
    entries: Ints
    """Distinct scores."""
    held: Mask
    pack: Ints
    place: Ints
    """With `pack`, where its tallies are."""

    def ends(self, calendar: Calendar) -> Ints:
        return np.where(self.hourly, self.start + HOUR, map_distinct(calendar.midnight, self.day + 1))


@dataclass(frozen=True, eq=False)
class ReadWindows(BaseWindows):
    """With all that it takes to compare them with the source."""

    first: Ints
    """The moment of the earliest row."""
    scores: Ints
    most_scores: Ints
    most_labels: Ints
    probabilities: Mask
    digest: Ints
    read_fingerprint: Names


@dataclass(frozen=True)
class ModelSize:
    base_windows: int
    entries: int
    probabilities: bool
    """Whether all its scores are."""


class BaseWindowStore(MonitorTable):
    table = define(
        "rocmon_internal_base_windows",
        keys("monitor model"),
        keys("start", BigInteger),
        required("day place", Integer),
        required("hourly held probabilities", Boolean),
        required("first n scores labels unlabelled entries most_scores most_labels digest pack", BigInteger),
        required("read_fingerprint", Text),
        indexes={"monitor day": None},
    )

    def load(self, days: Span, models: Sequence[str]) -> BaseWindows:
        # The key is by start, and no zone is a day from UTC.
        around = self.c.start.between((days.start - 1) * DAY, (days.end + 1) * DAY)
        query = self._fields(BaseWindows).where(self.c.model.in_(models), around).order_by(self.c.model, self.c.start)
        found = BaseWindows(*self._arrays(query))
        return found[days.holds(found.day)]

    def as_read(self, spans: Sequence[Span]) -> ReadWindows:
        """Of all models."""
        query, day = self._fields(ReadWindows).order_by(self.c.day), self.c.day
        parts = [ReadWindows(*self._arrays(query.where(day >= each.start, day < each.end))) for each in spans]
        found = ReadWindows.concatenate(parts)
        return found[np.lexsort((found.start, factorize_names(found.model)[1]))]

    def remove(self, windows: BaseWindows) -> None:
        self.delete_by(model=windows.model.tolist(), start=windows.start.tolist())

    def models(self) -> list[str]:
        return [model for (model,) in self._rows(self._select("model").distinct())]

    def sizes(self, models: Sequence[str]) -> dict[str, ModelSize]:
        figures = sa.func.count(), sa.func.sum(self.c.entries), sa.func.min(sa.cast(self.c.probabilities, Integer))
        query = self._select("model", *figures).where(self.c.model.in_(models)).group_by(self.c.model)
        return {model: ModelSize(size, int(entries), bool(flag)) for model, size, entries, flag in self._rows(query)}

    def held(self) -> list[HeldWindows]:
        query = self._select("model", sa.func.count(), sa.func.min(self.c.day), sa.func.max(self.c.day), held=True)
        return [HeldWindows(*row) for row in self._rows(query.group_by(self.c.model).order_by(self.c.model))]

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
