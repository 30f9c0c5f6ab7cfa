"""The published windows, which the public views of metrics show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Any

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Date, Double, Text

from rocmon.alerts.series import Series
from rocmon.arrays import Array, Floats, run_edges, runs_by_name
from rocmon.keys import WHOLE, SeriesKey
from rocmon.labelling.selection import BAND_COUNTS, SELECTION_COUNTS
from rocmon.metrics.catalog import CELLS, COUNTS, INNER_COUNTS, METRIC_COLUMNS, REJECTIONS
from rocmon.metrics.numbers import PUBLIC_NUMBERS, Numbers
from rocmon.metrics.tally import REASONS
from rocmon.policy import Status
from rocmon.quality import ModelFacts
from rocmon.store.table import Condition, WindowRange, WindowTable, define, keys, optional, required, window_key
from rocmon.store.tables.stale import Stale
from rocmon.store.types import Timestamp
from rocmon.windows import ALL_TIME, Grain, Moment, Period, Span, date_of, day_of

METRICS_COLUMNS = (
    *("monitor", "model", "grain", "window_start", "window_end", "window_date", "status", "held"),
    *(*PUBLIC_NUMBERS, "computed_at"),
)
"""The columns of `rocmon_metrics`."""
_NUMBERS = (*PUBLIC_NUMBERS, *INNER_COUNTS)
_ABOUT = ("window_start", "window_end", "status", "held")

WindowKey = tuple[str, str, int]
"""A window's model, grain and start."""


@dataclass(frozen=True)
class StoredWindow(Period):
    status: Status
    held: bool
    numbers: Numbers


@dataclass(frozen=True)
class Selection:
    """Which windows are wanted. None leaves a choice open."""

    monitor: str | None = None
    model: str | None = None
    grain: str | None = None
    days: Span = ALL_TIME
    """Those on which the windows start."""
    segment: str | None = None
    """None is the whole model."""


