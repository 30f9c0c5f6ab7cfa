"""How far a pass has come, and the way to stop it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

Watcher = Callable[[str, float, float], None]
"""Is told the stage, how much of it is done, and how much there is."""


class StoppedError(Exception):
    """The service is shutting down."""


@dataclass
class Progress:
    watcher: Watcher | None = None
    stop: threading.Event = field(default_factory=threading.Event)
    rows_read: int = 0
    windows_written: int = 0
    _stage: str = ""
    _done: float = 0
    _total: int = 0

    def begin(self, stage: str, total: int) -> None:
        self._stage, self._done, self._total = stage, 0, total
        self.advance(0)

    def read(self, rows: int) -> None:
        self.rows_read += rows
        self.advance(rows)

    def advance(self, amount: float) -> None:
        if self.stop.is_set():
            raise StoppedError
        self._done += amount
        if self.watcher:
            self.watcher(self._stage, self._done, max(self._total, self._done))
