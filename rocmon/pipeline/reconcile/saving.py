"""Putting a batch from the source into the store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rocmon.arrays import Ints
from rocmon.keys import WHOLE
from rocmon.metrics.grouped import GroupedTally
from rocmon.metrics.tally import Tally
from rocmon.pipeline.read.reader import SourceBatch
from rocmon.pipeline.reconcile.holding import BaseWindow, find_changes, one_by_one
from rocmon.pipeline.reconcile.probe import SourceProbe
from rocmon.store import MonitorStore
from rocmon.store.tables.base_windows import BaseWindows, ReadWindows
from rocmon.windows import Moment, Span


@dataclass(frozen=True)
class Saver:
    store: MonitorStore
    read_fingerprint: str
    trusted: Span
    """Days on which the source is right whatever it lacks."""
    reason: str | None
    """For the revisions that follow."""

    def save(self, batch: SourceBatch, probe: SourceProbe, now: Moment) -> None:
        store, stored = self.store, self.store.base_windows.as_read(batch.spans)
        probe.turn_to(batch)
        written, amended, removed = self._changes(stored, batch, probe) if stored else (batch.windows, stored, stored)
        with store.transaction():
            if amended or removed:
                store.remove_base_windows(removed)
                store.base_windows.remove(amended)
                store.base_windows.insert(amended.columns())
                self._mark(ReadWindows.concatenate([amended, removed]))
            self.add(written, batch.tallies)
            for span in batch.spans:
                store.checked_spans.record(span, batch.dated, batch.undated, now)

    def add(self, windows: ReadWindows, tallies: Mapping[str, GroupedTally]) -> None:
        if windows:
            packs, places = self.store.tallies.add(tallies, windows.place)
            self.store.base_windows.insert(replace(windows, pack=packs, place=places).columns())
            self._mark(windows)

    def _changes(self, stored: ReadWindows, batch: SourceBatch, probe: SourceProbe) -> tuple[ReadWindows, ...]:
        """The base windows to write, to amend and to remove."""

        def stored_tally(rows: Ints) -> Tally:
            return self.store.tallies.fetch(stored[rows], WHOLE).decoded().tally

        fresh = batch.windows
        is_new, is_same = ~np.isin(fresh.day, stored.day), np.isin(stored.digest, fresh.digest) & ~stored.held
        is_same &= (stored.read_fingerprint == self.read_fingerprint) & ~self.trusted.holds(stored.day)
        # Only the days on which something differs are looked at window by window.
        days = np.append(stored.day[~is_same], fresh.day[~is_new & ~np.isin(fresh.digest, stored.digest)])
        before = one_by_one(stored, stored_tally, np.flatnonzero(np.isin(stored.day, days)))
        after = one_by_one(fresh, batch.tallies[WHOLE].tally.take, np.flatnonzero(np.isin(fresh.day, days)))
        changes = find_changes(before, after, self.read_fingerprint, self.trusted, probe)
        written = ReadWindows.concatenate([_columns(fresh, changes.written), fresh[is_new]])
        return written[written.place.argsort()], _columns(stored, changes.amended), _columns(stored, changes.removed)

    def _mark(self, windows: BaseWindows) -> None:
        self.store.stale.mark_days(windows.model, windows.day, self.reason)


def _columns(windows: ReadWindows, chosen: Sequence[BaseWindow]) -> ReadWindows:
    found = windows[np.array([each.row for each in chosen], np.int64)]
    for name in "held", "most_scores", "most_labels":
        getattr(found, name)[:] = [getattr(each, name) for each in chosen]
    return found
