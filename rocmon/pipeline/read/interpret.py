"""Deciding what each row is: its base window, its segments, its class or why it is rejected."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rocmon import limits
from rocmon.arrays import Array, Columns, Ints, Mask, Names, factorize
from rocmon.config import Settings
from rocmon.errors import SourceError, TooMuchError, listing
from rocmon.keys import crossed
from rocmon.labels import POSITIVE, UNKNOWN, canonical
from rocmon.metrics.tally import row_outcomes
from rocmon.metrics.thresholds import snap
from rocmon.pipeline.read.rows import Rows
from rocmon.sources.base import (
    ID,
    LABEL,
    LAST_TIME,
    MODEL,
    PREDICTION,
    ROW_COUNT,
    TIME,
    Chunk,
    Role,
    Source,
    segment_roles,
)
from rocmon.sources.parsing.columns import Coded, Column, as_bytes, coded, examples, name_of, numbers
from rocmon.windows import NO_TIME, QUARTER_HOUR, Day, Span, any_holds

NO_ROW = np.iinfo(np.int64).max
_MEANINGS = UNKNOWN + 1


class UnsortedTimesError(Exception):
    """The source's own comparison of times would miss rows, so it must be read whole."""


@dataclass(frozen=True, eq=False)
class SeenBaseWindows(Columns):
    """The base windows that a read has met, in that order."""

    model: Ints
    """As a place among the names of models."""
    day: Ints
    start: Ints
    last: Ints
    """The moment of the latest row."""
    firsts: Ints
    """For each, the moment of its earliest row with each meaning of a label, or `NO_ROW`."""


@dataclass(frozen=True)
class _Times:
    """Of each group of rows in a chunk."""

    day: Ints
    start: Ints
    first: Ints
    last: Ints
    classes: Array


class Numbering:
    """Numbers the values of one column, up to a limit."""

    def __init__(self, key: str, column: str | None, most: int, way_out: str) -> None:
        self.places: dict[str, int] = {}
        self._key, self._column, self._most, self._way_out = key, column, most, way_out

    @property
    def names(self) -> Names:
        return np.array(list(self.places), object)

    def place(self, name: str) -> int:
        if name not in self.places:
            if len(self.places) == self._most:
                raise TooMuchError(f'"{self._column}" has over {self._most:,} values. {self._way_out}', self._key)
            if len(name) > limits.NAME_LENGTH:
                problem = f'"{self._column}" has a value of over {limits.NAME_LENGTH} characters.'
                raise SourceError(f"{problem} {self._way_out}", self._key)
            self.places[name] = len(self.places)
        return self.places[name]

    def of(self, column: Coded) -> Array:
        return column.mapped(lambda value: self.place(name_of(value)), np.int16)


