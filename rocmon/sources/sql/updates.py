"""Finding the rows that `updated_at` shows to have changed.

A value above the largest seen so far is a change. But a transaction can commit after one that was stamped later.
So the largest values of the last day's passes are kept too, and more rows between two of them are a change as well.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from typing import Any

import sqlalchemy as sa

from rocmon.sources.base import UpdateMark
from rocmon.sources.parsing.times import Kind
from rocmon.sources.sql.database import Database
from rocmon.sources.sql.dialects.base import Expression, named
from rocmon.sources.sql.statements import LARGEST_OFFSET, Statements
from rocmon.windows import ALL_TIME, DAY, HOUR, Day, Moment, Span, datetime_of

_NEWEST_KEPT = 12
"""Of older values, one an hour is."""


@dataclass(frozen=True)
class Updates:
    database: Database
    statements: Statements
    column: str
    kind: Kind

    def since(self, mark: UpdateMark | None, now: Moment, counted_until: Day) -> tuple[Expression | None, UpdateMark]:
        """What is true of the rows that changed, if any can have, and the next mark."""
        seen = dict(zip(mark["values"], mark["seen_at"], strict=True)) if mark else {}
        seen = _thinned(dict.fromkeys(self._largest(now, bool(seen)), now), seen, now)
        values = list(seen)
        rows = self._counts(values, counted_until)
        following = UpdateMark(values=values, seen_at=list(seen.values()), rows=rows, until=counted_until)
        if mark is None or not mark["values"]:
            return None if mark is None else named(self.column).is_not(None), following
        if (mark["values"], mark["until"]) != (values, counted_until):
            rows = self._counts(mark["values"], Day(mark["until"]))
        ranges = zip(self._ranges(mark["values"]), mark["rows"], rows, strict=True)
        newer = named(self.column) > self._literal(mark["values"][-1])
        return sa.or_(newer, *(each for each, before, after in ranges if after > before)), following

    def _largest(self, now: Moment, only_one: bool) -> list[Any]:
        """In order. One value in the future would hide every change until then."""
        updated, kind = named(self.column), self.kind
        present = datetime_of(now if kind is Kind.ZONED else now + LARGEST_OFFSET)
        limit = str(present.date() + timedelta(1) if kind in {Kind.DATE, Kind.TEXT} else present.replace(tzinfo=None))
        # A number may be a version, and not a time.
        so_far = updated.is_not(None) if kind.is_number else updated <= self._literal(limit)
        query = self.database.select(sa.func.max(updated) if only_one else updated).where(so_far)
        rows = self.database.rows(query if only_one else query.distinct().order_by(updated.desc()).limit(_NEWEST_KEPT))
        found = (value for (value,) in reversed(rows) if value is not None)
        return [value if isinstance(value, int | float | str) else str(value) for value in found]

    def _counts(self, values: Sequence[Any], until: Day) -> list[int]:
        """Later days are left out. Their rows change often, and one that left a range would hide one that entered."""
        if not values:
            return []
        where = (named(self.column) >= self._literal(values[0])) & self.statements.within(Span(ALL_TIME.start, until))
        counts = (sa.func.count(sa.case((each, sa.literal_column("1")))) for each in self._ranges(values))
        return list(map(int, self.database.rows(self.database.select(*counts).where(where))[0]))

    def _ranges(self, values: Sequence[Any]) -> list[Expression]:
        updated, ends = named(self.column), list(map(self._literal, values))
        return [updated == ends[0], *((updated > low) & (updated <= high) for low, high in pairwise(ends))]

    def _literal(self, value: Any) -> Expression:
        """Of a value that a mark keeps as text or as a number."""
        kind = self.kind
        if isinstance(value, str) and kind is Kind.DATE:
            value = date.fromisoformat(value)
        elif isinstance(value, str) and kind.is_time:
            given = datetime.fromisoformat(value)
            value = given.astimezone(UTC) if given.tzinfo else given.replace(tzinfo=UTC if kind is Kind.ZONED else None)
        elif isinstance(value, str) and kind.is_number:
            value = float(value)
        return self.database.dialect.literal(value)


def _thinned(found: dict[Any, Moment], seen: dict[Any, int], now: Moment) -> dict[Any, int]:
    """The values to keep, in order, with when each was first seen."""
    values, newest = list(seen), next(reversed(found), None)
    if newest is None or newest in seen:
        # The largest goes back when its rows are deleted.
        return {value: seen[value] for value in values[: values.index(newest) + 1]} if found else {}
    hourly = {at // HOUR: value for value, at in reversed(seen.items()) if at > now - DAY}
    kept = {*hourly.values(), *values[1 - _NEWEST_KEPT :]}
    return {value: seen[value] for value in values if value in kept} | found
