"""When each part of the source was last read. A row covers the days up to the next row's."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

from sqlalchemy import BigInteger, Integer

from rocmon.store.table import MonitorTable, define, keys, optional, required
from rocmon.windows import ALL_TIME, Day, Moment, Span


@dataclass(frozen=True)
class CheckedSpan:
    """Consecutive days that were last read together. Only the first had rows, if any did."""

    span: Span
    n: int = 0
    n_undated: int = 0
    checked_at: Moment | None = None


class CheckedSpanStore(MonitorTable):
    table = define(
        "rocmon_internal_checked_spans",
        keys("monitor"),
        keys("day", Integer),
        required("n n_undated", BigInteger),
        optional("checked_at", BigInteger),
    )

    def all(self) -> list[CheckedSpan]:
        """All of time, in order."""
        rows = list(self._rows(self._select("day", "n", "n_undated", "checked_at").order_by(self.c.day)))
        if not rows or rows[0][0] > ALL_TIME.start:
            rows.insert(0, (ALL_TIME.start,))
        return [CheckedSpan(Span(row[0], after[0]), *row[1:]) for row, after in pairwise([*rows, (ALL_TIME.end,)])]

    def record(self, span: Span, dated: Mapping[Day, int], undated: Mapping[Day, int], now: Moment) -> None:
        """That a span was read, and how many rows each of its days had."""
        day = self.c.day
        beyond = self._select("day", "checked_at").where(day <= span.end).order_by(day.desc()).limit(1)
        last_day, last_checked = next(iter(self._rows(beyond)), (None, None))
        self.delete(day >= span.start, day < span.end)
        days = sorted({span.start, *(found for found in (*dated, *undated) if found in span)})
        times: list[Moment | None] = [now] * len(days)
        if span.end not in (last_day, ALL_TIME.end):
            # What follows keeps its own time of checking.
            days, times = [*days, span.end], [*times, last_checked]
        counts = {
            name: [counted.get(found, 0) * (found in span) for found in days]
            for name, counted in (("n", dated), ("n_undated", undated))
        }
        self.insert({"day": days, "checked_at": times} | counts)
