"""Which final windows have changed, and why."""

from collections.abc import Iterator, Mapping, Sequence

from rocmon.metrics.numbers import Numbers
from rocmon.pipeline.staleness import EDITED, RECOMPUTED
from rocmon.store.tables.revisions import FORMER, Revision
from rocmon.store.tables.stale import Stale
from rocmon.store.tables.windows import WindowKey
from rocmon.windows import Moment

Figures = Mapping[WindowKey, Sequence[float | None]]
"""The numbers that a revision keeps."""


def find_revisions(
    before: Figures, after: Figures, marks: Mapping[str, Sequence[Stale]], now: Moment
) -> Iterator[Revision]:
    for key, values in before.items():
        if values == after.get(key):
            continue
        model, grain, start = key
        reason = max((each.reason or "" for each in marks[model]), key=lambda reason: (reason == RECOMPUTED, reason))
        # Windows that an edit stops publishing keep their numbers, in the tallies.
        if key in after or reason != EDITED:
            former, present = (dict(zip(FORMER, each, strict=False)) for each in (values, after.get(key, ())))
            yield Revision(model, grain, Moment(start), now, reason or _reason(former, present), Numbers(former))


def _reason(before: Mapping[str, float | None], after: Mapping[str, float | None]) -> str:
    def change(name: str) -> float:
        return (after.get(name) or 0) - (before[name] or 0)

    if change("n"):
        return "rows added" if change("n") > 0 else "rows removed"
    return "labels added" if change("n_unlabelled") < 0 else "rows corrected"
