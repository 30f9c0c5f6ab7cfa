"""Looking further into the source and the store, when a reading lacks rows."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing

from rocmon.config import Monitor
from rocmon.errors import SourceError
from rocmon.metrics.tally import Tally
from rocmon.pipeline.read.interpret import UnsortedTimesError
from rocmon.pipeline.read.plan import Batch
from rocmon.pipeline.read.reader import Reader, Reading
from rocmon.pipeline.reconcile.holding import TOLERATED_LOSS
from rocmon.sources import open_source
from rocmon.store.codec import decode
from rocmon.store.ledger import BaseWindow, Ledger
from rocmon.store.schema import WHOLE
from rocmon.windows import ALL_TIME, Span

# A purge may leave a few old rows behind, under a legal hold or a foreign key.
_STRAGGLERS = 10


class SourceWitness:
    """The witness for one pass."""

    def __init__(self, monitor: Monitor, reader: Reader, ledger: Ledger) -> None:
        self._monitor, self._reader, self._ledger = monitor, reader, ledger
        self._spans_read: list[Span] = []
        self._rows: dict[tuple[str, int], dict[int, int]] = defaultdict(dict)
        self._current: Sequence[Span] = ()
        self._other_readings: dict[str, list[BaseWindow] | None] = {}

    def turn_to(self, reading: Reading) -> None:
        """Take in the reading that questions will now be about."""
        self._current, self._other_readings = reading.spans, {}
        self._remember(reading)

    def tally(self, window: BaseWindow) -> Tally:
        data = window.tallies.get(WHOLE) or self._ledger.tallies(window.model, WHOLE, [window.start])[window.start]
        return decode(data)[0]

    def is_oldest(self, window: BaseWindow) -> bool:
        model, left = window.model, min(_STRAGGLERS, TOLERATED_LOSS * window.n)
        left -= sum(n for start, n in self._rows[model, window.day].items() if start < window.start)
        earlier = self._ledger.base_windows(Span(ALL_TIME.start, window.day), model) if left >= 0 else []
        days = {each.day: each.held for each in earlier}
        days |= {day: False for name, day in self._rows if name == model and day < window.day}
        for day in sorted(days, reverse=True):
            if not days[day] and not any(day in span for span in self._spans_read):
                for reading in self._reader.read([Batch([Span(day, day + 1)], 0)]):
                    self._remember(reading)
            left -= sum(self._rows[model, day].values())
            if left < 0:
                break
        return left >= 0

    def read_as_before(self, window: BaseWindow) -> Sequence[BaseWindow] | None:
        return self._day_under(self._monitor.under(self._ledger.settings_of(window.reading)), window.day)

    def is_retimed(self, window: BaseWindow) -> bool:
        if (former := self._ledger.settings_of(window.reading).time_keys) == self._monitor.time_keys:
            return False
        found = self._day_under(self._monitor.under(self._monitor, **former), window.day)
        return any(each.model == window.model for each in found or ())

    def _remember(self, reading: Reading) -> None:
        self._spans_read += reading.spans
        for window in reading.windows:
            self._rows[window.model, window.day][window.start] = window.n

    def _day_under(self, other: Monitor, day: int) -> list[BaseWindow] | None:
        if other.reading not in self._other_readings:
            self._other_readings[other.reading] = self._read_under(other)
        found = self._other_readings[other.reading]
        return None if found is None else [each for each in found if each.day == day]

    def _read_under(self, other: Monitor) -> list[BaseWindow] | None:
        try:
            with closing(open_source(other, self._reader.source.sliceable)) as source:
                reader = Reader(self._ledger.monitor, other, source, self._reader.seen_labels)
                return [window for each in reader.read([Batch(self._current, 0)]) for window in each.windows]
        except (SourceError, UnsortedTimesError):
            return None
