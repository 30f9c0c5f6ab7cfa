"""Checks on an edit that puts rows at other times, which could lose them."""

import pickle
from collections.abc import Iterator, Mapping
from tempfile import SpooledTemporaryFile
from typing import Self

from rocmon.config import Settings
from rocmon.errors import SourceError
from rocmon.metrics.grouped import GroupedTally
from rocmon.pipeline.progress import Progress
from rocmon.pipeline.read.reader import Reader
from rocmon.pipeline.read.scan import batches
from rocmon.pipeline.reconcile.holding import SMALL_LOSS
from rocmon.policy import WindowPolicy
from rocmon.quality import few, such_as
from rocmon.sources.base import Source
from rocmon.store import MonitorStore
from rocmon.store.tables.base_windows import ReadWindows
from rocmon.store.tables.checked_spans import CheckedSpan
from rocmon.windows import ALL_TIME, date_of


class TimeTrial:
    """A read of everything, but not into the store."""

    def __init__(self, policy: WindowPolicy, store: MonitorStore, progress: Progress, *, keeps_tallies: bool) -> None:
        self._policy, self._store, self._progress, self._keeps_tallies = policy, store, progress, keeps_tallies
        self._file, self._batches = SpooledTemporaryFile(1), 0  # noqa: SIM115 (It is only made on disk if it is used.)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def run(self, source: Source) -> None:
        store, dated, undated, examples = self._store, 0, 0, set[str]()
        self._batches = self._file.seek(0)
        reader = Reader(store.monitor, self._policy.settings, source, store.state.get().seen_labels)
        for batch in batches(reader, [CheckedSpan(ALL_TIME)], self._policy, self._progress):
            if self._keeps_tallies:
                pickle.dump((batch.windows, batch.tallies), self._file)
                self._batches += 1
            dated, undated = dated + batch.n_dated, undated + sum(batch.undated.values())
            examples.update(few(batch.examples.get("time", ())))
        lost = undated - sum(each.n_undated for each in store.checked_spans.all())
        if lost > SMALL_LOSS * (dated + lost):
            raise SourceError(
                f"after this edit, {lost:,} more rows would have no readable time{such_as(examples)}. Nothing was "
                "changed. Check time and time_format, or if they are right, run `rocmon recompute`.",
                "time",
            )

    def tallies(self) -> Iterator[tuple[ReadWindows, Mapping[str, GroupedTally]]]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._batches))


def refuse_if_held(store: MonitorStore, former: Settings) -> None:
    if held := store.base_windows.held():
        raise SourceError(
            f"the source no longer has the rows of {sum(each.count for each in held):,} stored windows, up to "
            f"{date_of(max(each.days.end for each in held) - 1)}, so they cannot be cut anew. Keep timezone = "
            f'"{former.timezone}" and give the new one a monitor of its own, or give those windows up with '
            "`rocmon recompute`.",
            "timezone",
        )


def is_retimed(former: Settings, settings: Settings) -> bool:
    """Whether an edit gives the same rows of the same models other times."""
    rows, former_rows = ((each.table, each.query, each.model) for each in (settings, former))
    return settings.time_keys != former.time_keys and rows == former_rows
