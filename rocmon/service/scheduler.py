"""Passes on a schedule. APScheduler only wakes them."""

import logging
import threading
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from apscheduler.events import EVENT_SCHEDULER_SHUTDOWN
from apscheduler.triggers.base import BaseTrigger

from rocmon.config import Config, Monitor
from rocmon.config.loading import ConfigOrPath, as_config
from rocmon.errors import StoreError
from rocmon.pipeline.progress import Progress
from rocmon.pipeline.run import Run, run_pass
from rocmon.schedule import next_pass
from rocmon.store import Store
from rocmon.store.ledger import Ledger

log = logging.getLogger(__name__)


class _Every(BaseTrigger):  # type: ignore[misc]
    """Fires at once, and then on a monitor's schedule. Missed times are not made up."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return now if previous_fire_time is None else next_pass(self._monitor, max(previous_fire_time, now))


class Passes:
    """The jobs of all monitors."""

    def __init__(self, config: Config, store: Store) -> None:
        self.stop = threading.Event()
        self._config, self._store = config, store
        self._running = {name: threading.Lock() for name in config.monitors}
        self._logged_notes: dict[str, set[tuple[str, str | None]]] = {}

    def add_to(self, scheduler: Any, **options: Any) -> list[Any]:
        scheduler.add_listener(lambda _: self.stop.set(), EVENT_SCHEDULER_SHUTDOWN)
        # A late job must still run. A second instance returns at once, where APScheduler would log a warning.
        options = {"misfire_grace_time": None, "max_instances": 2, "replace_existing": True} | options
        return [
            scheduler.add_job(self._run, _Every(monitor), [name], id=f"rocmon:{name}", name=f"rocmon {name}", **options)
            for name, monitor in self._config.monitors.items()
        ]

    def are_idle(self) -> bool:
        return not any(lock.locked() for lock in self._running.values())

    def _run(self, name: str) -> None:
        if self.stop.is_set() or not self._running[name].acquire(blocking=False):
            return
        try:
            due = next_pass(self._config.monitors[name], datetime.now(UTC))
            run = run_pass(self._config, self._store, name, None, Progress(stop=self.stop))
            self._log(run)
            with suppress(StoreError), self._store.connect() as connection:  # The pass has said so already.
                Ledger(connection, name).note(next_run_at=int(due.timestamp()))
        finally:
            self._running[name].release()

    def _log(self, run: Run) -> None:
        """One line a pass, and one for each note when it first comes up."""
        fields = {name: value for name, value in asdict(run).items() if name != "notes"}
        log.log(logging.ERROR if run.error else logging.INFO, "%s", run, extra={"fields": fields})
        if run.outcome == "ok":
            for note in run.notes:
                if (note.kind, note.model) not in self._logged_notes.get(run.monitor, ()):
                    log.warning("%s: %s", run.monitor, note, extra={"fields": {"monitor": run.monitor}})
            self._logged_notes[run.monitor] = {(note.kind, note.model) for note in run.notes}


def add_jobs(scheduler: Any, config: ConfigOrPath = "rocmon.toml", **options: Any) -> list[Any]:
    """Put each monitor's passes on an APScheduler 3 scheduler, and return the jobs.

    The first pass runs as soon as the scheduler does. Options go to `add_job`. The jobs cannot be pickled, so
    if the default job store is a database, name one in memory with `jobstore=`.
    """
    config = as_config(config)
    return Passes(config, Store.of(config)).add_to(scheduler, **options)
