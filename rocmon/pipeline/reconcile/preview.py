"""What `recompute` and `restore` would change, to be shown before they do."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rocmon.arrays import factorize_names, runs_by_name
from rocmon.config import Monitor
from rocmon.pipeline.progress import Progress
from rocmon.pipeline.read import plan
from rocmon.pipeline.read.reader import Reader
from rocmon.pipeline.read.scan import batches, with_source
from rocmon.policy import WindowPolicy
from rocmon.sources.base import Source
from rocmon.store import MonitorStore
from rocmon.store.tables.base_windows import ReadWindows
from rocmon.store.tables.checked_spans import CheckedSpan
from rocmon.windows import Moment, Span


@dataclass(frozen=True)
class Change:
    """To one model's base windows."""

    model: str
    days: Span
    changed: int
    dropped: int
    added: int
    rows: tuple[int, int]
    """Of those windows, now and then. The same goes for `labels`."""
    labels: tuple[int, int]


def changes(before: ReadWindows, after: ReadWindows) -> Iterator[Change]:
    """From some base windows that would go, to those that would come."""
    both, is_after = ReadWindows.concatenate([before, after]), np.arange(len(before) + len(after)) >= len(before)
    order = factorize_names(both.model)[1].argsort(kind="stable")
    for model, own in runs_by_name(both.model[order]).items():
        windows, side = both[order[own]], is_after[order[own]]
        old, new = windows[~side], windows[side]
        changed = int(np.isin(old.start, new.start).sum())
        rows, labels = (int(old.n.sum()), int(new.n.sum())), (int(old.labels.sum()), int(new.labels.sum()))
        yield Change(model, Span.around(windows.day), changed, len(old) - changed, len(new) - changed, rows, labels)


@dataclass(frozen=True)
class Recomputation:
    """What the store has for some days, to be compared with the source once the store is let go of."""

    name: str
    days: Span
    stored: ReadWindows
    checked: list[CheckedSpan]
    sliceable: bool

    @classmethod
    def of(cls, store: MonitorStore, days: Span) -> Recomputation:
        checked = plan.touching(store.checked_spans.all(), [days])
        return cls(store.monitor, days, store.base_windows.within(days), checked, store.state.get().sliceable)

    def changes(self, monitor: Monitor, now: Moment, progress: Progress) -> Iterator[Change]:
        def read(source: Source) -> ReadWindows:
            found = batches(Reader(self.name, monitor, source, ()), self.checked, WindowPolicy(monitor, now), progress)
            return ReadWindows.concatenate([self.stored[:0], *(batch.windows for batch in found)])

        stored, fresh = self.stored, with_source(monitor, self.sliceable, read)
        is_new = self.days.holds(fresh.day) & ~np.isin(fresh.digest, stored.digest)
        return changes(stored[~np.isin(stored.digest, fresh.digest)], fresh[is_new])
