"""What a monitor has read from its source: base windows, their tallies, and when each day was checked."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from itertools import pairwise
from typing import Any

import sqlalchemy as sa

from rocmon.config import Settings
from rocmon.parallel import batched_by
from rocmon.store import bulk
from rocmon.store.schema import base_windows, monitors, readings, stretches, tallies, unpublished
from rocmon.windows import ALL_TIME, DAY, Calendar, Span, Window


@dataclass(frozen=True, slots=True)
class BaseWindow:
    """One model's day, or hour if that grain is listed: the unit that is tallied, replaced and held."""

    model: str
    start: int
    day: int
    hourly: bool
    first: int
    """The moment of its earliest row."""
    n: int
    scores: int
    labels: int
    unlabelled: int
    entries: int
    """Distinct scores."""
    most_scores: int
    most_labels: int
    lowest: float | None
    highest: float | None
    digest: str
    reading: str
    """The fingerprint of the settings that it was read under."""
    held: bool = False
    tallies: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """By segment, encoded. Empty when it comes from the store, which gives them on request."""

    def window(self, calendar: Calendar) -> Window:
        return calendar.window("hour" if self.hourly else "day", self.day, self.start)


@dataclass(frozen=True)
class CheckedSpan:
    """Consecutive days that were last read together. Only the first had rows, if any did."""

    span: Span
    n: int = 0
    n_undated: int = 0
    checked_at: int | None = None


@dataclass
class Changes:
    written: list[BaseWindow] = field(default_factory=list)
    """With their tallies."""
    amended: list[BaseWindow] = field(default_factory=list)
    """Stored ones whose tallies stay."""
    removed: list[BaseWindow] = field(default_factory=list)


_STORED = [column.name for column in fields(BaseWindow) if column.name != "tallies"]
_TALLIES = sa.select(tallies.c.start, tallies.c.tally).where(
    *(tallies.c[name] == sa.bindparam(name) for name in ("monitor", "model", "segment")),
    tallies.c.start.in_(sa.bindparam("starts", expanding=True)),
)


