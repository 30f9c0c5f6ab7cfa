"""From a source to fresh base windows."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from rocmon import limits
from rocmon.arrays import Array, Names, factorize, factorize_names, narrowed
from rocmon.config import Settings
from rocmon.errors import SourceError, TooMuchError
from rocmon.keys import WHOLE
from rocmon.labels import NEGATIVE, POSITIVE, UNLABELLED
from rocmon.metrics.grouped import GroupedTally
from rocmon.metrics.tally import Tally, tally_rows
from rocmon.parallel import in_parallel
from rocmon.pipeline.read.contents import as_bits, contents, counted
from rocmon.pipeline.read.copies import without_copies
from rocmon.pipeline.read.digests import digests
from rocmon.pipeline.read.interpret import NO_ROW, Interpreter, SeenBaseWindows
from rocmon.pipeline.read.plan import ReadRequest, split
from rocmon.pipeline.read.rows import RowBuffer, Rows
from rocmon.quality import Examples
from rocmon.sources.base import Source
from rocmon.store.tables.base_windows import ReadWindows
from rocmon.store.tables.checked_spans import DayContent
from rocmon.windows import ALL_TIME, NO_TIME, Day, Span

_ROWS_A_VALUE = 4


@dataclass(frozen=True)
class SourceBatch:
    """All that the source now has for some days."""

    spans: Sequence[Span]
    windows: ReadWindows
    """Their `place` is their group in `tallies`."""
    tallies: Mapping[str, GroupedTally]
    """By segment."""
    dated: Mapping[Day, DayContent]
    undated: Mapping[Day, int]
    """How many rows without a readable time are counted with each day."""
    examples: Examples
    sortable: bool

    @property
    def n_dated(self) -> int:
        return sum(each.n for each in self.dated.values())


@dataclass(frozen=True)
class _Part:
    spans: Sequence[Span]
    rows: Rows | None
    interpreter: Interpreter


class Reader:
    def __init__(self, name: str, settings: Settings, source: Source, seen_labels: Collection[str]) -> None:
        self.settings, self.source = settings, source
        self.seen_labels = frozenset(seen_labels)
        """The labels of either class that have ever been met."""
        self._name = name

    def read(
        self, requests: Iterable[ReadRequest], on_split: Callable[[], None] = lambda: None
    ) -> Iterator[SourceBatch]:
        """Batches that cover the requests, in order. Queries and counting run ahead on other threads."""
        return in_parallel(self._count, self._parts(requests, on_split))

    def _parts(self, requests: Iterable[ReadRequest], on_split: Callable[[], None]) -> Iterator[_Part]:
        for found in in_parallel(self._gather, requests):
            if isinstance(found, list):
                on_split()
                # One at a time, to go easy on a source that is slow already.
                yield from chain.from_iterable(self._parts([request], on_split) for request in found)
            else:
                yield from found

    def _gather(self, request: ReadRequest) -> Iterator[_Part] | list[ReadRequest]:
        """The rows or, if they are too much for one read, smaller requests to try."""
        interpreter = Interpreter(self._name, self.settings, self.source, request.spans)
        buffer = RowBuffer(lambda: interpreter.cells.day)
        checked: set[str] = set()
        try:
            for chunk in self.source.read(request.spans, request.expected_rows):
                for rows in interpreter.rows(chunk):
                    buffer.add(rows)
                if interpreter.labels != checked:
                    checked = set(interpreter.labels)
                    self._check_labels(checked)
        except TooMuchError as error:
            if smaller := split(request, self._days_to_split(request, interpreter, error)):
                return smaller
            raise
        return _in_parts(request.spans, buffer, interpreter)

    def _days_to_split(self, request: ReadRequest, interpreter: Interpreter, error: TooMuchError) -> Span:
        """Where the rows are known to lie, or nothing if fewer days would not help."""
        if error.key == "timeout":
            return self.source.days_with_rows(Span(request.spans[0].start, request.spans[-1].end))
        # A column whose values hardly repeat is an id, and the wrong one to name models or segments.
        limit = limits.MODELS if error.key == "model" else limits.SEGMENT_VALUES
        return interpreter.days_met if interpreter.rows_met >= _ROWS_A_VALUE * limit else NO_TIME

    def _check_labels(self, found: set[str]) -> None:
        labels = self.settings.labels
        known = labels.positive | labels.negative
        if labels.complaint(found | (self.seen_labels & known)):
            found = found | self.source.label_values()
            if complaint := labels.complaint(found | (self.seen_labels & known)):
                raise SourceError(complaint, "label")
        self.seen_labels |= found & known

    def _count(self, part: _Part) -> SourceBatch:
        settings, interpreter = self.settings, part.interpreter
        values, ranks = zip(
            *(factorize_names(each.names) for each in (interpreter.models, *interpreter.segments)), strict=True
        )
        rows = without_copies(part.rows or Rows.empty(len(settings.segment_columns)), ranks[1:])
        present, places = factorize(rows.cells)
        order = np.lexsort((interpreter.cells.start[present], ranks[0][interpreter.cells.model[present]]))
        cells, places = interpreter.cells[present[order]], narrowed(order.argsort()).take(places)

        def tally(windows: Array, size: int) -> Tally:
            return tally_rows(
                windows, size, rows.scores, rows.outcomes,
                repeats=rows.repeats, decisions=rows.decisions, digits=settings.score_digits,
            )  # fmt: skip

        whole = tally(places, len(cells))
        tallies = {WHOLE: GroupedTally(whole, np.arange(len(cells)), np.full(len(cells), WHOLE, object))}
        for segment, names, rank, codes in zip(
            settings.segment_columns, values[1:], ranks[1:], rows.segments, strict=True
        ):
            keys, windows = factorize(places.astype(np.int64) * len(names) + rank[codes])
            groups, own = np.divmod(keys, max(len(names), 1))
            tallies[segment] = GroupedTally(tally(windows, len(keys)), groups, names[own])
        found = self._describe(cells, interpreter.models.names, tallies)
        days, places = factorize(found.day)
        dated = np.bincount(places, found.n).astype(np.int64) // max(len(settings.score), 1)
        undated = {day: n for day, n in interpreter.undated.items() if any(day in span for span in part.spans)}
        np.add.at(sums := np.zeros(len(days), np.int64), places, found.digest)
        by_day = dict(zip(days.tolist(), map(DayContent, dated.tolist(), sums.tolist(), strict=True), strict=True))
        return SourceBatch(part.spans, found, tallies, by_day, undated, interpreter.examples, interpreter.sortable)

    def _describe(self, cells: SeenBaseWindows, models: Names, tallies: Mapping[str, GroupedTally]) -> ReadWindows:
        size, firsts = len(cells), np.where(cells.firsts == NO_ROW, 0, cells.firsts)
        names = "hold", "pack", "former_first", "present", "first_lack", "loss_seen_at", "since"
        unset: dict[str, Array] = {name: np.zeros(size, np.int64) for name in names}
        return ReadWindows(
            model=models[cells.model],
            start=cells.start,
            day=cells.day,
            hourly=np.full(size, self.settings.hourly),
            place=np.arange(size),
            first=cells.firsts.min(axis=1),
            last=cells.last,
            first_negative=firsts[:, NEGATIVE],
            first_positive=firsts[:, POSITIVE],
            first_unlabelled=firsts[:, UNLABELLED],
            intact=as_bits(contents(tallies, self.settings.segment_columns, size) > 0),
            digest=digests(tallies, cells, models),
            read_fingerprint=np.full(size, self.settings.read_fingerprint, object),
            **counted(tallies[WHOLE].tally),
            **unset,
        )


def _in_parts(spans: Sequence[Span], buffer: RowBuffer, interpreter: Interpreter) -> Iterator[_Part]:
    start = ALL_TIME.start
    for following, rows in buffer.parts():
        days = Span(start, following or ALL_TIME.end)
        yield _Part([span & days for span in spans if span & days], rows, interpreter)
        start = days.end
    if start == ALL_TIME.start:
        yield _Part(spans, None, interpreter)
