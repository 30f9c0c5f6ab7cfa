"""What the service has been doing across its monitors: passes, verdicts, alerts and messages."""

import hashlib
from dataclasses import dataclass, fields
from typing import Any, TypeVar

import sqlalchemy as sa

from rocmon.alerts.alert import Alert
from rocmon.store.alerts import MetricHealth
from rocmon.store.schema import alerts, health, monitors, outbox, runs


@dataclass(frozen=True, kw_only=True)
class StoredAlert(Alert):
    monitor: str


@dataclass(frozen=True, kw_only=True)
class StoredStanding(MetricHealth):
    monitor: str


@dataclass(frozen=True)
class Pass:
    monitor: str
    started_at: int
    duration_s: float
    outcome: str
    rows_read: int
    windows_written: int
    error: str | None


@dataclass(frozen=True)
class Unsent:
    """A message in the outbox."""

    monitor: str
    model: str | None
    created_at: int
    attempts: int
    error: str | None


_Record = TypeVar("_Record", StoredAlert, StoredStanding, Pass, Unsent)


def read_alerts(connection: sa.Connection, **equal: str) -> list[StoredAlert]:
    """Newest first, where the named columns have the given values."""
    return _records(connection, StoredAlert, alerts, equal, alerts.c.began_at.desc(), alerts.c.id.desc())


def read_healths(connection: sa.Connection, **equal: str) -> list[StoredStanding]:
    return _records(connection, StoredStanding, health, equal, health.c.metric)


def read_passes(connection: sa.Connection) -> list[Pass]:
    """Newest first."""
    return _records(connection, Pass, runs, {}, runs.c.id.desc())


def read_unsent(connection: sa.Connection) -> list[Unsent]:
    return _records(connection, Unsent, outbox, {}, outbox.c.id)


def stamp(connection: sa.Connection) -> str:
    """A short text that changes when there is something new to show."""
    count = sa.func.count
    queries = (
        sa.select(*monitors.c["monitor", "version", "published_at", "next_run_at"]).order_by(monitors.c.monitor),
        sa.select(sa.func.max(runs.c.id)),
        sa.select(count(), count(alerts.c.resolved_at)),
        sa.select(count(), sa.func.sum(outbox.c.attempts)),
    )
    return hashlib.sha256(repr([connection.execute(query).all() for query in queries]).encode()).hexdigest()[:16]


def _records(
    connection: sa.Connection, kind: type[_Record], table: sa.Table, equal: dict[str, str], *order: Any
) -> list[_Record]:
    names = tuple(field.name for field in fields(kind))
    rows = connection.execute(sa.select(*table.c[names]).filter_by(**equal).order_by(*order)).all()
    return [kind(**dict(zip(names, row, strict=True))) for row in rows]
