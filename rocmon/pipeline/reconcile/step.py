"""Bringing a monitor's tallies in line with its source, batch by batch."""

import pickle
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from rocmon.config import Monitor, Settings
from rocmon.errors import SourceError
from rocmon.keys import WHOLE
from rocmon.metrics.grouped import GroupedTally
from rocmon.pipeline.progress import Progress
from rocmon.pipeline.read import plan
from rocmon.pipeline.read.interpret import UnsortedTimesError
from rocmon.pipeline.read.reader import Reader, SourceBatch
from rocmon.pipeline.reconcile.holding import TOLERATED_LOSS, BaseWindow, find_changes, one_by_one
from rocmon.pipeline.reconcile.probe import SourceProbe
from rocmon.pipeline.staleness import EDITED, RECOMPUTED
from rocmon.policy import WindowPolicy
from rocmon.quality import NO_READABLE_TIME, few, such_as
from rocmon.sources import open_source
from rocmon.sources.base import Source
from rocmon.store import MonitorStore
from rocmon.store.tables.base_windows import BaseWindows, ReadWindows
from rocmon.store.tables.checked_spans import CheckedSpan
from rocmon.windows import ALL_TIME, NO_TIME, Day, Moment, Span, date_of


@dataclass(frozen=True)
class Sync:
    monitor: Monitor
    store: MonitorStore
    now: Moment
    progress: Progress
    trusted: Span | None = None
    """Days on which the source is right whatever it lacks."""
    everything: bool = False
    is_edited: bool = False

    def run(self) -> None:
        state = self.store.state.get()
        is_edited = state.read_fingerprint != self.monitor.read_fingerprint
        with closing(open_source(self.monitor, is_edited or state.sliceable)) as source:
            if is_edited:
                former = (
                    self.store.read_settings.get(state.read_fingerprint) if state.read_fingerprint else self.monitor
                )
                replace(self, is_edited=True)._adopt(former, source)
            self._in_slices_or_whole(replace(self, is_edited=self.is_edited or is_edited)._read, source)

    def _in_slices_or_whole(self, work: Callable[[Source], None], source: Source) -> None:
        try:
            work(source)
        except UnsortedTimesError:
            with closing(open_source(self.monitor, sliceable=False)) as whole:
                work(whole)

    def _adopt(self, former: Settings, source: Source) -> None:
        """An edit that puts rows on other days takes the place of stored tallies, so it must prove itself first."""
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
                    store.base_windows.delete()
                    store.tallies.delete()
                    trial.seek(0)
                    while trial.peek():
                        self._add(*pickle.load(trial))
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
            self._save(batch, probe)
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
        due = (
            known
            if self.everything or not reader.source.sliceable
            else plan.due(known, policy, self.monitor.recheck, changed)
        )
        requests = plan.requests_for(reader.source, due, policy)
        self.progress.begin("Reading", sum(each.expected_rows for each in requests))
        for batch in reader.read(requests, lambda: self.progress.advance(0)):
            yield batch
            self.progress.read(sum(batch.dated.values()) + sum(batch.undated.values()))

    def _save(self, batch: SourceBatch, probe: SourceProbe) -> None:
        store, stored = self.store, self.store.base_windows.as_read(batch.spans)
        probe.turn_to(batch)
        if not stored:
            written, amended, removed = batch.windows, stored, stored
        else:
            written, amended, removed = self._changes(stored, batch, probe)
        with store.transaction():
            if amended or removed:
                store.remove_base_windows(removed)
                store.base_windows.remove(amended)
                store.base_windows.insert(amended.columns())
                self._mark(ReadWindows.concatenate([amended, removed]))
            self._add(written, batch.tallies)
            for span in batch.spans:
                store.checked_spans.record(span, batch.dated, batch.undated, self.now)

    def _changes(
        self, stored: ReadWindows, batch: SourceBatch, probe: SourceProbe
    ) -> tuple[ReadWindows, ReadWindows, ReadWindows]:
        """The base windows to write, to amend and to remove."""
        fresh, fingerprint = batch.windows, self.monitor.read_fingerprint
        is_new, is_same = ~np.isin(fresh.day, stored.day), np.isin(stored.digest, fresh.digest) & ~stored.held
        is_same &= (stored.read_fingerprint == fingerprint) & ~(self.trusted or NO_TIME).holds(stored.day)
        # Only the days on which something differs are looked at window by window.
        days = np.append(stored.day[~is_same], fresh.day[~is_new & ~np.isin(fresh.digest, stored.digest)])
        before = one_by_one(
            stored,
            lambda rows: self.store.tallies.fetch(stored[rows], WHOLE).decoded().tally,
            np.flatnonzero(np.isin(stored.day, days)),
        )
        after = one_by_one(fresh, batch.tallies[WHOLE].tally.take, np.flatnonzero(np.isin(fresh.day, days)))
        changes = find_changes(before, after, fingerprint, self.trusted, probe)

        def columns(windows: ReadWindows, chosen: Sequence[BaseWindow]) -> ReadWindows:
            found = windows[np.array([each.row for each in chosen], np.int64)]
            for name in "held", "most_scores", "most_labels":
                getattr(found, name)[:] = [getattr(each, name) for each in chosen]
            return found

        written = ReadWindows.concatenate([columns(fresh, changes.written), fresh[is_new]])
        return written[written.place.argsort()], columns(stored, changes.amended), columns(stored, changes.removed)

    def _add(self, windows: ReadWindows, tallies: Mapping[str, GroupedTally]) -> None:
        if windows:
            packs, places = self.store.tallies.add(tallies, windows.place)
            self.store.base_windows.insert(replace(windows, pack=packs, place=places).columns())
            self._mark(windows)

    def _mark(self, windows: BaseWindows) -> None:
        reason = RECOMPUTED if self.trusted else EDITED if self.is_edited else None
        self.store.stale.mark_days(windows.model, windows.day, reason)
