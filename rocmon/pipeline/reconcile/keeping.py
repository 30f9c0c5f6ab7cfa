"""Storing the windows that are held."""

from dataclasses import dataclass, replace

import numpy as np

from rocmon.arrays import Ints, Mask
from rocmon.pipeline.read.contents import as_bits
from rocmon.pipeline.reconcile.losses import MOST, Losses, has_heavy_ties
from rocmon.pipeline.reconcile.merging import Merger
from rocmon.pipeline.reconcile.pairs import only_grown
from rocmon.pipeline.reconcile.wear import whole_states
from rocmon.quality import Hold
from rocmon.sources.parsing.columns import NONE
from rocmon.store import MonitorStore
from rocmon.store.tables.base_windows import ReadWindows
from rocmon.store.tables.earlier_states import CORRECTED, WORN, EarlierStates


def held_together(losses: Losses, holds: Ints) -> tuple[Ints, Mask]:
    """The holds, and the pairs whose fresh windows are left out, so that no row counts twice or on a held day."""
    pairs, moves = losses.pairs, losses.moves
    is_new = pairs.stored.rows == 0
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


@dataclass(frozen=True)
class Keeper:
    store: MonitorStore
    losses: Losses

    def keep(self, holds: Ints, states: EarlierStates) -> ReadWindows:
        """Returns the windows whose results change."""
        pairs = self.losses.pairs
        is_held = holds[pairs.stored.pair] > Hold.NONE
        before, pair = pairs.stored.windows[is_held], pairs.stored.pair[is_held]
        after, has_rows = self._marked(before, pair, holds[pair]), pairs.fresh.rows[pair] > 0
        whole = whole_states(after, before, states, self.losses.policy.now)
        is_merged = has_rows | (whole.location != after.location) | after.are_in_part
        # On a day that was read under other settings, a pair may have several windows, and other segments.
        is_merged &= ~np.isin(after.day, pairs.day[pairs.is_edited])

        after = replace(after, present=after.present * has_rows)
        is_amended = ~is_merged & np.any([each != getattr(before, name) for name, each in after.columns().items()], 0)
        self.store.base_windows.remove(after[is_amended])
        self.store.base_windows.insert(after[is_amended].columns())
        has_changed = ~before.held
        if is_merged.any():
            has_changed[is_merged] |= self._merge(pair[is_merged], before[is_merged], whole[is_merged])
        return before[has_changed]

    def _marked(self, windows: ReadWindows, pair: Ints, holds: Ints) -> ReadWindows:
        losses, waits = self.losses, holds == Hold.WAITING
        # A wait is remembered when an empty source or a wrong one cuts it short.
        goes_on = waits | (losses.pairs.fresh.rows == 0)[pair] | losses.is_foreign[pair]
        seen_at = np.where(waits & (windows.hold != Hold.WAITING), losses.policy.now, windows.loss_seen_at * goes_on)
        present = np.where(windows.held, windows.present, windows.n)
        lack = losses.lack.astype(np.int64)[pair] * ((holds == Hold.PURGED) & ~goes_on)
        windows = replace(windows, first_lack=np.where(windows.first_lack, windows.first_lack, lack))
        return replace(windows, hold=holds, intact=as_bits(losses.intact)[pair], loss_seen_at=seen_at, present=present)

    def _merge(self, pair: Ints, before: ReadWindows, held: ReadWindows) -> Mask:
        """Replace the windows `before` by those `held`, brought up to date. Says which have other tallies now."""
        losses, fresh, now = self.losses, self.losses.pairs.fresh, self.losses.policy.now
        old, new = (
            {name: each.picked(pair) for name, each in side.tallies.items()} for side in (losses.pairs.stored, fresh)
        )
        # Where no rows are arriving, those that are later than the stored ones are another source's or a backfill.
        last = np.where(losses.is_newest[pair] | (held.present > 0), fresh.last[pair], held.last)
        merger = Merger(
            losses.policy.settings, held, self.store.tallies.read, new, fresh.first[pair], last, losses.is_later[pair]
        )
        are_unknown = losses.is_foreign[pair] | (has_heavy_ties(held) & (held.present == 0))
        merged = merger.merged(is_left=are_unknown & ~losses.is_newest[pair])

        is_worn = held.location != before.location
        has_grown = only_grown(old, merged.tallies, len(pair)) & ~is_worn
        is_same = has_grown & only_grown({name: merged.tallies[name] for name in old}, old, len(pair))
        got_labels, unlabelled = merged.windows.unlabelled < held.unlabelled, fresh.windows.first_unlabelled
        windows = replace(
            merged.windows,
            since=np.where(has_grown, before.since, now),
            first_unlabelled=np.where(got_labels, fresh.earliest(unlabelled)[pair], held.first_unlabelled),
            digest=before.digest * is_same,
        )
        self.store.remove_base_windows(before[has_grown])
        self.store.supersede(before[~has_grown], np.where(is_worn, WORN, CORRECTED).astype(object)[~has_grown], now)
        self.store.add_base_windows(windows, merged.tallies)
        return np.asarray(~is_same)
