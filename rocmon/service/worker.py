"""The scheduler's own process. In the dashboard's, a pass would hold the interpreter's lock and slow each page.

The first line sent to the worker is its configuration, which the service has checked, and the next asks it to stop.
It writes a line every second while it is well.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from rocmon.config.loading import config_from_text
from rocmon.store import Store

_GRACE_SECONDS = 3
_SILENT_SECONDS = 30
_MOST_PASSES_AT_ONCE = 16
_NICENESS = 10


class Worker:
    """The worker as the service sees it."""

    def __init__(self, arguments: Sequence[str], configuration: str, on_exit: Callable[[], None]) -> None:
        """`on_exit` is called if the process ends without being asked to."""
        command, pipe = [sys.executable, "-P", "-m", "rocmon", *arguments], subprocess.PIPE
        # In a group of its own, it is spared the terminal's Ctrl-C, and stops when it is told.
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, process_group=0)
        self._heard_at, self._is_stopping = time.monotonic(), False
        self._send(json.dumps(configuration))
        threading.Thread(target=self._listen, args=[on_exit], daemon=True).start()

    def is_well(self) -> bool:
        return self.exit_code() is None and time.monotonic() < self._heard_at + _SILENT_SECONDS

    def exit_code(self) -> int | None:
        return self._process.poll()

    def stop(self) -> None:
        self._is_stopping = True
        self._send("")
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_GRACE_SECONDS + 1)
        self._process.kill()
        self._process.wait()

    def _send(self, line: str) -> None:
        with suppress(OSError):  # It has ended, which `_listen` finds too.
            print(line, file=self._process.stdin, flush=True)

    def _listen(self, on_exit: Callable[[], None]) -> None:
        for _ in self._process.stdout or ():
            self._heard_at = time.monotonic()
        if not self._is_stopping:
            on_exit()


def work(path: Path) -> NoReturn:
    """Run passes on schedule until told to stop, or until the service is gone."""
    from apscheduler.executors.pool import ThreadPoolExecutor
    from apscheduler.schedulers.background import BackgroundScheduler

    from rocmon.service.scheduler import Passes

    config = config_from_text(json.loads(sys.stdin.readline()), path)
    passes = Passes(config, store := Store.of(config))
    stop_on_signals(passes.stop)

    def obey() -> None:
        if not sys.stdin.readline():
            os._exit(1)
        passes.stop.set()

    threading.Thread(target=obey, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    # Slow passes may take all threads but the outbox's own.
    executors = {"default": ThreadPoolExecutor(_MOST_PASSES_AT_ONCE), "outbox": ThreadPoolExecutor(1)}
    scheduler = BackgroundScheduler(timezone="UTC", executors=executors)
    passes.add_to(scheduler)[-1].modify(executor="outbox")
    scheduler.start()
    while not passes.stop.wait(1):
        if scheduler.running and passes.are_moving(time.monotonic()):
            print(flush=True)

    deadline = time.monotonic() + _GRACE_SECONDS
    while not passes.are_idle() and time.monotonic() < deadline:
        time.sleep(0.02)
    store.close()
    # A pass that still waits on a query would hold up a normal exit. Ending it loses nothing committed.
    os._exit(0)


def stop_on_signals(*events: threading.Event) -> None:
    def set_events() -> None:
        for event in events:
            event.set()

    for number in signal.SIGTERM, signal.SIGINT:
        # Setting an event here could wait forever for a lock that this same thread holds.
        signal.signal(number, lambda *_: threading.Thread(target=set_events).start())
