"""What base windows were before they changed other than by growing. Their tallies stay in their packs."""

from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa
from sqlalchemy import BigInteger, Text

from rocmon.arrays import Ints, Names, factorize_names, run_edges, runs_by_name
from rocmon.quality import FollowedLoss, Hold
from rocmon.store.table import Condition, MonitorTable, define, required
from rocmon.store.tables.base_windows import BaseWindowStore, ReadWindows, state_columns
from rocmon.windows import DAY, Moment, Span

CORRECTED, REMOVED, LOST = "rows corrected", "rows removed", "rows lost"
"""Reasons for a replacement. A loss is a large removal of more than copies."""
WORN, RESTORED = "purged", "restored"

KEPT_FOR = 90 * DAY
MOST_KEPT = 10
"""Of one base window: its oldest, and the newest others."""
_NOTED_FOR = 7 * DAY


@dataclass(frozen=True, eq=False)
class EarlierStates(ReadWindows):
    """Each was its base window's from `since` until `replaced_at`."""

    replaced_at: Ints
    reason: Names

    @property
    def windows(self) -> ReadWindows:
        return ReadWindows(*(getattr(self, name) for name in ReadWindows.__match_args__))

    @property
    def edges(self) -> Ints:
        """Where each base window's states begin."""
        return run_edges(self.model, self.start)

    def surplus(self) -> EarlierStates:
        sizes, places = np.diff(self.edges), np.arange(len(self))
        return self[(places > self.edges[:-1].repeat(sizes)) & (places <= self.edges[1:].repeat(sizes) - MOST_KEPT)]


class EarlierStateStore(MonitorTable):
    """What it returns is in order of model, start and replacement."""

    table = define(
        "rocmon_internal_earlier_states",
        required("monitor model", Text),
        required("start", BigInteger),
        state_columns(),
        required("replaced_at", BigInteger),
        required("reason", Text),
        indexes={"monitor day": None, "monitor pack place": None, "monitor replaced_at": None},
    )

    def on(self, days: Span, model: str | None = None) -> EarlierStates:
        of_model = sa.true() if model is None else self.c.model == model
        return self._load(self.c.day >= days.start, self.c.day < days.end, of_model)

    def recent_losses(self, now: Moment) -> list[FollowedLoss]:
        """For each model, the newest one that has not been undone."""
        present = BaseWindowStore.table.c
        same = (present[name] == self.c[name] for name in ("monitor", "model", "start"))
        is_back = sa.exists().where(*same, (present.digest == self.c.digest) | (present.hold == int(Hold.RESTORED)))
        found, losses = self._load(self.c.replaced_at > now - _NOTED_FOR, self.c.reason == LOST, ~is_back), []
        for model, own in runs_by_name(found.model).items():
            newest = found[own][found.replaced_at[own] == (when := Moment(found.replaced_at[own].max()))]
            losses.append(FollowedLoss(model, len(newest), Span.around(newest.day), when - 1))
        return losses

    def expired(self, now: Moment) -> EarlierStates:
        return self._load(self.c.replaced_at < now - KEPT_FOR)

    def add(self, windows: ReadWindows, reasons: Names | str, now: Moment) -> None:
        self.insert({**windows.columns(), "replaced_at": now, "reason": reasons})

    def remove(self, states: EarlierStates) -> None:
        self.delete_by(pack=states.pack.tolist(), place=states.place.tolist())

    def _load(self, *where: Condition) -> EarlierStates:
        found = EarlierStates(*self._arrays(self._fields(EarlierStates).where(*where)))
        return found[np.lexsort((found.pack, found.replaced_at, found.start, factorize_names(found.model)[1]))]
