"""Putting a batch from the source into the store."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rocmon.arrays import Ints, Mask, Names
from rocmon.metrics.grouped import GroupedTally
from rocmon.pipeline.read.contents import ROWS, as_bits
from rocmon.pipeline.read.reader import SourceBatch
from rocmon.pipeline.reconcile.evidence import Gatherer, Trust
from rocmon.pipeline.reconcile.holding import SMALL_LOSS, decide
from rocmon.pipeline.reconcile.losses import MOST, Losses, has_heavy_ties
from rocmon.pipeline.reconcile.merging import Merger
from rocmon.pipeline.reconcile.pairs import Pairs, only_grown
from rocmon.pipeline.reconcile.wear import whole_states
from rocmon.pipeline.staleness import EDITED, RECOMPUTED
from rocmon.policy import WindowPolicy
from rocmon.quality import Hold
from rocmon.sources.parsing.columns import NONE
from rocmon.store import MonitorStore
from rocmon.store.tables.base_windows import BaseWindows, ReadWindows
from rocmon.store.tables.earlier_states import CORRECTED, LOST, REMOVED, WORN, EarlierStates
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
        is_plain = pairs.has_only_grown & ~self._is_edited(pairs) & (pairs.stored.total(pairs.stored.windows.held) == 0)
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
        self._follow(batch, pairs, ~is_doubtful, is_plain, np.full(len(pairs), CORRECTED, object))
        return set()

    def add(self, windows: ReadWindows, tallies: Mapping[str, GroupedTally]) -> None:
        """Base windows whose `place` is their group in `tallies`."""
        windows = windows[windows.place.argsort()]
        self.store.add_base_windows(
            replace(windows, since=np.where(windows.since, windows.since, self.policy.now)), tallies
        )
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

        return Pairs.of(self.policy.settings, stored, self._fetch, fresh, pick)

    def _fetch(self, windows: BaseWindows, segment: str) -> GroupedTally:
        return self.store.tallies.fetch(windows, segment).decoded()

    def _is_edited(self, pairs: Pairs) -> Mask:
        return pairs.stored.total(pairs.stored.windows.read_fingerprint != self.policy.settings.read_fingerprint) > 0

    def _is_newest(self, pairs: Pairs) -> Mask:
        starts = self.store.base_windows.newest_starts(set(pairs.model), self.policy.now)
        return pairs.stored.highest(pairs.stored.windows.start) >= [starts.get(model, 0) for model in pairs.model]

    def _apply(self, batch: SourceBatch, losses: Losses, holds: Ints, states: EarlierStates) -> None:
        pairs, is_trusted = losses.pairs, self.trust.days.holds(losses.pairs.day)
        holds, is_left_out = _held_together(losses, holds)
        is_lost = (losses.share > SMALL_LOSS) & (losses.amounts.max(axis=0) >= _ROWS_TO_NOTE) & ~losses.are_copies
        reasons = np.select(
            [is_trusted, self._is_edited(pairs), is_lost, losses.share > 0],
            [RECOMPUTED, EDITED, LOST, REMOVED],
            CORRECTED,
        )
        # A held window gives way only to the very same rows without being kept.
        is_same = pairs.stored.total(pairs.stored.windows.hold >= Hold.PURGED) == 0
        is_same |= pairs.stored.total(~np.isin(pairs.stored.windows.digest, pairs.fresh.windows.digest)) == 0
        has_grown = pairs.has_only_grown & ~self._is_edited(pairs) & is_same
        self._follow(batch, pairs, (holds == Hold.NONE) & ~is_left_out, has_grown, reasons.astype(object))
        self._hold(losses, holds, states)

    def _follow(self, batch: SourceBatch, pairs: Pairs, chosen: Mask, has_grown: Mask, reasons: Names) -> None:
        stored, fresh = pairs.stored, pairs.fresh
        is_replaced = (chosen & ~has_grown)[stored.pair]
        self.store.remove_base_windows(stored.windows[(chosen & has_grown)[stored.pair]])
        self.store.supersede(stored.windows[is_replaced], reasons[stored.pair[is_replaced]], self.policy.now)
        self._mark(stored.windows[is_replaced])
        first, former = (
            stored.earliest(each)[fresh.pair] for each in (stored.windows.first, stored.windows.former_first)
        )
        windows = replace(
            fresh.windows,
            since=(stored.earliest(stored.windows.since) * has_grown)[fresh.pair],
            former_first=np.where(
                fresh.windows.first < first, first, former * (fresh.windows.first == first) * has_grown[fresh.pair]
            ),
        )
        self.add(windows[chosen[fresh.pair]], batch.tallies)

    def _hold(self, losses: Losses, holds: Ints, states: EarlierStates) -> None:
        pairs, now = losses.pairs, self.policy.now
        is_held = holds[pairs.stored.pair] > Hold.NONE
        before, pair = pairs.stored.windows[is_held], pairs.stored.pair[is_held]
        has_rows = pairs.fresh.contents[ROWS, pair] > 0
        is_new_wait = (holds[pair] == Hold.WAITING) & (before.hold != Hold.WAITING)
        # A wait that an empty source or a wrong one cuts short is remembered.
        is_over = (holds[pair] != Hold.WAITING) & has_rows & ~losses.is_foreign[pair]
        after = replace(
            before,
            hold=holds[pair],
            intact=as_bits(losses.intact)[pair],
            loss_seen_at=np.where(is_new_wait, now, before.loss_seen_at * ~is_over),
            present=np.where(before.held, before.present, before.n),
        )
        self._mark(after[after.held != before.held])
        # Only a pair of single windows under the same settings can be matched row by row.
        can_merge = ~np.isin(after.day, pairs.day[self._is_edited(pairs)])
        whole = whole_states(after, before, states, now)
        is_worn = whole.location != after.location
        merges = can_merge & (has_rows | is_worn | ((after.present > 0) & (after.present < after.n)))
        amended = replace(after, present=after.present * has_rows)[~merges]
        changed = np.any([each != getattr(before, name)[~merges] for name, each in amended.columns().items()], axis=0)
        self.store.base_windows.remove(amended[changed])
        self.store.base_windows.insert(amended[changed].columns())
        if merges.any():
            self._merge(losses, pair[merges], before[merges], whole[merges])

    def _merge(self, losses: Losses, pair: Ints, before: ReadWindows, held: ReadWindows) -> None:
        fresh, size = losses.pairs.fresh, len(pair)
        first, last = fresh.earliest(fresh.windows.first)[pair], fresh.highest(fresh.windows.last)[pair]
        # Elsewhere, rows that are later than the stored ones are no arrivals, but from another source or a backfill.
        last = np.where(losses.is_newest[pair] | (held.present > 0), last, held.last)
        tallies = {segment: each.picked(pair) for segment, each in fresh.tallies.items()}
        merger = Merger(self.policy.settings, held, self._fetch, tallies, first, last, losses.is_later[pair])
        is_untold = losses.is_foreign[pair] | (has_heavy_ties(held) & (held.present == 0))
        merged = merger.merged(is_left=is_untold & ~losses.is_newest[pair])
        former = {segment: each.picked(pair) for segment, each in losses.pairs.stored.tallies.items()}
        has_grown = only_grown(former, merged.tallies, size) & (held.location == before.location)
        is_same = has_grown & only_grown({name: merged.tallies[name] for name in former}, former, size)
        reasons = np.where(held.location == before.location, CORRECTED, WORN).astype(object)
        self.store.remove_base_windows(before[has_grown])
        self.store.supersede(before[~has_grown], reasons[~has_grown], self.policy.now)
        since = np.where(has_grown, before.since, self.policy.now)
        is_labelled = merged.windows.unlabelled < held.unlabelled
        unlabelled = np.where(is_labelled, fresh.earliest(fresh.windows.first_unlabelled)[pair], held.first_unlabelled)
        self.store.add_base_windows(
            replace(merged.windows, since=since, first_unlabelled=unlabelled, digest=before.digest * is_same),
            merged.tallies,
        )
        self._mark(before[~is_same])

    def _mark(self, windows: BaseWindows) -> None:
        self.store.stale.mark_days(windows.model, windows.day, self.reason)


def _held_together(losses: Losses, holds: Ints) -> tuple[Ints, Mask]:
    """The holds, and the pairs whose fresh windows are left out, so that no row counts twice or on a held day."""
    pairs, moves = losses.pairs, losses.moves
    is_new = pairs.stored.contents[ROWS] == 0
    holds = holds * ~is_new
    gives = moves.to_any > 0
    takes = (is_new | (pairs.model == NONE)) & (moves.taken > 0) & (moves.taken >= MOST * moves.gained)
    # Rows that a held window keeps do not count for a new model too. Other models that it took from then keep theirs.
    np.maximum.at(by_period := np.zeros(pairs.period.max() + 1, np.int64), pairs.period, holds * gives)
    shared = by_period[pairs.period] * np.isin(pairs.period, pairs.period[takes]) * (gives | takes)
    holds = np.where(holds > Hold.NONE, holds, np.minimum(shared, Hold.PURGED) * ~is_new)
    is_past = losses.policy.have_ended(pairs.day)
    among_others = is_past & np.isin(pairs.day, pairs.day[(holds > Hold.NONE) & losses.is_foreign])
    return holds, is_new & ((shared > 0) | among_others)
