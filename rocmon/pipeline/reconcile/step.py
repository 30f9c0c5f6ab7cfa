"""The first half of a pass: bring a monitor's tallies in line with its source, batch by batch."""

import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from tempfile import TemporaryFile
from typing import IO

from rocmon.config import Monitor, Settings
from rocmon.errors import SourceError
from rocmon.pipeline.progress import Progress
from rocmon.pipeline.read import plan
from rocmon.pipeline.read.interpret import UnsortedTimesError
from rocmon.pipeline.read.reader import Reader, Reading
from rocmon.pipeline.reconcile.holding import TOLERATED_LOSS, reconcile
from rocmon.pipeline.reconcile.probe import SourceWitness
from rocmon.policy import WindowPolicy
from rocmon.quality import NO_READABLE_TIME, few, such_as
from rocmon.sources import open_source
from rocmon.sources.base import Extent, Source
from rocmon.store.database import transaction
from rocmon.store.ledger import Changes, CheckedSpan, Ledger
from rocmon.windows import ALL_TIME, Span, date_of

# Counts are small whatever the rows, so batches only need to stay well within the timeout.
_BINNED_BATCH_FACTOR = 100
# Where measuring the source takes longer, it has no index, and each batch is another scan. So they grow with it.
_QUICK_SURVEY_SECONDS = 0.25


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
        with closing(open_source(self.monitor, edited or state.sliceable)) as source:
            if edited:
                self._adopt(self.ledger.settings_of(state.reading) if state.reading else self.monitor, source)
            self._in_slices_or_whole(self._read, source)

    def _in_slices_or_whole(self, work: Callable[[Source], None], source: Source) -> None:
        try:
            work(source)
        except UnsortedTimesError:
            with closing(open_source(self.monitor, sliceable=False)) as whole:
                work(whole)

    def _adopt(self, former: Settings, source: Source) -> None:
        """An edit that puts rows on other days takes the place of stored tallies, so it must prove itself first."""
        monitor, new_calendar = self.monitor, former.timezone != self.monitor.timezone
        with TemporaryFile() as trial:
            if self.trusted != ALL_TIME and (new_calendar or monitor.time_keys != former.time_keys):
                self._in_slices_or_whole(partial(self._try_times, trial), source)
            if self.trusted != ALL_TIME and new_calendar:
                with suppress(SourceError):  # The former settings may no longer fit the source.
                    replace(self, monitor=monitor.under(former), everything=True).run()
                self._refuse_if_held(former)
                replace(self, monitor=monitor.under(monitor, timezone=former.timezone), everything=True).run()
                self._refuse_if_held(former)
            with transaction(self.ledger.connection):
                if new_calendar:
                    # The new tallies come in as the old ones go, in case the next read fails and a purge follows.
                    self.ledger.discard_tallies()
                    trial.seek(0)
                    while trial.peek():
                        self.ledger.apply(Changes(written=pickle.load(trial)), [])
                self.ledger.adopt(monitor)

    def _try_times(self, trial: IO[bytes], source: Source) -> None:
        """Read everything into a file, and not into the store."""
        dated, undated, examples = 0, 0, set[str]()
        trial.truncate(trial.seek(0))
        reader = Reader(self.ledger.monitor, self.monitor, source, self.ledger.state().seen_labels or ())
        for reading in self._readings(reader, [CheckedSpan(ALL_TIME)], set()):
            pickle.dump(reading.windows, trial)
            dated, undated = dated + sum(reading.dated.values()), undated + sum(reading.undated.values())
            examples.update(few(reading.examples.get("time", ())))
        lost = undated - sum(stretch.n_undated for stretch in self.ledger.stretches())
        if lost > TOLERATED_LOSS * (dated + lost):
            raise SourceError(
                f"after this edit, {lost:,} more rows would have no readable time{such_as(examples)}. Nothing was "
                "changed. Check time and time_format, or if they are right, run `rocmon recompute`.",
                "time",
            )

    def _refuse_if_held(self, former: Settings) -> None:
        if held := [window for window in self.ledger.base_windows(ALL_TIME) if window.held]:
            raise SourceError(
                f"the source no longer has the rows of {len(held):,} stored windows, up to "
                f'{date_of(held[-1].day)}, so they cannot be cut anew. Keep timezone = "{former.timezone}" '
                "and give the new one a monitor of its own, or give those windows up with `rocmon recompute`.",
                "timezone",
            )

    def _read(self, source: Source) -> None:
        state, monitor = self.ledger.state(), self.monitor
        changed, mark = source.updated_days(state.updated_mark, self.now)
        reader = Reader(self.ledger.monitor, monitor, source, state.seen_labels or ())
        witness, sortable, examples = SourceWitness(monitor, reader, self.ledger), True, dict[str, list[str]]()
        for reading in self._readings(reader, self.ledger.stretches(), changed):
            self._save(reading, witness)
            sortable &= reading.sortable
            examples |= {key: few([*examples.get(key, ()), *found]) for key, found in reading.examples.items() if found}
        examples = (state.examples or {}) | examples
        self.ledger.note(
            seen_labels=sorted(reader.seen_labels), examples=examples, sliceable=sortable, updated_mark=mark
        )
        stretches = self.ledger.stretches()
        if any(each.n_undated for each in stretches) and not any(each.n for each in stretches):
            raise SourceError(NO_READABLE_TIME.format(monitor.time, such_as(examples.get("time", ()))), "time")

    def _readings(self, reader: Reader, known: Sequence[CheckedSpan], changed: set[int]) -> Iterator[Reading]:
        batches = self._plan(reader.source, known, changed)
        self.progress.begin("Reading", sum(batch.expected_rows for batch in batches))
        for reading in reader.read(batches):
            yield reading
            self.progress.read(sum(reading.dated.values()) + sum(reading.undated.values()))

    def _plan(self, source: Source, known: Sequence[CheckedSpan], changed: set[int]) -> Sequence[plan.Batch]:
        policy = WindowPolicy(self.monitor, self.now)
        if not source.sliceable:
            # Not knowing the size, expect it to be large.
            return [plan.Batch([ALL_TIME], sum(each.n for each in known) or plan.BATCH_ROWS)]
        if self.trusted:
            changed = changed | {each.span.start for each in known if each.span & self.trusted}
        chosen = known if self.everything else plan.due(known, policy, self.monitor.recheck, changed)
        factor = 1 if self.monitor.score_digits is None else _BINNED_BATCH_FACTOR
        size = usual_size = plan.BATCH_ROWS * factor // max(len(self.monitor.score), 1)

        def measure(span: Span) -> Extent:
            return source.extent(span) or Extent(span, 0)

        stretches: list[CheckedSpan] = []
        for stretch in chosen:
            if plan.is_unknown(stretch, policy):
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
