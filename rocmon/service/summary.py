"""Where each monitor stands, for `rocmon status`, `rocmon alerts` and Prometheus."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import sqlalchemy as sa

from rocmon.alerts.alert import Alert
from rocmon.alerts.rhythm import usual_pause
from rocmon.config import Monitor
from rocmon.schedule import next_pass
from rocmon.store import MonitorStore
from rocmon.store.tables.health import MetricHealth
from rocmon.store.tables.outbox import Unsent
from rocmon.store.tables.passes import RECENT_PASSES, late_from
from rocmon.windows import Moment, datetime_of, moment_of


@dataclass(frozen=True)
class MonitorSummary:
    monitor: str
    last_pass_at: Moment | None
    last_good_pass_at: Moment | None
    late_from: Moment | None
    """When it will be clear that passes have stopped, unless another one ends."""
    error: str | None
    """Of the last pass."""
    firing: Sequence[Alert]
    healths: Sequence[MetricHealth]
    unsent: Sequence[Unsent]

    @classmethod
    def of(cls, connection: sa.Connection, name: str, monitor: Monitor) -> MonitorSummary:
        store = MonitorStore(connection, name)
        state, recent = store.state.get(), store.passes.newest(RECENT_PASSES)
        rest = store.alerts.all(state="firing"), store.health.all(), store.outbox.all()
        if not recent:
            return cls(name, None, state.good_pass_at, None, None, *rest)
        last, due = recent[0].started_at, state.next_run_at
        if due is None or due < last:
            # Cron or Airflow starts the passes, on a schedule that only their record shows.
            gaps = [later.started_at - earlier.started_at for later, earlier in pairwise(recent)]
            due = max(moment_of(next_pass(monitor, datetime_of(last))), last + usual_pause(gaps))
        return cls(name, last, state.good_pass_at, late_from(due, recent), recent[0].error, *rest)

    def is_late(self, now: Moment) -> bool:
        return self.late_from is not None and now > self.late_from