class PublishedWindows(WindowTable):
    table = define(
        "rocmon_internal_windows",
        window_key(),
        keys("segment_value"),
        required("window_end computed_at", Timestamp),
        required("window_date", Date),
        required("status", Text),
        required("held", Boolean),
        required(COUNTS, BigInteger),
        optional((*CELLS, *INNER_COUNTS), BigInteger),
        optional(("threshold", *METRIC_COLUMNS, *BAND_COUNTS), Double),
        indexes={
            "monitor grain model window_start": "segment = ''",
            "monitor window_end": "segment = '' AND status <> 'final'",
        },
    )
    # Spelled out and not bound, so that the planner can use the partial indexes.
    is_whole = table.c.segment == sa.literal_column("''")
    _is_final = table.c.status == "final"

    def public(self, selection: Selection) -> sa.CursorResult[Any]:
        """Rows of `rocmon_metrics`, or of `rocmon_segment_metrics`."""
        names, order = list(METRICS_COLUMNS), ["monitor", "model", "grain", "window_start"]
        if selection.segment:
            names[2:2] = "segment", "segment_value"
            order.insert(3, "segment_value")
        equal = {key: value for key in ("monitor", "model", "grain") if (value := getattr(selection, key))}
        first, last = date_of(selection.days.start), date_of(selection.days.end - 1)
        query = self._select(*names, **equal).where(
            self._of(selection.segment), self.c.window_date.between(first, last)
        )
        return self.connection.execute(query.order_by(*self.c[tuple(order)]))

    def latest(self) -> list[tuple[str, Grain, StoredWindow]]:
        """The model, grain and window of each row of `rocmon_latest`."""
        names = "monitor", "model", "grain", *_ABOUT, *PUBLIC_NUMBERS
        view = sa.table("rocmon_latest", *(sa.column(name, self.c[name].type) for name in names))
        rows = self._rows(sa.select(*view.c).where(view.c.monitor == self.monitor))
        return [(row.model, row.grain, _window(row[3:], PUBLIC_NUMBERS)) for row in rows]

    def overlapping(self, key: SeriesKey, grain: Grain, period: Period, most: int) -> list[StoredWindow]:
        """The newest that overlap a period, oldest first."""
        query = self._select(*_ABOUT, *_NUMBERS, model=key.model, grain=grain, segment_value=key.value)
        query = query.where(self._of(key.segment), self.c.window_start < period.end, self.c.window_end > period.start)
        return [_window(row) for row in reversed(self._rows(query.order_by(self.c.window_start.desc()).limit(most)))]

    def by_value(
        self, windows: WindowRange, segment: str, values: Sequence[str], numbers: Sequence[str] = _NUMBERS
    ) -> dict[tuple[str, Moment], StoredWindow]:
        """One model's, for some values of a segment, by value and start."""
        query = self._select("segment_value", *_ABOUT, *numbers, segment=segment)
        rows = self._rows(query.where(*self._within(windows), self.c.segment_value.in_(values)))
        return {(row[0], row[1]): _window(row[1:], numbers) for row in rows}

    def newest(
        self, models: Sequence[str], grain: Grain, most: int, numbers: Sequence[str]
    ) -> dict[str, list[StoredWindow]]:
        """The last few of each of some models, oldest first, with only the named numbers."""
        query = self._select(*_ABOUT, *numbers, grain=grain, model=sa.bindparam("name")).where(self.is_whole)
        query = query.order_by(self.c.window_start.desc()).limit(most)
        found = {model: self.connection.execute(query, {"name": model}).all() for model in models}
        return {model: [_window(row, numbers) for row in reversed(rows)] for model, rows in found.items()}

    def periods_by_value(self, model: str, segment: str, within: Period) -> list[Array]:
        """The segment value, grain, start and end of each window that lies in a period."""
        query = self._select("segment_value", "grain", "window_start", "window_end", model=model, segment=segment)
        return self._arrays(query.where(self.c.window_start >= within.start, self.c.window_end <= within.end))

    def segment_values(self, model: str, grain: Grain, segment: str) -> list[str]:
        query = self._select("segment_value", model=model, grain=grain, segment=segment)
        return sorted(self.connection.scalars(query.distinct()))

    def series(
        self, models: Sequence[str], grain: Grain, segment: str = WHOLE, period: Period | None = None
    ) -> dict[SeriesKey, Series]:
        """The windows of some models, as alerts and baselines are judged from."""
        figures = (self._is_final if each.name == "final" else each.name for each in fields(Series))
        query = self._select("model", "segment_value", *figures, grain=grain).where(self._of(segment))
        query = query.where(*self._within(WindowRange(models, grain, period))) if period else query
        order = ("model", "window_start") if segment == WHOLE else ("model", "segment_value", "window_start")
        names, values, *columns = self._arrays(query.where(self.c.model.in_(models)).order_by(*self.c[order]))
        return {
            SeriesKey(str(self.monitor), names[start], segment, values[start]): Series(
                *(each[start:end] for each in columns)
            )
            for start, end in pairwise(run_edges(names, values).tolist())
        }

    def figures(
        self, ranges: Iterable[WindowRange], names: Sequence[str], *, final: bool = False
    ) -> dict[WindowKey, Sequence[float | None]]:
        """Some numbers of whole models' windows, or of just the final ones."""
        query = self._select("model", "grain", "window_start", *names).where(self.is_whole, *[self._is_final] * final)
        return {row[:3]: row[3:] for each in ranges for row in self._tuples(query.where(*self._within(each)))}

    def selection_counts(self, models: Sequence[str], grain: Grain) -> dict[str, dict[str, Floats]]:
        """Of each one's final windows that have a matrix, in order."""
        names = *SELECTION_COUNTS, *BAND_COUNTS
        query = self._select("model", *names, grain=grain).where(self.is_whole, self._is_final, self.c.tp.is_not(None))
        owners, *columns = self._arrays(
            query.where(self.c.model.in_(models)).order_by(self.c.model, self.c.window_start)
        )
        return {
            model: {name: column[own] for name, column in zip(names, columns, strict=True)}
            for model, own in runs_by_name(owners).items()
        }

    def with_outdated_status(self, passed: Period, label_wait: int) -> list[Stale]:
        """The windows whose status may be out of date because some time has passed."""
        status, end = self.c.status, self.c.window_end
        has_waited = (end > passed.start - label_wait) & (end <= passed.end - label_wait)
        query = self._select("model", "grain", "window_date").where(
            self.is_whole, status != sa.literal_column("'final'")
        )
        rows = self._rows(query.where(end <= passed.end, (status == "open") | has_waited))
        return [Stale(model, Span(day_of(first), day_of(first) + 1), grain) for model, grain, first in set(rows)]

    def first_starts(self, models: Sequence[str], grain: Grain) -> dict[str, Moment]:
        query = self._select("model", sa.func.min(self.c.window_start), grain=grain)
        return dict(self._rows(query.where(self.is_whole, self.c.model.in_(models)).group_by(self.c.model)))

    def totals(self, grain: Grain, names: Sequence[str]) -> Sequence[Sequence[Any]]:
        """For each model: its name, its first date, its end and the sums of some counts."""
        sums = (sa.func.sum(self.c[name]) for name in names)
        query = self._select(
            "model", sa.func.min(self.c.window_date), sa.func.max(self.c.window_end), *sums, grain=grain
        )
        return self._rows(query.where(self.is_whole).group_by(self.c.model).order_by(self.c.model))

    def facts(self, grain: Grain) -> list[ModelFacts]:
        """Flags are counted in the windows that have ended."""
        c = self.c
        ended = (sa.case((c.status != "open", count)) for count in (c.n_flagged, c.n - c.n_rejected - c.n_flagged))
        terms = [sa.case((c.tp.is_(None), 1)), c.auc * c.n_labelled, sa.case((c.auc.is_not(None), c.n_labelled))]
        sums = (
            sa.cast(sa.func.coalesce(sa.func.sum(term), 0), Double) for term in (*terms, *ended, *c[tuple(REJECTIONS)])
        )
        query = self._select("model", *sums, grain=grain).where(self.is_whole).group_by(c.model).order_by(c.model)
        return [
            ModelFacts(
                model, dict(zip(REASONS, rest[2:], strict=True)), not undecided, auc / rows if rows else None, *rest[:2]
            )
            for model, undecided, auc, rows, *rest in self._rows(query)
        ]

    def _of(self, segment: str | None) -> Condition:
        return self.c.segment == segment if segment else self.is_whole


def _window(row: Sequence[Any], numbers: Sequence[str] = _NUMBERS) -> StoredWindow:
    start, end, status, held, *values = row
    return StoredWindow(start, end, status, held, Numbers(dict(zip(numbers, values, strict=True))))
