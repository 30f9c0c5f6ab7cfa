"""Where each watched metric of each whole model stands, and what it is judged against."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Double, Text

from rocmon.store.table import MonitorTable, define, keys, optional, required
from rocmon.store.types import Timestamp
from rocmon.windows import Moment


@dataclass(frozen=True)
class MetricHealth:
    monitor: str
    model: str
    metric: str
    grain: str
    health: str
    """healthy, degraded, learning, unjudgeable or retired"""
    reason: str | None = None
    """Why it cannot be judged, and what would lift that."""
    baseline: float | None = None
    baseline_model: str | None = None
    """Whose windows the baseline is made of: with `versions`, the first version's."""
    baseline_start: Moment | None = None
    baseline_end: Moment | None = None


class HealthStore(MonitorTable):
    table = define(
        "rocmon_internal_health",
        keys("monitor model metric"),
        required("grain health", Text),
        optional("baseline", Double),
        optional("baseline_model reason", Text),
        optional("baseline_start baseline_end", Timestamp),
    )

    def all(self, **equal: str) -> list[MetricHealth]:
        return self._records(MetricHealth, self._fields(MetricHealth, **equal).order_by(self.c.metric))

    def replace(self, models: Iterable[str], healths: Iterable[MetricHealth]) -> None:
        self.delete_by(model=models)
        self._add(map(vars, healths))