def _crossed(columns: Sequence[Coded]) -> Coded:
    if len(columns) == 1:
        return columns[0]
    values, codes = [tuple[str, ...]()], np.zeros(len(columns[0].codes), np.int64)
    for each in columns:
        size = len(each.values)
        pairs, codes = factorize(codes.astype(np.int64) * size + each.codes)
        values = [(*values[pair // size], name_of(each.values[pair % size])) for pair in pairs.tolist()]
    return Coded(list(map(crossed, values)), codes)


class Interpreter:
    """Turns the chunks of one read into rows, leaving out those outside its spans."""

    def __init__(self, monitor: str, settings: Settings, source: Source, spans: Sequence[Span]) -> None:
        self._monitor, self._settings, self._source = monitor, settings, source
        self._spans = spans
        self.models = Numbering("model", settings.model, limits.MODELS, "Use the column that names the model.")
        way_out = "Use a column with fewer, or group them in a query."
        self.segments = [
            Numbering("segments", name, limits.SEGMENT_VALUES, way_out) for name in settings.segment_columns
        ]
        none = np.empty(0, np.int64)
        self.cells = SeenBaseWindows(none, none, none, none, none.reshape(0, _MEANINGS))
        self._cell_places: dict[int, int] = {}
        self.undated: Counter[Day] = Counter()
        self.days_met, self.rows_met = NO_TIME, 0
        """Counting a chunk that could not be interpreted."""
        self.labels: set[str] = set()
        self.sortable = True
        self.examples: dict[str, set[str]] = defaultdict(set)
        """Of values that could not be read, by the key of their column."""

    def rows(self, chunk: Chunk) -> list[Rows]:
        """One lot for each score column."""
        settings, columns = self._settings, chunk.columns
        moments = self._source.time_parser.read(columns[TIME])
        self.sortable &= moments.sortable
        if self._source.sliceable and not moments.sortable:
            raise UnsortedTimesError
        repeats = numbers(columns[ROW_COUNT]).astype(np.int64) if ROW_COUNT in columns else None
        sizes = chunk.sizes if repeats is None else repeats
        scores = [role for role in columns if role.key == "score"]
        if not moments.readable.all() and scores[:1] in ([], [Role("score")]):
            self._count_undated(chunk, ~moments.readable, sizes)
        days, starts = settings.calendar.base_windows(moments.seconds, settings.hourly)
        wanted = moments.readable & self._within(days)
        if not wanted.any():
            return []
        groups: Array | slice = slice(None) if wanted.all() else np.flatnonzero(wanted)
        met = Span.around(days[groups])
        self.days_met = (
            Span(min(met.start, self.days_met.start), max(met.end, self.days_met.end)) if self.days_met else met
        )
        self.rows_met += int(wanted.sum() if sizes is None else sizes[groups].sum())
        chosen = (
            groups if chunk.sizes is None or isinstance(groups, slice) else np.flatnonzero(wanted.repeat(chunk.sizes))
        )

        def by_row(values: Array) -> Array:
            return values if chunk.sizes is None else values.repeat(chunk.sizes[groups], axis=-1)

        def column(role: Role) -> Coded:
            return coded(columns[role]).only(groups)

        classes = self._classes(column(LABEL))
        lasts = self._source.time_parser.read(columns[LAST_TIME]).seconds if LAST_TIME in columns else moments.seconds
        times = _Times(days[groups], starts[groups], moments.seconds[groups], lasts[groups], classes)
        decided = by_row(self._decisions(column(PREDICTION))) if PREDICTION in columns else None
        decisions = None if decided is None else decided == POSITIVE
        parts = {name: column(role) for name, role in segment_roles(settings).items()}
        values = [
            names.of(_crossed([parts[name] for name in own]))
            for names, own in zip(self.segments, settings.segment_columns.values(), strict=True)
        ]
        segments = by_row(np.array(values, np.int16).reshape(len(values), len(classes)))
        classes, repeats = by_row(classes), None if repeats is None else repeats[groups]
        ids = as_bytes(columns[ID]) if ID in columns else None
        ids = ids if ids is None or isinstance(chosen, slice) else ids.take(chosen)

        lots = []
        for role in [*scores] or (None,):
            name = settings.score[role.place] if role and len(settings.score) > 1 else self._monitor
            models = self.models.of(column(MODEL)) if MODEL in columns else np.int16(self.models.place(name))
            cells = by_row(self._cells(models, times))
            found = self._scores(columns[role], chosen) if role else np.zeros(len(cells))
            lots.append(Rows(cells, row_outcomes(classes, found, decided), found, segments, decisions, repeats, ids))
        return lots

    def _within(self, days: Ints) -> Mask:
        distinct, places = factorize(days)
        within: Mask = any_holds(self._spans, distinct)[places]
        return within

    def _count_undated(self, chunk: Chunk, unreadable: Mask, sizes: Array | None) -> None:
        owners, places = factorize(self._source.time_parser.owners(chunk.columns[TIME], unreadable))
        counts = np.bincount(places, None if sizes is None else sizes[unreadable])
        self.undated.update(dict(zip(owners.tolist(), map(int, counts), strict=True)))
        if not self._source.time_parser.kind.is_time:
            self.examples["time"] |= examples(chunk.columns[TIME], unreadable)

    def _classes(self, column: Coded) -> Array:
        self.labels.update(map(canonical, column.values))
        if len(self.labels) > limits.LABEL_VALUES:
            problem = f'"{self._settings.label}" has over {limits.LABEL_VALUES:,} values, such as '
            raise SourceError(f"{problem}{listing(sorted(self.labels)[:3])}. Use a column of outcomes.", "label")
        classify = self._settings.labels.classify
        self.examples["label"].update(name_of(value) for value in column.values if classify(value) == UNKNOWN)
        return column.mapped(classify)

    def _decisions(self, column: Coded) -> Array:
        classify = self._settings.labels.classify_decision
        if unknown := [name_of(value) for value in column.values if classify(value) == UNKNOWN]:
            raise SourceError(
                f'"{self._settings.prediction}" holds {listing(sorted(unknown), 10)}, which is neither positive nor '
                "negative. Add each to positive or negative, beside the labels' own values.",
                "prediction",
            )
        return column.mapped(classify)

    def _scores(self, column: Column, chosen: Array | slice) -> Array:
        scores = numbers(column, decimal_commas=self._source.decimal_commas)
        self.examples["score"] |= examples(column, np.isnan(scores))
        scores = scores[chosen]
        if (digits := self._settings.score_digits) is None:
            return scores
        # This changes nothing where the database did the binning.
        scale, sign = 10.0**digits, -1 if self._settings.lower_is_positive else 1
        with np.errstate(invalid="ignore", over="ignore"):
            binned: Array = sign * snap(sign * scores, scale) / scale
        return binned

    def _cells(self, models: Array | np.int16, times: _Times) -> Array:
        # Every window starts on a quarter of an hour.
        keys, places = factorize(times.start // QUARTER_HOUR * len(self.models.places) + models)
        quarters, own = np.divmod(keys, len(self.models.places))
        days, lasts = np.zeros((2, len(keys)), np.int64)
        met = SeenBaseWindows(own, days, quarters * QUARTER_HOUR, lasts, np.full((len(keys), _MEANINGS), NO_ROW))
        met.day[places] = times.day
        np.maximum.at(met.last, places, times.last)
        np.minimum.at(met.firsts.ravel(), places * _MEANINGS + times.classes, times.first)
        known = self._cell_places
        cells = np.array(
            [known.setdefault(key, len(known)) for key in (quarters * limits.MODELS + own).tolist()], np.int32
        )
        self.cells = SeenBaseWindows.concatenate([self.cells, met[cells >= len(self.cells)]])
        self.cells.last[cells] = np.maximum(self.cells.last[cells], met.last)
        self.cells.firsts[cells] = np.minimum(self.cells.firsts[cells], met.firsts)
        placed: Array = cells[places]
        return placed
