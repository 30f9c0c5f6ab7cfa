"""Looking further into the source and the store, when a batch lacks rows."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing

from rocmon.arrays import Array
from rocmon.config import Monitor
from rocmon.errors import SourceError
from rocmon.keys import WHOLE
from rocmon.pipeline.read.interpret import UnsortedTimesError
from rocmon.pipeline.read.plan import ReadRequest
from rocmon.pipeline.read.reader import Reader, SourceBatch
from rocmon.pipeline.reconcile.holding import TOLERATED_LOSS, BaseWindow, one_by_one
from rocmon.sources import open_source
from rocmon.store import MonitorStore
from rocmon.windows import ALL_TIME, Day, Span

# A purge may leave a few old rows behind, under a legal hold or a foreign key.
_STRAGGLERS = 10


class SourceProbe:
    """Answers the questions of one pass that only come up when rows are missing, and cost a query."""

    def __init__(self, monitor: Monitor, reader: Reader, store: MonitorStore) -> None:
        self._monitor, self._reader, self._store = monitor, reader, store
        self._spans_read: list[Span] = []
        self._unlisted: list[tuple[Array, ...]] = []
        self._rows: dict[tuple[str, Day], dict[int, int]] = defaultdict(dict)
        self._current: Sequence[Span] = ()
        self._other_reads: dict[str, list[BaseWindow] | None] = {}

    def turn_to(self, batch: SourceBatch) -> None:
        """Take in the batch that questions will now be about."""
        self._current, self._other_reads = batch.spans, {}
        self._remember(batch)

    def is_oldest(self, window: BaseWindow) -> bool:
        model, left = window.model, min(_STRAGGLERS, TOLERATED_LOSS * window.n)
        left -= sum(n for start, n in self._listed()[model, window.day].items() if start < window.start)
        if left < 0:
            return False
        earlier = self._store.base_windows.load(Span(ALL_TIME.start, window.day), [model])
        days = dict(zip(earlier.day.tolist(), earlier.held.tolist(), strict=True))
        days |= {day: False for name, day in self._rows if name == model and day < window.day}
        for day in sorted(days, reverse=True):
            if not days[day] and not any(day in span for span in self._spans_read):
                for batch in self._reader.read([ReadRequest([Span(day, day + 1)], 0)]):
                    self._remember(batch)
            if (left := left - sum(self._listed()[model, day].values())) < 0:
                break
        return left >= 0

    def read_as_before(self, window: BaseWindow) -> Sequence[BaseWindow] | None:
        return self._day_under(self._monitor.under(self._store.read_settings.get(window.read_fingerprint)), window.day)

    def is_retimed(self, window: BaseWindow) -> bool:
        if (former := self._store.read_settings.get(window.read_fingerprint).time_keys) == self._monitor.time_keys:
            return False
        found = self._day_under(self._monitor.under(self._monitor, **former), window.day)
        return any(each.model == window.model for each in found or ())

    def _remember(self, batch: SourceBatch) -> None:
        self._spans_read += batch.spans
        self._unlisted.append((batch.windows.model, batch.windows.day, batch.windows.start, batch.windows.n))

    def _listed(self) -> dict[tuple[str, Day], dict[int, int]]:
        while self._unlisted:
            for model, day, start, n in zip(*(column.tolist() for column in self._unlisted.pop()), strict=True):
                self._rows[model, day][start] = n
        return self._rows

    def _day_under(self, other: Monitor, day: Day) -> list[BaseWindow] | None:
        if other.read_fingerprint not in self._other_reads:
            self._other_reads[other.read_fingerprint] = self._read_under(other)
        found = self._other_reads[other.read_fingerprint]
        return None if found is None else [each for each in found if each.day == day]

    def _read_under(self, other: Monitor) -> list[BaseWindow] | None:
        try:
            with closing(open_source(other, self._reader.source.sliceable)) as source:
                batches = Reader(self._store.monitor, other, source, self._reader.seen_labels).read(
                    [ReadRequest(self._current, 0)]
                )
                return [
                    window for each in batches for window in one_by_one(each.windows, each.tallies[WHOLE].tally.take)
                ]
        except (SourceError, UnsortedTimesError):
            return None
