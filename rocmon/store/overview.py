"""Where each monitor stands, for `rocmon status`, `rocmon alerts` and Prometheus."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Any

import sqlalchemy as sa

from rocmon.alerts.alert import Alert
from rocmon.alerts.rhythm import usual_pause
from rocmon.config import Monitor
from rocmon.metrics.catalog import METRICS
from rocmon.schedule import next_pass
from rocmon.store.alerts import AlertBook, MetricHealth
from rocmon.store.ledger import Ledger
from rocmon.store.reading import Selection, check_names
from rocmon.store.schema import alerts, health, monitors, outbox, runs, windows
from rocmon.windows import HOUR, datetime_of, moment_of

ALERT_COLUMNS = (
    *("id", "monitor", "model", "segment", "segment_value", "grain", "rule", "metric", "window_start"),
    *("began_at", "ended_at", "raised_at", "value", "baseline", "state", "resolved_at", "message"),
)

_RUNS_SAMPLED = 30
_LEAST_GRACE = 60


@dataclass(frozen=True)
class Overview:
    monitor: str
    last_pass_at: int | None
    last_good_pass_at: int | None
    late_from: int | None
    """When it will be clear that passes have stopped, unless another one ends."""
    error: str | None
    """Of the last pass."""
    firing: Sequence[Alert]
    standings: Sequence[MetricHealth]
    undelivered: int
    undelivered_since: int | None
    delivery_error: str | None

    def is_late(self, now: int) -> bool:
        return self.late_from is not None and now > self.late_from


def overview(connection: sa.Connection, name: str, monitor: Monitor) -> Overview:
    ledger = Ledger(connection, name)
    book = AlertBook(ledger)

    def select(table: sa.Table, *columns: Any) -> Any:
        return connection.execute(sa.select(*columns).where(ledger.mine(table)))

    published_at, next_run_at = select(monitors, *monitors.c["published_at", "next_run_at"]).first() or (None, None)
    recent, most = book.last_runs(_RUNS_SAMPLED, ["ok", "failed"]), sa.func.max
    waiting = select(outbox, sa.func.count(), sa.func.min(outbox.c.created_at), most(outbox.c.error)).one()
    standings = select(health, *health.c[tuple(field.name for field in fields(MetricHealth))])
    return Overview(
        name,
        recent[0].started_at if recent else None,
        # After a long run of failures, the last good pass is no longer among those that are kept.
        select(runs, most(sa.case((runs.c.outcome == "ok", runs.c.started_at)))).scalar() or published_at,
        _late_from(monitor, recent, next_run_at) if recent else None,
        recent[0].error if recent else None,
        book.firing(),
        [MetricHealth(*row) for row in standings],
        *waiting,
    )


def select_alerts(connection: sa.Connection, selection: Selection, only_firing: bool) -> Sequence[sa.RowMapping]:
    """In the order in which they began."""
    check_names(connection, Selection(selection.monitor if selection.model else None, selection.model))
    wanted = {"monitor": selection.monitor, "model": selection.model, "state": "firing" if only_firing else None}
    query = sa.select(*alerts.c[ALERT_COLUMNS]).where(*(alerts.c[key] == wanted[key] for key in wanted if wanted[key]))
    return connection.execute(query.order_by(alerts.c.began_at, alerts.c.id)).mappings().all()


def latest_windows(connection: sa.Connection) -> Sequence[sa.RowMapping]:
    """The main columns of `rocmon_latest`."""
    names = ("monitor", "model", "grain", "window_end", "n", "n_labelled", *METRICS)
    latest = sa.table("rocmon_latest", *(sa.column(name, windows.c[name].type) for name in names))
    return connection.execute(latest.select()).mappings().all()


def _late_from(monitor: Monitor, recent: Sequence[sa.Row[Any]], next_run_at: int | None) -> int:
    last: int = recent[0].started_at
    if next_run_at is not None and next_run_at >= last:
        due = next_run_at
    else:
        # Cron or Airflow starts the passes, on a schedule that only their record shows.
        gaps = [later.started_at - earlier.started_at for later, earlier in pairwise(recent)]
        due = max(moment_of(next_pass(monitor, datetime_of(last))), last + usual_pause(gaps))
    # A pass is recorded when it ends.
    return due + min(max(due - last, _LEAST_GRACE), HOUR) + int(2 * max(run.duration_s for run in recent))
