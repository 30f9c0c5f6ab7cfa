"""Published models and their windows, a screenful at a time."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from rocmon.config import Settings
from rocmon.metrics.catalog import CELLS, COUNTS, INNER_COUNTS, METRIC_COLUMNS
from rocmon.store.reading import IS_WHOLE
from rocmon.store.schema import FORMER, WHOLE, base_windows, curves, models, monitors, revisions, windows
from rocmon.windows import Grain

Numbers = Mapping[str, Any]
"""Counts and metrics by their columns' names. None stands for undefined."""

_NUMBERS = (*COUNTS, *CELLS, *METRIC_COLUMNS, *INNER_COUNTS)
_ABOUT = ("window_start", "window_end", "status", "held", "threshold")


@dataclass(frozen=True)
class StoredMonitor:
    name: str
    settings: Settings | None
    """None until a pass has published."""
    models: Sequence[str]
    edition: tuple[int, int | None]
    """Differs whenever any window does. The version alone would not, since it starts again after `forget`."""
    notes: Sequence[Mapping[str, Any]]
    next_run_at: int | None


@dataclass(frozen=True, slots=True)
class StoredWindow:
    start: int
    end: int
    status: str
    held: bool
    threshold: float | None
    numbers: Numbers


@dataclass(frozen=True)
class Revision:
    window_start: int
    revised_at: int
    reason: str
    former: Numbers


def stored_monitors(connection: sa.Connection) -> dict[str, StoredMonitor]:
    names = defaultdict(list)
    for monitor, model in sorted(connection.execute(sa.select(models.c.monitor, models.c.model))):
        names[monitor].append(model)
    return {
        row.monitor: StoredMonitor(
            row.monitor,
            Settings.model_validate_json(row.settings) if row.settings else None,
            names[row.monitor],
            (row.version, row.published_at),
            row.notes or (),
            row.next_run_at,
        )
        for row in connection.execute(monitors.select().order_by(monitors.c.monitor))
    }


def newest_windows(
    connection: sa.Connection, monitor: str, names: Sequence[str], grain: Grain, most: int, numbers: Sequence[str]
) -> dict[str, list[StoredWindow]]:
    """The last few windows of each of some models, oldest first, with only the named numbers."""
    other = windows.alias()
    theirs = (other.c.monitor == monitor, other.c.model == models.c.model, other.c.grain == grain)
    starts = sa.select(other.c.window_start).where(*theirs, other.c.segment == sa.literal_column("''"))
    cut = starts.order_by(other.c.window_start.desc()).offset(most - 1).limit(1).scalar_subquery()
    found = {}
    # Two steps, because neither planner finds the range of the index for each model in one.
    cuts = sa.select(models.c.model, cut).where(models.c.monitor == monitor, models.c.model.in_(names))
    query = (
        sa.select(*windows.c[(*_ABOUT, *numbers)])
        .where(windows.c.monitor == monitor, windows.c.grain == grain, IS_WHOLE)
        .where(windows.c.model == sa.bindparam("model"), windows.c.window_start >= sa.bindparam("since"))
        .order_by(windows.c.window_start)
    )
    for model, since in connection.execute(cuts).all():
        rows = connection.execute(query, {"model": model, "since": since or 0}).all()
        found[model] = [_window(row, numbers) for row in rows]
    return found


def newest_days(connection: sa.Connection, monitor: str) -> dict[str, int | None]:
    """For each model, the last local day that has predictions."""
    days = sa.select(base_windows.c.day).where(
        base_windows.c.monitor == monitor, base_windows.c.model == models.c.model
    )
    last = days.order_by(base_windows.c.start.desc()).limit(1).scalar_subquery()
    rows = connection.execute(sa.select(models.c.model, last).where(models.c.monitor == monitor))
    return dict(rows.all())


@dataclass(frozen=True)
class Shelf:
    """What is published of one model."""

    connection: sa.Connection
    monitor: str
    model: str

    def windows(self, grain: Grain, start: int, end: int, segment: str, value: str, most: int) -> list[StoredWindow]:
        """The newest windows that overlap a stretch of time, oldest first."""
        query = (
            sa.select(*windows.c[(*_ABOUT, *_NUMBERS)])
            .where(*self._of(windows, grain), IS_WHOLE if segment == WHOLE else windows.c.segment == segment)
            .where(windows.c.segment_value == value, windows.c.window_start < end, windows.c.window_end > start)
            .order_by(windows.c.window_start.desc())
        )
        return [_window(row, _NUMBERS) for row in reversed(self.connection.execute(query.limit(most)).all())]

    def group_windows(
        self, grain: Grain, start: int, end: int, segment: str, values: Sequence[str], numbers: Sequence[str] = _NUMBERS
    ) -> dict[tuple[str, int], StoredWindow]:
        """The windows of some segment values that start in a stretch of time, by value and start."""
        query = (
            sa.select(*windows.c[(*_ABOUT, *numbers, "segment_value")])
            .where(*self._of(windows, grain), windows.c.segment == segment, windows.c.segment_value.in_(values))
            .where(windows.c.window_start >= start, windows.c.window_start < end)
        )
        return {(row[-1], row[0]): _window(row[:-1], numbers) for row in self.connection.execute(query).all()}

    def segment_values(self, grain: Grain, segment: str) -> list[str]:
        query = sa.select(windows.c.segment_value).where(*self._of(windows, grain), windows.c.segment == segment)
        return sorted(self.connection.scalars(query.distinct()))

    def curves(self, grain: Grain, starts: Sequence[int]) -> dict[int, str]:
        """The points of the whole model's ROC curves as JSON, by the start of their window."""
        query = sa.select(curves.c.window_start, curves.c.points).where(*self._of(curves, grain))
        query = query.where(curves.c.segment == WHOLE, curves.c.window_start.in_(starts))
        return dict(self.connection.execute(query).all())

    def revisions(self, grain: Grain, start: int, end: int) -> list[Revision]:
        """Of the windows that start in a stretch of time, newest first."""
        query = (
            sa.select(*revisions.c[("window_start", "revised_at", "reason", *FORMER)])
            .where(*self._of(revisions, grain), revisions.c.window_start >= start, revisions.c.window_start < end)
            .order_by(revisions.c.id.desc())
        )
        rows = self.connection.execute(query)
        return [Revision(row[0], row[1], row[2], dict(zip(FORMER, row[3:], strict=True))) for row in rows]

    def _of(self, table: sa.Table, grain: Grain) -> tuple[sa.ColumnElement[bool], ...]:
        return table.c.monitor == self.monitor, table.c.model == self.model, table.c.grain == grain


def _window(row: Sequence[Any], numbers: Sequence[str]) -> StoredWindow:
    start, end, status, held, threshold, *values = row
    return StoredWindow(start, end, status, held, threshold, dict(zip(numbers, values, strict=True)))
