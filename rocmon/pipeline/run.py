"""One pass of a monitor, and the record of it."""

import logging
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Literal

import sqlalchemy as sa

from rocmon import quality as notes
from rocmon.config import Config
from rocmon.errors import RocmonError, SourceError, cause, redact
from rocmon.notify.delivery import OutboxSender
from rocmon.parallel import WORKERS, in_background
from rocmon.pipeline.alerts.step import alert_on_failure, alert_on_results
from rocmon.pipeline.estimate.step import estimate
from rocmon.pipeline.progress import Progress, StoppedError
from rocmon.pipeline.publish.revisions import EDITED, RECOMPUTED
from rocmon.pipeline.publish.step import publish
from rocmon.pipeline.reconcile.step import Sync
from rocmon.policy import WindowPolicy
from rocmon.store import Store
from rocmon.store.database import transaction
from rocmon.store.ledger import Ledger
from rocmon.store.schema import runs
from rocmon.windows import Span, moment_of

KEPT_RUNS = 1000
"""Of each monitor."""
DELIVERY_SECONDS = 30.0

log = logging.getLogger(__name__)

Outcome = Literal["ok", "failed", "stopped", "busy"]


@dataclass(frozen=True)
class Run:
    monitor: str
    outcome: Outcome
    """`busy` means that another process was running this monitor, and is not recorded."""
    started_at: int
    duration_s: float
    rows_read: int
    windows_written: int
    error: str | None
    notes: Sequence[notes.Note]
    firing: int = 0
    """How many alerts are, after a good pass."""

    def __str__(self) -> str:
        if self.outcome == "ok":
            done = f"read {self.rows_read:,} rows and wrote {self.windows_written:,} windows"
            firing = f"; {self.firing:,} alert{' is' if self.firing == 1 else 's are'} firing" * bool(self.firing)
            return f"{self.monitor}: {done} in {self.duration_s:.2f} s{firing}"
        others = {"busy": "skipped, since another process is running it", "stopped": "stopped"}
        return self.error or f"{self.monitor}: {others[self.outcome]}"


def run_all(
    config: Config,
    store: Store,
    names: Sequence[str],
    now: datetime | None = None,
    progress: Callable[[str], Progress] = lambda _: Progress(),
    trusted: Span | None = None,
) -> list[Run]:
    """One pass of each monitor, a few at a time so that a slow source does not hold up the rest.

    Each then sends what its outbox holds. What is not sent in time stays there for the next pass.
    """
    store.upgrade()
    turns = threading.Semaphore(WORKERS)

    def one(name: str) -> Run:
        with turns:
            run = run_pass(config, store, name, now, progress(name), trusted)
        deliveries = OutboxSender(config, store, name, moment_of(now) if now else None).start()
        if wait(deliveries, DELIVERY_SECONDS).not_done:
            log.warning("%s: a channel is slow to answer. Its messages stay in the outbox until it does.", name)
        return run

    return [future.result() for future in [in_background(one, name) for name in names]]


def run_pass(
    config: Config, store: Store, name: str, now: datetime | None, progress: Progress, trusted: Span | None = None
) -> Run:
    """Run one monitor and record how it went. Failures are returned, not raised. Nothing is sent."""
    started, moment = time.monotonic(), int(now.timestamp() if now else time.time())
    found: Sequence[notes.Note] = ()

    def ended(outcome: Outcome, error: str | None = None) -> Run:
        duration = round(time.monotonic() - started, 3)
        return Run(name, outcome, moment, duration, progress.rows_read, progress.windows_written, error, found)

    try:
        store.upgrade()
        with store.lease(name) as connection:
            if connection is None:
                return ended("busy")
            ledger = Ledger(connection, name)
            found = _work(config, ledger, moment, progress, trusted)
            firing = alert_on_results(config, ledger, moment)
            _record(connection, run := replace(ended("ok"), firing=firing))
            return run
    except StoppedError:
        run = ended("stopped")
    except Exception as error:
        run = ended("failed", _explain(error, config, name))
    try:
        with store.snapshot():  # Refuses a store from another release.
            pass
        with store.connect() as connection:
            _record(connection, run)
        if run.error:
            alert_on_failure(config, store, name, moment)
    except RocmonError as error:
        log.debug("The pass could not be recorded. %s", error)
    return run


def _work(config: Config, ledger: Ledger, now: int, progress: Progress, trusted: Span | None) -> list[notes.Note]:
    monitor, before = config.monitors[ledger.monitor], ledger.state().reading
    Sync(monitor, ledger, now, progress, trusted).run()
    reason = RECOMPUTED if trusted else EDITED if before != monitor.reading else None
    publish(ledger, WindowPolicy(monitor, now), progress, reason)
    estimate(ledger, monitor, now)
    found = notes.gather(ledger, monitor)
    ledger.note(notes=list(map(asdict, found)))
    return found


def _explain(error: Exception, config: Config, name: str) -> str:
    if isinstance(error, SourceError):
        return f"{config.path.name}, monitors.{name}.{error.key}: {error}"
    if isinstance(error, RocmonError):
        return f"{name}: {error}"
    if isinstance(error, OSError | MemoryError):
        return redact(f"{name}: {cause(error)}. Check the free memory, and the space in the temporary folder.")
    log.debug("%s", redact("".join(traceback.format_exception(error))))
    return redact(f"{name}: unexpected {type(error).__name__}: {cause(error)}. `rocmon --debug` shows where.")


def _record(connection: sa.Connection, run: Run) -> None:
    row = {name: value for name, value in vars(run).items() if name in runs.c}
    mine = runs.c.monitor == run.monitor
    oldest_kept = sa.select(runs.c.id).where(mine).order_by(runs.c.id.desc()).offset(KEPT_RUNS - 1).limit(1)
    with transaction(connection):
        connection.execute(runs.insert().values(row))
        connection.execute(runs.delete().where(mine, runs.c.id < oldest_kept.scalar_subquery()))
