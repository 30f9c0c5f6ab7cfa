"""One pass of a monitor, and the record of it."""

import logging
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

from rocmon.config import Config, Monitor
from rocmon.errors import RocmonError, SourceError, cause, redact
from rocmon.notify.delivery import OutboxSender
from rocmon.parallel import WORKERS, in_background
from rocmon.pipeline.alerts.step import alert_on_failure, alert_on_results
from rocmon.pipeline.configurations import end_removed_monitors, following
from rocmon.pipeline.estimate.step import estimate
from rocmon.pipeline.progress import Progress, StoppedError
from rocmon.pipeline.publish.step import publish
from rocmon.pipeline.reconcile.evidence import Trust
from rocmon.pipeline.reconcile.step import Reconciler
from rocmon.pipeline.staleness import mark_outdated
from rocmon.quality import DataWarning, history_warnings, label_warnings, monitor_warnings
from rocmon.store import MonitorStore, Store
from rocmon.store.database import transaction
from rocmon.store.tables.passes import Outcome, Pass, PassStore
from rocmon.windows import NO_TIME, Moment, Span, current_moment, moment_of

DELIVERY_SECONDS = 30.0

log = logging.getLogger(__name__)


def run_all(
    config: Config,
    store: Store,
    names: Sequence[str],
    now: datetime | None = None,
    progress: Callable[[str], Progress] = lambda _: Progress(),
    trusted: Span | None = None,
) -> list[Pass]:
    """One pass of each monitor, a few at a time so that a slow source does not hold up the rest.

    Each then sends what its outbox holds. What is not sent in time stays there for the next pass.
    """
    store.upgrade()
    end_removed_monitors(config, store, moment_of(now) if now else current_moment())
    turns = threading.Semaphore(WORKERS)

    def one(name: str) -> Pass:
        with turns:
            run = run_pass(config, store, name, now, progress(name), trusted)
        deliveries = OutboxSender(config, store, name, moment_of(now) if now else None).start()
        if wait(deliveries, DELIVERY_SECONDS).not_done:
            log.warning("%s: a channel is slow to answer. Its messages stay in the outbox until it does.", name)
        return run

    return [future.result() for future in [in_background(one, name) for name in names]]


def run_pass(
    config: Config, store: Store, name: str, now: datetime | None, progress: Progress, trusted: Span | None = None
) -> Pass:
    """Run one monitor and record how it went. Failures are returned, not raised. Nothing is sent."""
    started, moment, monitor = time.monotonic(), moment_of(now) if now else current_moment(), config.monitors[name]

    def ended(outcome: Outcome, error: str | None = None) -> Pass:
        duration = round(time.monotonic() - started, 3)
        return Pass(name, outcome, moment, duration, progress.rows_read, progress.windows_written, error)

    try:
        store.upgrade()
        with store.lease(name) as connection:
            if connection is None:
                return ended("busy")
            own = MonitorStore(connection, name)
            own.state.ensure()
            with following(own, config, moment):
                Reconciler(monitor, own, moment, progress, Trust(trusted or NO_TIME)).run()
                mark_outdated(own, monitor, moment)
                publish(own, monitor, moment, progress)
                own.state.set_warnings(warnings := _warnings(own, monitor, moment))
                firing = alert_on_results(config, own, moment)
                estimate(own, monitor, moment, progress)
            with own.transaction():
                own.passes.add(result := replace(ended("ok"), warnings=warnings, firing=firing))
                own.state.update(good_pass_at=moment)
            own.reuse_space()
            return result
    except StoppedError:
        result = ended("stopped")
    except Exception as error:
        result = ended("failed", _explain(error, config, name))
    try:
        _record_unfinished(config, store, result)
    except RocmonError as error:
        log.debug("The pass could not be recorded. %s", error)
    return result


def _warnings(store: MonitorStore, monitor: Monitor, now: Moment) -> list[DataWarning]:
    facts, undated = store.windows.facts(monitor.main_grain), sum(each.n_undated for each in store.checked_spans.all())
    return [
        *monitor_warnings(monitor, facts, undated, store.state.get().examples),
        *(
            each
            for model, traits in sorted(store.models.traits().items())
            for each in label_warnings(monitor, model, traits.arrival, traits.selective)
        ),
        *history_warnings(store.monitor, store.base_windows.held(), store.earlier_states.recent_losses(now)),
    ]


def _record_unfinished(config: Config, store: Store, result: Pass) -> None:
    with store.snapshot():  # Refuses a store from another release.
        pass
    with store.connect() as connection, transaction(connection):
        PassStore(connection, result.monitor).add(result)
    if result.error:
        with store.lease(result.monitor) as leased:
            if leased is not None:  # Whoever else has the lease will succeed, or come here too.
                alert_on_failure(config, MonitorStore(leased, result.monitor), result.started_at)


@contextmanager
def explained(config: Config, name: str) -> Iterator[None]:
    """For a read of a monitor's source outside a pass."""
    try:
        yield
    except SourceError as error:
        raise RocmonError(_explain(error, config, name)) from None


def _explain(error: Exception, config: Config, name: str) -> str:
    if isinstance(error, SourceError):
        return f"{config.path.name}, monitors.{name}.{error.key}: {error}"
    if isinstance(error, RocmonError):
        return f"{name}: {error}"
    if isinstance(error, OSError | MemoryError):
        return redact(f"{name}: {cause(error)}. Check the free memory, and the space in the temporary folder.")
    log.debug("%s", redact("".join(traceback.format_exception(error))))
    return redact(f"{name}: unexpected {type(error).__name__}: {cause(error)}. `rocmon --debug` shows where.")