@dataclass(frozen=True)
class Ledger:
    connection: sa.Connection
    monitor: str

    def state(self) -> sa.Row[Any]:
        """The monitor's row, which is added if it is missing. Needs the lease."""
        if found := self.connection.execute(monitors.select().where(self.mine(monitors))).first():
            return found
        self.connection.execute(monitors.insert().values(monitor=self.monitor))
        return self.state()

    def note(self, **values: Any) -> None:
        """Change columns of the monitor's row."""
        self.connection.execute(monitors.update().where(self.mine(monitors)).values(**values))

    def mine(self, table: sa.Table) -> sa.ColumnElement[bool]:
        return table.c.monitor == self.monitor

    def settings_of(self, reading: str) -> Settings:
        found = sa.select(readings.c.settings).where(self.mine(readings), readings.c.reading == reading)
        return Settings.model_validate_json(self.connection.execute(found).scalar_one())

    def adopt(self, settings: Settings) -> None:
        """Read under these settings from now on, starting with every day once more."""
        in_use = sa.select(base_windows.c.reading).where(self.mine(base_windows))
        unused = readings.c.reading.not_in(in_use) | (readings.c.reading == settings.reading)
        self.connection.execute(readings.delete().where(self.mine(readings), unused))
        row = {"monitor": self.monitor, "reading": settings.reading, "settings": settings.as_json()}
        self.connection.execute(readings.insert().values(row))
        self.connection.execute(stretches.delete().where(self.mine(stretches)))
        self.note(reading=settings.reading, sliceable=True, updated_mark=None, examples=None)

    def discard_tallies(self) -> None:
        for table in base_windows, tallies, unpublished:
            self.connection.execute(table.delete().where(self.mine(table)))

    def stretches(self) -> list[CheckedSpan]:
        """All of time, in order."""
        columns = stretches.c["day", "n", "n_undated", "checked_at"]
        query = sa.select(*columns).where(self.mine(stretches)).order_by(stretches.c.day)
        rows: list[Any] = list(self.connection.execute(query))
        if not rows or rows[0][0] > ALL_TIME.start:
            rows.insert(0, (ALL_TIME.start,))
        return [CheckedSpan(Span(row[0], after[0]), *row[1:]) for row, after in pairwise([*rows, (ALL_TIME.end,)])]

    def checked(self, span: Span, dated: Mapping[int, int], undated: Mapping[int, int], now: int) -> None:
        """Record that a span was read, and how many rows each of its days had."""
        mine, day = self.mine(stretches), stretches.c.day
        beyond = sa.select(day, stretches.c.checked_at).where(mine, day <= span.end).order_by(day.desc()).limit(1)
        last_day, last_checked = self.connection.execute(beyond).first() or (None, None)
        self.connection.execute(stretches.delete().where(mine, day >= span.start, day < span.end))
        days = sorted({span.start, *(found for found in (*dated, *undated) if found in span)})
        times: list[int | None] = [now] * len(days)
        if span.end not in (last_day, ALL_TIME.end):
            # What follows keeps its own time of checking.
            days, times = [*days, span.end], [*times, last_checked]
        counts = {
            name: [counted.get(found, 0) * (found in span) for found in days]
            for name, counted in (("n", dated), ("n_undated", undated))
        }
        bulk.insert(self.connection, stretches, {"monitor": self.monitor, "day": days, "checked_at": times} | counts)

    def base_windows(self, span: Span, model: str | None = None) -> list[BaseWindow]:
        """In order of time."""
        columns = base_windows.c
        query = sa.select(*columns[tuple(_STORED)]).where(self.mine(base_windows))
        query = query.where(columns.day >= span.start, columns.day < span.end).order_by(columns.start)
        if model is not None:
            # The key is by start, and no zone is a day from UTC.
            query = query.where(
                columns.model == model, columns.start.between((span.start - 1) * DAY, (span.end + 1) * DAY)
            )
        return [BaseWindow(*row) for row in self.connection.execute(query).all()]

    def tallies(self, model: str, segment: str, starts: Collection[int]) -> dict[int, bytes]:
        """Encoded tallies by the start of their base window. One from before a segment was added has none."""
        found: dict[int, bytes] = {}
        for some in batched_by(lambda _: 1, 5000, starts):
            parameters = {"monitor": self.monitor, "model": model, "segment": segment, "starts": some}
            found.update((start, data) for start, data in self.connection.execute(_TALLIES, parameters).all())
        return found

    def apply(self, changes: Changes, stored: Iterable[BaseWindow]) -> None:
        """Make changes to stored base windows, and mark their days for publishing."""
        known = {(window.model, window.start) for window in stored}

        def existing(windows: Sequence[BaseWindow]) -> list[tuple[str, int]]:
            return sorted(known.intersection((window.model, window.start) for window in windows))

        kept, retallied = changes.written + changes.amended, changes.written + changes.removed
        connection, monitor = self.connection, {"monitor": self.monitor}
        bulk.delete(connection, base_windows, self.monitor, "model start", existing(kept + changes.removed))
        bulk.delete(connection, tallies, self.monitor, "model start", existing(retallied))
        bulk.insert(connection, base_windows, monitor | {name: [getattr(w, name) for w in kept] for name in _STORED})
        rows = [(w.model, w.start, segment, data) for w in changes.written for segment, data in w.tallies.items()]
        bulk.insert(connection, tallies, monitor | bulk.columns("model start segment tally", rows))
        if days := {(window.model, window.day) for window in kept + changes.removed}:
            within = unpublished.c.day.between(min(day for _, day in days), max(day for _, day in days))
            marked = connection.execute(sa.select(*unpublished.c["model", "day"]).where(self.mine(unpublished), within))
            bulk.insert(connection, unpublished, monitor | bulk.columns("model day", days - set(map(tuple, marked))))
