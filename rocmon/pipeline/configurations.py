"""Which configuration a monitor follows where processes have different ones, and monitors that have none left."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from rocmon.alerts.alert import reconcile
from rocmon.config import Config
from rocmon.errors import RocmonError
from rocmon.store import MonitorStore, Store
from rocmon.store.tables.monitors import MonitorState, MonitorStates
from rocmon.store.tables.stale import Stale
from rocmon.windows import DAY, Moment

_IN_USE_FOR = 2 * DAY
"""After its last good pass. Longer than a daily schedule leaves between two."""


@contextmanager
def following(store: MonitorStore, config: Config, now: Moment) -> Iterator[None]:
    """Around a pass. It is refused while a newer configuration that says otherwise is in use."""
    state, monitor = store.state.get(), config.monitors[store.monitor]
    keys = monitor.as_json() + monitor.alerts.model_dump_json(exclude={"notify"}, exclude_defaults=True)
    digest = hashlib.sha256(keys.encode()).hexdigest()[:16]
    own, theirs = (config.saved_at, config.loaded_at), (state.config_saved_at, state.config_loaded_at)
    if digest == state.config_digest:
        own = max(own, theirs)
    elif own < theirs and state.good_pass_at and now < state.good_pass_at + _IN_USE_FOR:
        raise RocmonError(
            f"another process runs this monitor with other settings, from a newer {state.config_path}, so this one "
            f"leaves it alone. Give both the same file or, to go back to {config.path.name}, save that again."
        )
    if (state.config_path, state.is_configured) != (_path(config), True):
        store.state.update(config_path=_path(config), is_configured=True)
    yield
    if (digest, own) != (state.config_digest, theirs):
        store.state.update(config_digest=digest, config_saved_at=own[0], config_loaded_at=own[1])


def end_removed_monitors(config: Config, store: Store, now: Moment) -> None:
    """End the alerts of the monitors that an edit took out of this file. Those of other files are left alone."""
    with store.snapshot() as connection:
        removed = [name for name, state in MonitorStates(connection).all().items() if _is_removed(state, config)]
    for name in removed:
        with store.lease(name) as connection:
            if connection is not None:
                _end(MonitorStore(connection, name), config, now)


def _is_removed(state: MonitorState, config: Config) -> bool:
    # An edit removes a monitor once, in case it runs on from a file of the same path on another machine.
    edited_since = config.saved_at > max(state.config_saved_at, state.removed_by)
    was_here = state.config_path == _path(config) or (
        state.config_path is None and config.saved_at > (state.good_pass_at or 0)
    )
    return state.is_configured and state.monitor not in config.monitors and was_here and edited_since


def _end(store: MonitorStore, config: Config, now: Moment) -> None:
    """Its channels went with its configuration, so none is told."""
    with store.transaction():
        for alert in reconcile(store.alerts.all(state="firing"), [], now):
            store.alerts.save(replace(alert, channels=()))
        for table in store.outbox, store.health:
            table.delete()
        store.state.update(is_configured=False, removed_by=config.saved_at, next_run_at=None, warnings=None)
        # For when it is put back.
        store.stale.mark("judge", map(Stale, store.models.names()))


def _path(config: Config) -> str:
    return str(config.path.absolute())
