"""Bringing a monitor's tallies in line with its source, batch by batch."""

import pickle
from collections.abc import Callable, Collection, Iterator, Sequence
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
from rocmon.pipeline.read.reader import Reader, SourceBatch
from rocmon.pipeline.reconcile.holding import TOLERATED_LOSS
from rocmon.pipeline.reconcile.probe import SourceProbe
from rocmon.pipeline.reconcile.saving import Saver
from rocmon.pipeline.staleness import EDITED, RECOMPUTED
from rocmon.policy import WindowPolicy
from rocmon.quality import NO_READABLE_TIME, few, such_as
from rocmon.sources import open_source
from rocmon.sources.base import Source
from rocmon.store import MonitorStore
from rocmon.store.tables.checked_spans import CheckedSpan
from rocmon.store.tables.stale import Stale
from rocmon.windows import ALL_TIME, NO_TIME, Day, Moment, Span, date_of


@dataclass(frozen=True)
class Reconciler:
    monitor: Monitor
    store: MonitorStore
    now: Moment
    progress: Progress
    trusted: Span | None = None
    """Days on which the source is right whatever it lacks."""
    everything: bool = False
    reason: str | None = None

    def run(self) -> None:
        state, reconciler = self.store.state.get(), self
        is_edited = state.read_fingerprint != self.monitor.read_fingerprint
        with closing(open_source(self.monitor, is_edited or state.sliceable)) as source:
            if is_edited:
                reconciler = replace(self, reason=EDITED)
                former = self.store.read_settings.get(state.read_fingerprint) if state.read_fingerprint else None
                reconciler._adopt(former or self.monitor, source)
            self._in_slices_or_whole(reconciler._read, source)

    @property
    def _saver(self) -> Saver:
        reason = RECOMPUTED if self.trusted else self.reason
        return Saver(self.store, self.monitor.read_fingerprint, self.trusted or NO_TIME, reason)

    def _in_slices_or_whole(self, work: Callable[[Source], None], source: Source) -> None:
        try:
            work(source)
        except UnsortedTimesError:
            with closing(open_source(self.monitor, sliceable=False)) as whole:
                work(whole)

    def _adopt(self, former: Settings, source: Source) -> None:
        """Take up edited settings. If they put rows on other days, the source is first read on trial."""
        monitor, store, new_calendar = self.monitor, self.store, former.timezone != self.monitor.timezone
        with TemporaryFile() as trial:
            if self.trusted != ALL_TIME and (new_calendar or monitor.time_keys != former.time_keys):
                self._in_slices_or_whole(partial(self._try_times, trial if new_calendar else None), source)
            if self.trusted != ALL_TIME and new_calendar:
                retimed = monitor.under(monitor, timezone=former.timezone)
                if retimed.read_fingerprint != former.read_fingerprint:
                    with suppress(SourceError):  # The former settings may no longer fit the source.
                        replace(self, monitor=monitor.under(former), everything=True).run()
                    self._refuse_if_held(former)
                replace(self, monitor=retimed, everything=True).run()
                self._refuse_if_held(former)
            with store.transaction():
                if new_calendar:
                    # The new tallies come in as the old ones go, in case the next read fails and a purge follows.
                    store.stale.mark(
                        "publish", (Stale(each, reason=self._saver.reason) for each in store.base_windows.models())
                    )
                    store.base_windows.delete()
                    store.tallies.delete()
                    trial.seek(0)
                    while trial.peek():
                        self._saver.add(*pickle.load(trial))
                store.read_settings.add(monitor)
                store.checked_spans.delete()
                store.state.update(
                    read_fingerprint=monitor.read_fingerprint, sliceable=True, updated_mark=None, examples=None
                )

    def _try_times(self, trial: IO[bytes] | None, source: Source) -> None:
        """Read everything, but not into the store. The tallies go into `trial`, if they are wanted."""
        dated, undated, examples = 0, 0, set[str]()
        if trial:
            trial.truncate(trial.seek(0))
        reader = Reader(self.store.monitor, self.monitor, source, self.store.state.get().seen_labels)
        for batch in self._batches(reader, [CheckedSpan(ALL_TIME)], set()):
            if trial:
                pickle.dump((batch.windows, batch.tallies), trial)
            dated, undated = dated + sum(batch.dated.values()), undated + sum(batch.undated.values())
            examples.update(few(batch.examples.get("time", ())))
        lost = undated - sum(each.n_undated for each in self.store.checked_spans.all())
        if lost > TOLERATED_LOSS * (dated + lost):
            raise SourceError(
                f"after this edit, {lost:,} more rows would have no readable time{such_as(examples)}. Nothing was "
                "changed. Check time and time_format, or if they are right, run `rocmon recompute`.",
                "time",
            )

    def _refuse_if_held(self, former: Settings) -> None:
        if held := self.store.base_windows.held():
            raise SourceError(
                f"the source no longer has the rows of {sum(each.count for each in held):,} stored windows, up to "
                f"{date_of(max(each.last for each in held))}, so they cannot be cut anew. Keep timezone = "
                f'"{former.timezone}" and give the new one a monitor of its own, or give those windows up with '
                "`rocmon recompute`.",
                "timezone",
            )

    def _read(self, source: Source) -> None:
        state, monitor, store = self.store.state.get(), self.monitor, self.store
        changed, mark = source.updated_days(state.updated_mark, self.now)
        reader = Reader(store.monitor, monitor, source, state.seen_labels)
        probe, sortable, examples = SourceProbe(monitor, reader, store), True, dict[str, Collection[str]]()
        for batch in self._batches(reader, store.checked_spans.all(), changed):
            self._saver.save(batch, probe, self.now)
            sortable &= batch.sortable
            examples |= {key: few([*examples.get(key, ()), *found]) for key, found in batch.examples.items() if found}
        examples = {**state.examples, **examples}
        store.state.update(
            seen_labels=sorted(reader.seen_labels), examples=examples, sliceable=sortable, updated_mark=mark
        )
        checked = store.checked_spans.all()
        if any(each.n_undated for each in checked) and not any(each.n for each in checked):
            raise SourceError(NO_READABLE_TIME.format(monitor.time, such_as(examples.get("time", ()))), "time")

    def _batches(self, reader: Reader, known: Sequence[CheckedSpan], changed: set[Day]) -> Iterator[SourceBatch]:
        policy = WindowPolicy(self.monitor, self.now)
        changed = changed | {each.span.start for each in known if self.trusted and each.span & self.trusted}
        if reader.source.sliceable and not self.everything:
            known = plan.due(known, policy, self.monitor.recheck, changed)
        requests = plan.requests_for(reader.source, known, policy)
        self.progress.begin("Reading", sum(each.expected_rows for each in requests))
        for batch in reader.read(requests, lambda: self.progress.advance(0)):
            yield batch
            self.progress.read(sum(batch.dated.values()) + sum(batch.undated.values()))
