"""The public record of passes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import BigInteger, Double, Text

from rocmon.quality import DataWarning
from rocmon.store.table import MonitorTable, define, optional, required, serial
from rocmon.store.types import Timestamp
from rocmon.windows import HOUR, Moment

KEPT_PASSES = 1000
"""Of each monitor."""
RECENT_PASSES = 30
_LEAST_GRACE = 60

Outcome = Literal["ok", "failed", "stopped", "busy"]


@dataclass(frozen=True)
class Pass:
    monitor: str
    outcome: Outcome
    """`busy` means that another process was running this monitor, and is not recorded."""
    started_at: Moment
    duration_s: float
    rows_read: int
    windows_written: int
    error: str | None
    warnings: Sequence[DataWarning] = ()
    firing: int = 0
    """How many alerts are, after a good pass. This and the warnings are not recorded with it."""

    def __str__(self) -> str:
        if self.outcome == "ok":
            done = f"read {self.rows_read:,} rows and wrote {self.windows_written:,} windows"
            firing = f"; {self.firing:,} alert{' is' if self.firing == 1 else 's are'} firing" * bool(self.firing)
            return f"{self.monitor}: {done} in {self.duration_s:.2f} s{firing}"
        others = {"busy": "skipped, since another process is running it", "stopped": "stopped"}
        return self.error or f"{self.monitor}: {others[self.outcome]}"


def late_from(due: Moment, recent: Sequence[Pass]) -> Moment:
    """From when a pass that is due counts as late, going by the recent ones, newest first."""
    interval = due - recent[0].started_at if recent else 0
    # A pass is recorded when it ends.
    return (
        due
        + min(max(interval, _LEAST_GRACE), HOUR)
        + int(2 * max((each.duration_s for each in recent[:RECENT_PASSES]), default=0))
    )


class PassStore(MonitorTable):
    table = define(
        "rocmon_runs",
        serial(),
        required("monitor outcome", Text),
        required("started_at", Timestamp),
        required("duration_s", Double),
        required("rows_read windows_written", BigInteger),
        optional("error", Text),
        indexes={"monitor id": None},
    )

    def add(self, ended: Pass) -> None:
        self._add([vars(ended)])
        oldest_kept = self._select("id").order_by(self.c.id.desc()).offset(KEPT_PASSES - 1).limit(1)
        self.delete(self.c.id < oldest_kept.correlate(None).scalar_subquery())

    def newest(self, most: int | None = None) -> list[Pass]:
        """Newest first. Given a limit, it passes over those that a shutdown stopped."""
        query = self._fields(Pass).order_by(self.c.id.desc())
        return self._records(Pass, query.where(self.c.outcome != "stopped").limit(most) if most else query)
