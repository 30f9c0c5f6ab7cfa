"""A monitor's alerts, the health of its models, and what both were worked out from."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np
import sqlalchemy as sa

from rocmon.alerts.alert import OF_WINDOWS, Alert
from rocmon.alerts.rhythm import Activity, Feed
from rocmon.store import bulk
from rocmon.store.ledger import Ledger
from rocmon.store.reading import IS_WHOLE
from rocmon.store.schema import base_windows, runs, windows
from rocmon.store.schema.alerts import alerts, health, watched, watches
from rocmon.windows import DAY, HOUR


@dataclass(frozen=True)
class MetricHealth:
    """A row of `rocmon_internal_health`."""

    model: str
    metric: str
    grain: str
    health: str
    baseline: float | None = None
    baseline_model: str | None = None
    baseline_start: int | None = None
    baseline_end: int | None = None


@dataclass(frozen=True)
class Marks:
    """Of a model's published windows. Each changes when the windows that it stands for do."""

    first_start: int
    every: str
    final: str


@dataclass(frozen=True)
class Watch:
    """What is remembered of a model from pass to pass."""

    marks: Marks
    predictions: Feed
    labels: Feed
    newest: Sequence[int]
    """The start of its newest base window, and the rows in it."""
    grew_at: int
    """When a pass first saw those."""
    is_live: bool
    """Whether it was ever seen at work, and so is more than a finished data set."""
    judged: str = ""
    """Stands for all that its episodes were last found from."""


@dataclass(frozen=True)
class AlertBook:
    ledger: Ledger

    def firing(self) -> list[Alert]:
        return self._alerts(alerts.c.state == "firing")

    def episodes(self, model: str) -> list[Alert]:
        """A model's alerts about its windows, in any state."""
        return self._alerts(alerts.c.model == model, alerts.c.rule.in_(OF_WINDOWS))

    def save(self, alert: Alert) -> None:
        row = {name: value for name, value in vars(alert).items() if name != "id"}
        statement = alerts.insert() if alert.id is None else alerts.update().where(alerts.c.id == alert.id)
        self.ledger.connection.execute(statement, {"monitor": self.ledger.monitor, **row})

    def restate_health(self, models: Collection[str], standings: Iterable[MetricHealth]) -> None:
        self._replace(health, models, list(map(vars, standings)))

    def watches(self) -> dict[str, Watch]:
        parts = {"marks": Marks, "predictions": Feed, "labels": Feed}
        rows: Any = self.ledger.connection.execute(watches.select().where(self.ledger.mine(watches)))
        return {
            model: Watch(**watch | {name: kind(**watch[name]) for name, kind in parts.items()})
            for _, model, watch in rows
        }

    def restate_watches(self, models: Collection[str], current: Mapping[str, Watch]) -> None:
        rows = [{"model": model, "watch": asdict(current[model])} for model in models if model in current]
        self._replace(watches, models, rows)

    def has_mark(self, mark: str) -> bool:
        return bool(self.ledger.connection.scalar(sa.select(watched.c.mark == mark).where(self.ledger.mine(watched))))

    def set_mark(self, mark: str) -> None:
        self.ledger.connection.execute(watched.delete().where(self.ledger.mine(watched)))
        self.ledger.connection.execute(watched.insert().values(monitor=self.ledger.monitor, mark=mark))

    def window_marks(self, grain: str, now: int, version: int) -> dict[str, Marks]:
        def mark(count: int, computed_at: int | None) -> str:
            # Another pass within this second would leave the same time, but not the same version.
            return f"{count} {computed_at} {version if computed_at == now else ''}"

        column = windows.c
        when_final = sa.case((column.status == "final", column.computed_at))
        figures = [each(moment) for moment in (column.computed_at, when_final) for each in (sa.func.count, sa.func.max)]
        query = sa.select(column.model, sa.func.min(column.window_start), *figures)
        query = query.where(self.ledger.mine(windows), IS_WHOLE, column.grain == grain).group_by(column.model)
        rows: Any = self.ledger.connection.execute(query)
        return {row[0]: Marks(row[1], mark(*row[2:4]), mark(*row[4:])) for row in rows}

    def activity(self, model: str, hourly: bool, now: int, duration: int) -> Activity | None:
        """As many base windows as would fill `duration`. Those in the future would hide any silence until then."""
        column, length = base_windows.c, HOUR if hourly else DAY
        query = sa.select(*column["start", "n", "labels"]).order_by(column.start.desc())
        query = query.where(self.ledger.mine(base_windows), column.model == model, column.start <= now)
        rows = self.ledger.connection.execute(query.limit(duration // length)).all()
        if not rows:
            return None
        start, n, labels = np.array([tuple(row) for row in reversed(rows)]).T
        return Activity(start, n, labels, length)

    def last_runs(self, count: int, outcomes: Collection[str]) -> Sequence[sa.Row[Any]]:
        """The newest first."""
        query = runs.select().where(self.ledger.mine(runs), runs.c.outcome.in_(outcomes))
        return self.ledger.connection.execute(query.order_by(runs.c.id.desc()).limit(count)).all()

    def _alerts(self, *where: sa.ColumnElement[bool]) -> list[Alert]:
        columns = alerts.c[tuple(field.name for field in fields(Alert))]
        query = sa.select(*columns).where(self.ledger.mine(alerts), *where).order_by(alerts.c.id)
        rows: Any = self.ledger.connection.execute(query)
        return [Alert(**row._asdict() | {"channels": tuple(row.channels or ())}) for row in rows]

    def _replace(self, table: sa.Table, models: Collection[str], rows: Sequence[Mapping[str, Any]]) -> None:
        connection, monitor = self.ledger.connection, self.ledger.monitor
        bulk.delete(connection, table, monitor, "model", [[model] for model in models])
        if rows:
            connection.execute(table.insert(), [{"monitor": monitor, **row} for row in rows])
