"""Replacing a monitor's published windows."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from rocmon.store import bulk
from rocmon.store.ledger import Ledger
from rocmon.store.reading import IS_WHOLE
from rocmon.store.schema import BY_WINDOW, FORMER, base_windows, models, monitors, unpublished, windows
from rocmon.windows import Grain, day_of

Key = tuple[str, str, int]
"""A window's model, grain and start."""


@dataclass(frozen=True)
class Range:
    """A model's windows of one grain that start from one moment up to another."""

    model: str
    grain: Grain
    start: int
    end: int


@dataclass(frozen=True)
class Published:
    ledger: Ledger

    def models(self) -> dict[str, tuple[bool, str]]:
        """For each model, whether it was published as probabilities, and the fingerprint of the settings."""
        rows = self._rows(models, *models.c["model", "probabilities", "publishing"])
        return {model: (probabilities, publishing) for model, probabilities, publishing in rows}

    def unpublished_days(self) -> dict[str, set[int]]:
        days = defaultdict(set)
        for model, day in self._rows(unpublished, unpublished.c.model, unpublished.c.day):
            days[model].add(day)
        return days

    def overtaken(self, now: int) -> list[tuple[str, Grain, int]]:
        """The model, grain and first day of each window that time has changed."""
        rows = self._rows(windows, *windows.c["model", "grain", "window_date"], where=[windows.c.changes_at <= now])
        return [(model, grain, day_of(first)) for model, grain, first in rows]

    def probabilities(self) -> dict[str, bool]:
        """For each model that has tallies, whether all its scores lie in 0..1."""
        lowest, highest = sa.func.min(base_windows.c.lowest), sa.func.max(base_windows.c.highest)
        query = sa.select(base_windows.c.model, lowest, highest).where(self.ledger.mine(base_windows))
        rows = self.ledger.connection.execute(query.group_by(base_windows.c.model))
        return {model: low is None or 0 <= low <= high <= 1 for model, low, high in rows}

    def final(self, model: str, ranges: Sequence[Range] | None) -> dict[Key, Sequence[Any]]:
        """The numbers that revisions keep, of a model's final windows in some ranges or in all."""
        where = [IS_WHOLE, windows.c.model == model, windows.c.status == "final"]
        if ranges is not None:
            where.append(windows.c.window_start >= min(each.start for each in ranges))
        rows = self._rows(windows, *windows.c["grain", "window_start", *FORMER], where=where)
        return {
            (model, row[0], row[1]): row[2:]
            for row in rows
            if ranges is None or any(each.grain == row[0] and each.start <= row[1] < each.end for each in ranges)
        }

    def remove(self, whole_models: Sequence[str], ranges: Sequence[Range], segments: Iterable[str]) -> None:
        parameters = [{**vars(each), "segment": segment} for segment in segments for each in ranges]
        for table in BY_WINDOW:
            bulk.delete(self.ledger.connection, table, self.ledger.monitor, "model", [[name] for name in whole_models])
            matches = [table.c[name] == sa.bindparam(name) for name in ("model", "segment", "grain")]
            matches += (table.c.window_start >= sa.bindparam("start"), table.c.window_start < sa.bindparam("end"))
            if parameters:
                self.ledger.connection.execute(table.delete().where(self.ledger.mine(table), *matches), parameters)

    def add(self, table: sa.Table, columns: Mapping[str, Any]) -> None:
        bulk.insert(self.ledger.connection, table, {"monitor": self.ledger.monitor, **columns})

    def finish(self, probabilities: Mapping[str, bool | None], publishing: str) -> None:
        """Record that these models are up to date. None is for one that has no windows left."""
        for table in models, unpublished:
            bulk.delete(self.ledger.connection, table, self.ledger.monitor, "model", [[name] for name in probabilities])
        left = [(model, flag, publishing) for model, flag in probabilities.items() if flag is not None]
        self.add(models, bulk.columns("model probabilities publishing", left))
        self.ledger.note(version=monitors.c.version + 1)

    def _rows(self, table: sa.Table, *columns: Any, where: Sequence[Any] = ()) -> Sequence[Any]:
        return self.ledger.connection.execute(sa.select(*columns).where(self.ledger.mine(table), *where)).all()
