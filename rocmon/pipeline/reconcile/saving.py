"""Putting a batch from the source into the store."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rocmon.arrays import Ints, Mask
from rocmon.metrics.grouped import GroupedTally
from rocmon.pipeline.read.reader import SourceBatch
from rocmon.pipeline.reconcile.evidence import Gatherer, Trust
from rocmon.pipeline.reconcile.holding import SMALL_LOSS, decide
from rocmon.pipeline.reconcile.keeping import Keeper, held_together
from rocmon.pipeline.reconcile.losses import Losses
from rocmon.pipeline.reconcile.pairs import Pairs
from rocmon.pipeline.staleness import EDITED, RECOMPUTED
from rocmon.policy import WindowPolicy
from rocmon.quality import Hold
from rocmon.store import MonitorStore
from rocmon.store.tables.base_windows import BaseWindows, ReadWindows
from rocmon.store.tables.earlier_states import CORRECTED, LOST, REMOVED, EarlierStates
from rocmon.windows import Day, Span

_ROWS_TO_NOTE = 10


@dataclass(frozen=True)
class Saver:
    store: MonitorStore
    policy: WindowPolicy
    trust: Trust
    reason: str | None
    """For the revisions that follow."""

    def save(self, batch: SourceBatch, days: Collection[Day], read: Sequence[Span]) -> set[Day]:
        """Bring some days of a batch into the store, in the caller's transaction. `read` has all that the pass read.

        If a verdict depends on earlier days that it has not, nothing is written and those are returned.
        """
        stored, fresh = self._differing(batch, days)
        is_new = ~np.isin(fresh.day, stored.day)
        pairs = self._pairs(stored, batch, fresh[~is_new])
        is_plain = pairs.has_only_grown & ~pairs.is_edited & (pairs.stored.hold == Hold.NONE)
        # Only the days on which something was lost need the rule.
        is_doubtful = np.isin(pairs.day, pairs.day[~is_plain])
        if is_doubtful.any():
            old, new = (side.windows[is_doubtful[side.pair]] for side in (pairs.stored, pairs.fresh))
            # New days are in the pairs too, since they may be the model's oldest.
            doubtful = self._pairs(old, batch, ReadWindows.concatenate([new, fresh[is_new]]))
            losses = Losses(doubtful, self.policy, self._is_newest(doubtful))
            gatherer = Gatherer(self.store, losses, self.trust, read, batch.windows.day)
            holds = decide(gatherer.evidence())
            if needed := gatherer.days_to_read(holds):
                return needed
            self._apply(batch, losses, holds, gatherer.states)
        else:
            self.add(fresh[is_new], batch.tallies)
        self._follow(batch, pairs, ~is_doubtful, is_plain)
        return set()

    def add(self, windows: ReadWindows, tallies: Mapping[str, GroupedTally]) -> None:
        """Base windows whose `place` is their group in `tallies`. Those without a `since` begin now."""
        windows = replace(windows, since=np.where(windows.since, windows.since, self.policy.now))
        self.store.add_base_windows(windows[windows.place.argsort()], tallies)
        self._mark(windows)

    def _differing(self, batch: SourceBatch, days: Collection[Day]) -> tuple[ReadWindows, ReadWindows]:
        fresh = batch.windows[np.isin(batch.windows.day, list(days))]
        stored = self.store.base_windows.on(days)
        edited_days = stored.day[stored.read_fingerprint != self.policy.settings.read_fingerprint]
        is_same = np.isin(stored.digest, fresh.digest) & ~stored.held & ~np.isin(stored.day, edited_days)
        return stored[~is_same], fresh[~np.isin(fresh.digest, stored.digest[is_same])]

    def _pairs(self, stored: ReadWindows, batch: SourceBatch, fresh: ReadWindows) -> Pairs:
        def pick(windows: ReadWindows, segment: str) -> GroupedTally:
            return batch.tallies[segment].picked(windows.place)

        return Pairs.of(self.policy.settings, stored, self.store.tallies.read, fresh, pick)

    def _is_newest(self, pairs: Pairs) -> Mask:
        starts = self.store.base_windows.newest_starts(set(pairs.model), self.policy.now)
        return pairs.stored.highest(pairs.stored.windows.start) >= [starts.get(model, 0) for model in pairs.model]

    def _apply(self, batch: SourceBatch, losses: Losses, holds: Ints, states: EarlierStates) -> None:
        pairs, stored = losses.pairs, losses.pairs.stored
        holds, is_left_out = held_together(losses, holds)
        is_lost = (losses.share > SMALL_LOSS) & (losses.amounts.max(axis=0) >= _ROWS_TO_NOTE) & ~losses.are_copies
        causes = [self.trust.days.holds(pairs.day), pairs.is_edited, is_lost, losses.share > 0]
        reasons = np.select(causes, [RECOMPUTED, EDITED, LOST, REMOVED], CORRECTED).astype(object)
        # What was purged cannot be read again, so it is kept unless the very same rows are back.
        is_kept = stored.any(
            (stored.windows.hold >= Hold.PURGED) & ~np.isin(stored.windows.digest, batch.windows.digest)
        )
        has_grown = pairs.has_only_grown & ~pairs.is_edited & ~is_kept
        self._mark(Keeper(self.store, losses).keep(holds, states))
        is_followed = (holds == Hold.NONE) & ~is_left_out
        is_replaced = (is_followed & ~has_grown)[stored.pair]
        self.store.supersede(stored.windows[is_replaced], reasons[stored.pair[is_replaced]], self.policy.now)
        self._mark(stored.windows[is_replaced])
        self._follow(batch, pairs, is_followed, has_grown)

    def _follow(self, batch: SourceBatch, pairs: Pairs, chosen: Mask, has_grown: Mask) -> None:
        """Store the fresh windows of some pairs, in place of those that they have grown from."""
        stored, fresh = pairs.stored, pairs.fresh
        self.store.remove_base_windows(stored.windows[(chosen & has_grown)[stored.pair]])
        since, former = (
            stored.earliest(each) * has_grown for each in (stored.windows.since, stored.windows.former_first)
        )
        former = np.where(fresh.first < stored.first, stored.first, former)
        windows = replace(fresh.windows, since=since[fresh.pair], former_first=former[fresh.pair])
        self.add(windows[chosen[fresh.pair]], batch.tallies)

    def _mark(self, windows: BaseWindows) -> None:
        self.store.stale.mark_days(windows.model, windows.day, self.reason)
