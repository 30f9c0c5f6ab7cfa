"""From a source to fresh base windows."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rocmon.arrays import Array, factorize
from rocmon.config import Settings
from rocmon.errors import SourceError
from rocmon.metrics.tally import BAD_SCORE, CLASSES, Tally, tally_rows
from rocmon.parallel import in_parallel
from rocmon.pipeline.read.copies import without_copies
from rocmon.pipeline.read.interpret import Interpreter
from rocmon.pipeline.read.plan import Batch
from rocmon.pipeline.read.rows import Pile, Rows
from rocmon.quality import Examples
from rocmon.sources.base import Source
from rocmon.store.codec import encode
from rocmon.store.ledger import BaseWindow
from rocmon.store.schema import WHOLE
from rocmon.windows import ALL_TIME, Span


@dataclass(frozen=True)
class Reading:
    """All that the source now has for some days."""

    spans: Sequence[Span]
    windows: Sequence[BaseWindow]
    dated: Mapping[int, int]
    """How many of the source's rows each day has."""
    undated: Mapping[int, int]
    """How many rows without a readable time are counted with each day."""
    examples: Examples
    sortable: bool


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

    def read(self, batches: Iterable[Batch]) -> Iterator[Reading]:
        """RateSeries that cover the batches, in order. Queries and counting run ahead on other threads."""
        piles = in_parallel(self._gather, batches)
        return in_parallel(self._count, (part for parts in piles for part in parts))

    def _gather(self, batch: Batch) -> Iterator[_Part]:
        interpreter = Interpreter(self._name, self.settings, self.source, batch.spans)
        pile = Pile(interpreter.days_of_cells)
        checked: set[str] = set()
        for chunk in self.source.read(batch.spans, batch.expected_rows):
            for rows in interpreter.rows(chunk):
                pile.add(rows)
            if interpreter.labels != checked:
                checked = set(interpreter.labels)
                self._check_labels(checked)
        return _parts(batch.spans, pile, interpreter)

    def _check_labels(self, found: set[str]) -> None:
        labels = self.settings.labels
        known = labels.positive | labels.negative
        if labels.complaint(found | (self.seen_labels & known)):
            found = found | self.source.label_values()
            if complaint := labels.complaint(found | (self.seen_labels & known)):
                raise SourceError(complaint, "label")
        self.seen_labels |= found & known

    def _count(self, part: _Part) -> Reading:
        undated = {day: n for day, n in part.interpreter.undated.items() if any(day in span for span in part.spans)}
        windows = [] if part.rows is None else list(self._base_windows(part.rows, part.interpreter))
        dated: Counter[int] = Counter()
        for window in windows:
            dated[window.day] += window.n
        models_in_a_row = max(len(self.settings.score), 1)
        rows = {day: n // models_in_a_row for day, n in dated.items()}
        return Reading(part.spans, windows, rows, undated, part.interpreter.examples, part.interpreter.sortable)

    def _base_windows(self, rows: Rows, interpreter: Interpreter) -> Iterator[BaseWindow]:
        settings = self.settings
        values = [sorted(names.places) for names in interpreter.segments]
        ranks = [
            np.argsort([names.places[value] for value in ordered])
            for names, ordered in zip(interpreter.segments, values, strict=True)
        ]
        rows = without_copies(rows, ranks)
        present, places = factorize(rows.cells)

        def tally(windows: Array, size: int) -> Tally:
            return tally_rows(
                windows, size, rows.scores, rows.outcomes,
                weights=rows.weights, decisions=rows.decisions, digits=settings.score_digits,
            )  # fmt: skip

        whole = tally(places, len(present))
        encoded = [{WHOLE: encode(whole.windows(place, place + 1), [WHOLE])} for place in range(len(whole))]
        for segment, names, rank, codes in zip(settings.segments, values, ranks, rows.segments, strict=True):
            keys, windows = factorize(places.astype(np.int64) * len(names) + rank[codes])
            split, named = tally(windows, len(keys)), [names[key] for key in (keys % len(names)).tolist()]
            edges = keys.searchsorted(np.arange(len(whole) + 1) * len(names)).tolist()
            for tallies, (start, end) in zip(encoded, pairwise(edges), strict=True):
                tallies[segment] = encode(split.windows(start, end), named[start:end])

        cells = list(interpreter.cells)
        totals, rejected = (whole.totals.astype(np.int64).T.tolist(), whole.rejected.astype(np.int64).T.tolist())
        for place, (start, end) in enumerate(pairwise(whole.offsets.tolist())):
            cell, first = cells[present[place]], int(interpreter.firsts[present[place]])
            negatives, positives, unlabelled = totals[place]
            n = sum(totals[place]) + sum(rejected[place])
            scores, labels = n - rejected[place][BAD_SCORE - CLASSES], negatives + positives
            yield BaseWindow(
                model=cell.model,
                start=cell.start,
                day=cell.day,
                hourly=settings.hourly,
                first=first,
                n=n,
                scores=scores,
                labels=labels,
                unlabelled=unlabelled,
                entries=end - start,
                most_scores=scores,
                most_labels=labels,
                lowest=float(whole.scores[start]) if end > start else None,
                highest=float(whole.scores[end - 1]) if end > start else None,
                digest=_digest(first, encoded[place].values()),
                reading=settings.reading,
                tallies=encoded[place],
            )


def _parts(spans: Sequence[Span], pile: Pile, interpreter: Interpreter) -> Iterator[_Part]:
    start = ALL_TIME.start
    for following, rows in pile.parts():
        days = Span(start, following or ALL_TIME.end)
        yield _Part([span & days for span in spans if span & days], rows, interpreter)
        start = days.end
    if start == ALL_TIME.start:
        yield _Part(spans, None, interpreter)


def _digest(first: int, tallies: Iterable[bytes]) -> str:
    digest = hashlib.sha256(str(first).encode())
    for tally in tallies:
        digest.update(tally)
    return digest.hexdigest()[:32]
