"""One monitor's part of the store."""

import hashlib
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from rocmon.arrays import Names
from rocmon.errors import ConfigError, did_you_mean, listing
from rocmon.metrics.grouped import GroupedTally
from rocmon.store.database import transaction
from rocmon.store.table import MonitorTable, metadata
from rocmon.store.tables.alerts import AlertStore
from rocmon.store.tables.base_windows import BaseWindows, BaseWindowStore, ReadWindows
from rocmon.store.tables.calibrators import CalibratorStore
from rocmon.store.tables.checked_spans import CheckedSpanStore
from rocmon.store.tables.curves import CurveStore
from rocmon.store.tables.earlier_states import EarlierStates, EarlierStateStore
from rocmon.store.tables.estimates import EstimateStore
from rocmon.store.tables.health import HealthStore
from rocmon.store.tables.models import ModelStore
from rocmon.store.tables.monitors import MonitorStates
from rocmon.store.tables.outbox import Outbox
from rocmon.store.tables.passes import PassStore
from rocmon.store.tables.read_settings import ReadSettingsStore
from rocmon.store.tables.revisions import RevisionStore
from rocmon.store.tables.sketches import SketchStore
from rocmon.store.tables.stale import Stale, StaleStore
from rocmon.store.tables.tallies import TallyStore
from rocmon.store.tables.watches import WatchStore
from rocmon.store.tables.windows import PublishedWindows, Selection
from rocmon.windows import ALL_TIME, GRAINS, Moment, Span

_PASSES_TO_VACUUM = 25


class MonitorStore:
    """Its rows in each table. Writing needs the monitor's lease."""

    def __init__(self, connection: sa.Connection, monitor: str) -> None:
        self.connection, self.monitor = connection, monitor
        self.state = MonitorStates(connection, monitor)
        self.read_settings = ReadSettingsStore(connection, monitor)
        self.checked_spans = CheckedSpanStore(connection, monitor)
        self.base_windows = BaseWindowStore(connection, monitor)
        self.earlier_states = EarlierStateStore(connection, monitor)
        self.tallies = TallyStore(connection, monitor)
        self.stale = StaleStore(connection, monitor)
        self.models = ModelStore(connection, monitor)
        self.windows = PublishedWindows(connection, monitor)
        self.curves = CurveStore(connection, monitor)
        self.sketches = SketchStore(connection, monitor)
        self.revisions = RevisionStore(connection, monitor)
        self.estimates = EstimateStore(connection, monitor)
        self.calibrators = CalibratorStore(connection, monitor)
        self.watches = WatchStore(connection, monitor)
        self.health = HealthStore(connection, monitor)
        self.alerts = AlertStore(connection, monitor)
        self.outbox = Outbox(connection, monitor)
        self.passes = PassStore(connection, monitor)

    def transaction(self) -> AbstractContextManager[None]:
        return transaction(self.connection)

    def add_base_windows(self, windows: ReadWindows, tallies: Mapping[str, GroupedTally]) -> None:
        """The `place` of each is its group in `tallies`."""
        if windows:
            packs, places = self.tallies.add(tallies, windows.place)
            self.base_windows.insert(replace(windows, pack=packs, place=places).columns())

    def remove_base_windows(self, windows: BaseWindows) -> None:
        self.base_windows.remove(windows)
        self.tallies.remove(windows)

    def supersede(self, windows: ReadWindows, reasons: Names | str, now: Moment) -> None:
        """Remove base windows, and keep them as earlier states."""
        self.base_windows.remove(windows)
        self.keep_states(windows, reasons, now)

    def keep_states(self, windows: ReadWindows, reasons: Names | str, now: Moment) -> None:
        if windows:
            self.earlier_states.add(windows, reasons, now)
            self.drop_states(self.earlier_states.on(Span.around(windows.day)).surplus())

    def drop_states(self, states: EarlierStates) -> None:
        self.earlier_states.remove(states)
        self.tallies.remove(states)

    def reuse_space(self) -> None:
        """Now and then, outside a transaction. Autovacuum comes once a minute at best, and late for a large table."""
        is_postgresql, last = self.connection.dialect.name == "postgresql", sa.func.max(self.passes.c.id)
        if is_postgresql and self.connection.scalar(sa.select(last)) % _PASSES_TO_VACUUM == 0:
            with suppress(DBAPIError):  # It only saves room.
                self.connection.exec_driver_sql(f"VACUUM (SKIP_LOCKED, TRUNCATE FALSE) {', '.join(metadata.tables)}")

    def forget(self, model: str | None) -> None:
        """Delete all that is stored of one model, or of the whole monitor."""
        with self.transaction():
            self._forget(model)

    def _forget(self, model: str | None) -> None:
        if model is not None:
            self.remove_base_windows(self.base_windows.load(ALL_TIME, [model]))
            self.drop_states(self.earlier_states.on(ALL_TIME, model))
        for each in vars(self).values():
            if isinstance(each, MonitorTable) and (model is None or "model" in each.c):
                each.delete(sa.true() if model is None else each.c.model == model)
        if model is not None:
            # The next pass reads all days, so that the model comes back whole or not at all.
            self.checked_spans.delete()
            # Other versions may have been judged against it.
            self.stale.mark("judge", map(Stale, self.models.names()))
            self.state.next_edition()


def check_names(connection: sa.Connection, selection: Selection) -> None:
    """Refuse a selection that names what the store lacks."""
    monitors = MonitorStates(connection).all()
    known: dict[str, set[str]] = {
        "monitor": set(monitors),
        "model": {key.model for key in ModelStore(connection, selection.monitor).all()},
        "grain": set(GRAINS),
        "segment": {
            segment for each in monitors.values() if each.settings for segment in each.settings.segment_columns
        },
    }
    for key, names in known.items():
        if (name := getattr(selection, key)) and name not in names:
            has = listing(sorted(names)) or "none"
            raise ConfigError(f'The store has no {key} "{name}". It has: {has}.{did_you_mean(name, names)}')


def select_metrics(connection: sa.Connection, selection: Selection) -> sa.CursorResult[Any]:
    check_names(connection, selection)
    return PublishedWindows(connection).public(selection)


def stamp(connection: sa.Connection) -> str:
    """A short text that changes when there is something new to show."""
    count, states = sa.func.count, MonitorStates.table.c
    queries = (
        sa.select(*states["monitor", "edition", "published_at", "next_run_at"]).order_by(states.monitor),
        sa.select(sa.func.max(PassStore.table.c.id)),
        sa.select(count(), count(AlertStore.table.c.resolved_at)),
        sa.select(count(), sa.func.sum(Outbox.table.c.attempts)),
    )
    return hashlib.sha256(repr([connection.execute(query).all() for query in queries]).encode()).hexdigest()[:16]
