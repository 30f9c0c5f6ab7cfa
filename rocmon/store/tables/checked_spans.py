"""When each part of the source was last read. A row covers the days up to the next row's.

Days that were read together have their time only on the first row, so reading them again rewrites just that one.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

from sqlalchemy import BigInteger, Integer

from rocmon.store.table import MonitorTable, define, keys, optional, required
from rocmon.windows import ALL_TIME, Day, Moment, Span

_NEVER = Moment(0)
_Row = tuple[int, int, int, int | None]
_COLUMNS = "n", "n_undated", "digest", "checked_at"


@dataclass(frozen=True)
class DayContent:
    """What the source had for a day."""

    n: int = 0
    digest: int = 0
    """The sum of its base windows'."""


@dataclass(frozen=True)
class CheckedSpan:
    """Consecutive days that were last read together. Only the first had rows, if any did."""

    span: Span
    n: int = 0
    n_undated: int = 0
    checked_at: Moment | None = None
    digest: int = 0


class CheckedSpanStore(MonitorTable):
    table = define(
        "rocmon_internal_checked_spans",
        keys("monitor"),
        keys("day", Integer),
        required("n n_undated", BigInteger),
        optional("checked_at digest", BigInteger),
    )

    def all(self) -> list[CheckedSpan]:
        """All of time, in order."""
        rows, found, checked_at = {ALL_TIME.start: (0, 0, 0, _NEVER)} | self._load(ALL_TIME), [], None
        for (day, end), (n, undated, digest, at) in zip(pairwise([*rows, ALL_TIME.end]), rows.values(), strict=True):
            checked_at = checked_at if at is None else Moment(at) or None
            found.append(CheckedSpan(Span(day, end), n, undated, checked_at, digest))
        return found

    def record(self, span: Span, dated: Mapping[Day, DayContent], undated: Mapping[Day, int], now: Moment) -> None:
        """That a span was read, and what each of its days had."""
        before, day = self._load(Span(span.start, span.end + 1)), self.c.day
        after: dict[Day, _Row] = {}
        for each in filter(span.__contains__, (span.start, *dated, *undated)):
            content = dated.get(each) or DayContent()
            after[each] = (content.n, undated.get(each, 0), content.digest, now if each == span.start else None)
        if span.end < ALL_TIME.end:
            # What follows keeps its own time.
            timed = self._select("checked_at").where(day <= span.end, self.c.checked_at.is_not(None))
            last = self.connection.scalar(timed.order_by(day.desc()).limit(1))
            after[span.end] = (*before.get(span.end, (0, 0, 0))[:3], last or _NEVER)
        self.delete_by(day=[each for each in before if before[each] != after.get(each)])
        self._add(
            {"day": each, **dict(zip(_COLUMNS, row, strict=True))}
            for each, row in after.items()
            if row != before.get(each)
        )

    def forget(self, span: Span) -> None:
        """So that the next pass reads these days, and compares them with the store."""
        self.record(span, {}, {}, _NEVER)

    def forget_times(self) -> None:
        """The same for all days, but their counts stay."""
        self.connection.execute(self.table.update().where(self._mine).values(checked_at=_NEVER))

    def _load(self, span: Span) -> dict[Day, _Row]:
        query = self._select("day", *_COLUMNS).where(self.c.day >= span.start, self.c.day < span.end)
        return {row[0]: row[1:] for row in self._tuples(query.order_by(self.c.day))}
