"""The public record of changes to windows that were final."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import BigInteger, Double, Text

from rocmon.metrics.catalog import CELLS, COUNTS
from rocmon.metrics.numbers import Numbers
from rocmon.store.table import WindowRange, WindowTable, define, optional, required, serial
from rocmon.store.types import Timestamp
from rocmon.windows import Moment

FORMER = (*COUNTS, *CELLS, "auc")
"""The numbers that a revision keeps."""


@dataclass(frozen=True)
class Revision:
    model: str
    grain: str
    window_start: Moment
    revised_at: Moment
    reason: str
    former: Numbers


class RevisionStore(WindowTable):
    table = define(
        "rocmon_revisions",
        serial(),
        required("monitor model grain reason", Text),
        required("window_start revised_at", Timestamp),
        optional((*COUNTS, *CELLS), BigInteger),
        optional("auc", Double),
        indexes={"monitor model grain window_start": None},
    )

    def add(self, revisions: Iterable[Revision]) -> None:
        self._add({**vars(each), **each.former.values} for each in revisions)

    def within(self, windows: WindowRange) -> list[Revision]:
        """Newest first."""
        query = self._fields(Revision).add_columns(*self.c[FORMER]).where(*self._within(windows))
        rows = self._rows(query.order_by(self.c.id.desc()))
        return [
            Revision(
                row.model,
                row.grain,
                row.window_start,
                row.revised_at,
                row.reason,
                Numbers(dict(zip(FORMER, row[5:], strict=True))),
            )
            for row in rows
        ]
