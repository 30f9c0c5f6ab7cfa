"""Passes, and the delivery of their messages, on a schedule. APScheduler only wakes them."""

import logging
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from apscheduler.events import EVENT_SCHEDULER_SHUTDOWN
from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.interval import IntervalTrigger

from rocmon.config import Config, Monitor
from rocmon.config.loading import ConfigOrPath, as_config
from rocmon.errors import StoreError
from rocmon.notify.delivery import OutboxSender
from rocmon.pipeline.configurations import end_removed_monitors
from rocmon.pipeline.progress import Progress
from rocmon.pipeline.run import run_pass
from rocmon.schedule import next_pass
from rocmon.store import Store
from rocmon.store.tables.monitors import MonitorStates
from rocmon.store.tables.passes import Pass

_OUTBOX_SECONDS = 15
_DEAD_AFTER = 6 * _OUTBOX_SECONDS
# A step of a pass is a few queries, each of which times out, and then a wait for the store.
_QUERIES_A_STEP, _STORE_SECONDS = 4, 900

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
        self._logged_warnings: dict[str, set[tuple[str, str | None]]] = {}
        self._deliveries: set[Future[None]] = set()
        self._woken_at = time.monotonic()
        self._stuck_at: dict[str, float] = {}

    def add_to(self, scheduler: Any, **options: Any) -> list[Any]:
        """Add a job for each monitor, and last one for the outbox."""
        self._woken_at = time.monotonic()
        scheduler.add_listener(lambda _: self.stop.set(), EVENT_SCHEDULER_SHUTDOWN)
        # A late job must still run. A second instance returns at once, where APScheduler would log a warning.
        options = {"misfire_grace_time": None, "max_instances": 2, "replace_existing": True} | options
        passes = [
            scheduler.add_job(self._run, _Every(monitor), [name], id=f"rocmon:{name}", name=f"rocmon {name}", **options)
            for name, monitor in self._config.monitors.items()
        ]
        every = IntervalTrigger(seconds=_OUTBOX_SECONDS, timezone=UTC)
        return [*passes, scheduler.add_job(self._retry, every, id="rocmon-outbox", name="rocmon outbox", **options)]

    def are_idle(self) -> bool:
        return not self._deliveries and not any(lock.locked() for lock in self._running.values())

    def are_moving(self, clock: float) -> bool:
        """Whether, at this `time.monotonic()`, the scheduler still wakes its jobs and no pass is stuck."""
        return clock < min([self._woken_at + _DEAD_AFTER, *self._stuck_at.copy().values()])

    def _retry(self) -> None:
        self._woken_at = time.monotonic()
        for name, monitor in self._config.monitors.items():
            if monitor.alerts.notify:
                self._deliver(name)

    def _deliver(self, name: str) -> None:
        for delivery in [] if self.stop.is_set() else OutboxSender(self._config, self._store, name).start():
            self._deliveries.add(delivery)
            delivery.add_done_callback(self._deliveries.discard)

    def _moved(self, name: str) -> None:
        self._stuck_at[name] = time.monotonic() + _QUERIES_A_STEP * self._config.monitors[name].timeout + _STORE_SECONDS

    def _run(self, name: str) -> None:
        if self.stop.is_set() or not self._running[name].acquire(blocking=False):
            return
        try:
            due = next_pass(self._config.monitors[name], datetime.now(UTC))
            self._moved(name)
            run = run_pass(self._config, self._store, name, None, Progress(lambda *_: self._moved(name), self.stop))
            self._log(run)
            self._deliver(name)
            with suppress(StoreError):  # The pass has said so already.
                with self._store.connect() as connection:
                    MonitorStates(connection, name).update(next_run_at=int(due.timestamp()))
                if name == min(self._config.monitors):
                    end_removed_monitors(self._config, self._store, run.started_at)
        finally:
            self._stuck_at.pop(name, None)
            self._running[name].release()

    def _log(self, run: Pass) -> None:
        """One line a pass, and one for each data warning when it first comes up."""
        fields = {name: value for name, value in asdict(run).items() if name != "warnings"}
        log.log(logging.ERROR if run.error else logging.INFO, "%s", run, extra={"fields": fields})
        if run.outcome == "ok":
            for warning in run.warnings:
                if (warning.kind, warning.model) not in self._logged_warnings.get(run.monitor, ()):
                    log.warning("%s: %s", run.monitor, warning, extra={"fields": {"monitor": run.monitor}})
            self._logged_warnings[run.monitor] = {(warning.kind, warning.model) for warning in run.warnings}


def add_jobs(scheduler: Any, config: ConfigOrPath = "rocmon.toml", **options: Any) -> list[Any]:
    """Put each monitor's passes on an APScheduler 3 scheduler, with one job that retries messages. Returns the jobs.

    The first pass runs as soon as the scheduler does. Options go to `add_job`. The jobs cannot be pickled, so
    if the default job store is a database, name one in memory with `jobstore=`.
    """
    config = as_config(config)
    return Passes(config, Store.of(config)).add_to(scheduler, **options)
