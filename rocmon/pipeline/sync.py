"""The first half of a pass: bring a monitor's tallies in line with its source, batch by batch."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from rocmon.config import Monitor
from rocmon.errors import SourceError
from rocmon.pipeline import plan
from rocmon.pipeline.history import reconcile
from rocmon.pipeline.interpret import UnsortedTimesError
from rocmon.pipeline.progress import Progress
from rocmon.pipeline.reader import Reader, Reading
from rocmon.pipeline.witness import SourceWitness
from rocmon.rules import Rules
from rocmon.sources import open_source
from rocmon.sources.base import Extent, Source
from rocmon.store.database import transaction
from rocmon.store.ledger import Ledger, Stretch
from rocmon.windows import ALL_TIME, Span, date_of

# Counts are small whatever the rows, so batches only need to stay well within the timeout.
_BINNED_BATCH_FACTOR = 100
# Where measuring the source takes longer, it has no index, and each batch is another scan. So they grow with it.
_QUICK_SURVEY_SECONDS = 0.5


@dataclass(frozen=True)
class Sync:
    monitor: Monitor
    ledger: Ledger
    now: int
    progress: Progress
    trusted: Span | None = None
    """Days on which the source is right whatever it lacks."""
    everything: bool = False

    def run(self) -> None:
        state = self.ledger.state()
        edited = state.reading != self.monitor.reading
        with closing(open_source(self.monitor, edited or bool(self.trusted) or state.sliceable)) as source:
            if edited:
                self._adopt(state.reading)
            try:
                self._read(source)
            except UnsortedTimesError:
                self.ledger.note(sliceable=False)
                with closing(open_source(self.monitor, sliceable=False)) as whole:
                    self._read(whole)
            else:
                if self.trusted == ALL_TIME:
                    self.ledger.note(sliceable=source.sliceable)

    def _adopt(self, former_reading: str | None) -> None:
        former = self.ledger.settings_of(former_reading) if former_reading else self.monitor
        new_calendar = former.timezone != self.monitor.timezone
        if new_calendar and self.trusted != ALL_TIME:
            try:
                replace(self, monitor=self.monitor.under(former), everything=True).run()
            except SourceError:  # Other keys changed too, and the former ones no longer fit the source.
                replace(self, monitor=self.monitor.under(self.monitor, timezone=former.timezone), everything=True).run()
            if held := [window for window in self.ledger.base_windows(ALL_TIME) if window.held]:
                raise SourceError(
                    f"the source no longer has the rows of {len(held):,} stored windows, up to "
                    f'{date_of(held[-1].day)}, so they cannot be cut anew. Keep timezone = "{former.timezone}" '
                    "and give the new one a monitor of its own, or give those windows up with `rocmon recompute`.",
                    "timezone",
                )
        with transaction(self.ledger.connection):
            if new_calendar:
                self.ledger.discard_tallies()
            self.ledger.adopt(self.monitor)

    def _read(self, source: Source) -> None:
        state, monitor = self.ledger.state(), self.monitor
        changed, mark = source.updated_days(state.updated_mark)
        batches = self._plan(source, changed)
        self.progress.begin("Reading", sum(batch.expected_rows for batch in batches))
        reader = Reader(self.ledger.monitor, monitor, source, state.seen_labels or ())
        witness = SourceWitness(monitor, reader, self.ledger)
        for reading in reader.read(batches):
            self._save(reading, witness)
            self.progress.read(sum(reading.dated.values()) + sum(reading.undated.values()))
        self.ledger.note(updated_mark=mark, seen_labels=sorted(reader.seen_labels))
        stretches = self.ledger.stretches()
        if any(each.n_undated for each in stretches) and not any(each.n for each in stretches):
            raise SourceError(
                f'no row has a readable time in "{monitor.time}". Check the column, or give its time_format.', "time"
            )

    def _plan(self, source: Source, changed: set[int]) -> Sequence[plan.Batch]:
        rules, known = Rules(self.monitor, self.now), self.ledger.stretches()
        if not source.sliceable:
            # Not knowing the size, expect it to be large.
            return [plan.Batch([ALL_TIME], sum(each.n for each in known) or plan.BATCH_ROWS)]
        if self.trusted:
            changed = changed | {each.span.start for each in known if each.span & self.trusted}
        chosen = known if self.everything else plan.due(known, rules, self.monitor.recheck, changed)
        factor = 1 if self.monitor.score_digits is None else _BINNED_BATCH_FACTOR
        size = usual_size = plan.BATCH_ROWS * factor // max(len(self.monitor.score), 1)

        def measure(span: Span) -> Extent:
            return source.extent(span) or Extent(span, 0)

        stretches: list[Stretch] = []
        for stretch in chosen:
            if plan.is_unknown(stretch, rules):
                started = time.monotonic()
                extent = measure(stretch.span)
                size = max(size, int(usual_size * (time.monotonic() - started) / _QUICK_SURVEY_SECONDS))
                stretches += plan.divide(stretch.span, extent, size, measure)
            else:
                stretches.append(stretch)
        return list(plan.batches(stretches, size))

    def _save(self, reading: Reading, witness: SourceWitness) -> None:
        witness.turn_to(reading)
        stored = [window for span in reading.spans for window in self.ledger.base_windows(span)]
        changes = reconcile(stored, reading.windows, self.monitor.reading, self.trusted, witness)
        with transaction(self.ledger.connection):
            self.ledger.apply(changes, stored)
            for span in reading.spans:
                self.ledger.checked(span, reading.dated, reading.undated, self.now)
