"""What the source has lost of each pair, as far as the pair itself shows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rocmon.arrays import Floats, Mask, ratio
from rocmon.labels import UNLABELLED
from rocmon.metrics.tally import CLASSES
from rocmon.pipeline.read.contents import LABELS, ROWS, SCORES
from rocmon.pipeline.reconcile.holding import SMALL_LOSS
from rocmon.pipeline.reconcile.moves import Moves, find_moves
from rocmon.pipeline.reconcile.pairs import Pairs, PairSide
from rocmon.policy import WindowPolicy
from rocmon.quality import Hold
from rocmon.store.tables.base_windows import BaseWindows

REMNANT = 0.1
"""The share that a purge may spare, as for open cases."""
MOST = 0.75
"""The share of a window's rows that shows the source to have the same ones."""
_COPIES_TO_TELL, _SCORES_TO_TELL = 10, 12


@dataclass(frozen=True)
class Losses:
    """Each property is by pair, or kind by pair."""

    pairs: Pairs
    policy: WindowPolicy
    is_newest: Mask
    """Whether the store has no later window of the model, so that rows may still be arriving in this one."""

    @cached_property
    def moves(self) -> Moves:
        return find_moves(self.pairs)

    @cached_property
    def amounts(self) -> Floats:
        """Rows that were deleted, and labels, scores and values that were emptied."""
        pairs, counts, gone = self.pairs, self.pairs.stored_scores, self.moves.gone
        had, has = pairs.stored.contents, pairs.fresh.contents
        deleted = np.minimum((counts.own - counts.other).clip(0), counts.surplus)
        rows = np.array([*map(pairs.sums, deleted), gone]) * np.nan_to_num(1 - ratio(self.moves.to_named, gone))
        rows = np.where(self._is_apart, had[:LABELS], rows)
        labels = np.minimum(counts.surplus_labels, (counts.other[UNLABELLED] - counts.own[UNLABELLED]).clip(0))
        columns = np.minimum(had - has, (has[ROWS] - has) - (had[ROWS] - had))[SCORES:].clip(0)
        return np.vstack([rows, pairs.sums(labels), columns])

    @property
    def lack(self) -> Floats:
        return np.asarray(self.amounts[ROWS:].sum(axis=0))

    @cached_property
    def share(self) -> Floats:
        """The largest of any kind. A row with a corrected score is no loss."""
        had, has, moves = self.pairs.stored.contents, self.pairs.fresh.contents, self.moves
        net = had[ROWS] - moves.to_named - (has[ROWS] - moves.taken)
        rows = np.where(self._is_apart | self.is_foreign, self.amounts[ROWS], net)
        return np.asarray(np.nan_to_num(ratio(np.vstack([rows, self.amounts[LABELS:]]), had[ROWS:])).max(axis=0))

    @cached_property
    def altered_share(self) -> Floats:
        """Of the stored rows, those that are not there as they were. All, if the source's begin at another time."""
        altered = ratio(self.pairs.sums(self.pairs.stored_scores.altered), self.pairs.stored.rows)
        return np.where(self.pairs.stored.first == self.pairs.fresh.first, np.nan_to_num(altered), 1)

    @cached_property
    def intact(self) -> Mask:
        """Whether the source has more than a remnant, in the stored rows or in others. Late labels are neither."""
        had, has = self.pairs.stored.contents, self.pairs.fresh.contents
        # In a purged window, the labels that came since may be more than a remnant.
        by_label = np.isin(np.arange(len(had)), [*range(CLASSES), LABELS])[:, None]
        has_own = had - self.amounts > np.where(by_label & self._was_purged, 0.5, REMNANT) * had
        has_others = self.moves.gained > REMNANT * had[ROWS]
        return np.asarray((has + self.moves.to_named > REMNANT * had) & (has_own | has_others))

    @cached_property
    def oldest(self) -> Mask:
        """Whether the earliest is lost, or nearly all. That is what retention does, since it goes by age."""
        stored, lost = self.pairs.stored, self.amounts > 0
        found = lost & (self._begin_later() | self._stripped())
        # Where a class has lost rows at random, the earliest of another went with them by chance.
        found[:CLASSES] &= (found | ~lost)[:CLASSES].all(axis=0)
        found[:LABELS] &= (self._are_deleted | (self.pairs.fresh.last > stored.last)) & ~self.are_copies
        # Unlabelled rows are a class once the wait for labels is over. Those that went earlier got none meanwhile.
        is_over = self.policy.now >= stored.windows.ends(self.policy.settings.calendar) + self.policy.label_wait
        went_earlier = stored.total((stored.windows.n - stored.windows.present) * (stored.windows.loss_seen_at > 0))
        found[UNLABELLED] &= stored.any(is_over) & (self.amounts[ROWS] > went_earlier)
        return found

    @cached_property
    def are_made_up(self) -> Mask:
        """Whether the source has got back most of what a held window lacked."""
        stored, has_rows = self.pairs.stored, self.pairs.fresh.rows > 0
        present = stored.total(stored.windows.present)
        are_back = (self.amounts[ROWS] <= (1 - MOST) * (stored.rows - present)) | self.are_copies
        are_back &= (self.amounts <= (1 - MOST) * stored.contents * (present == 0))[LABELS:].all(axis=0)
        # A source that was empty or wrong for a while has not undone the purge that came before.
        first_lack = stored.total(stored.windows.first_lack)
        are_back &= (first_lack == 0) | (self.lack < first_lack) | self.are_copies
        # One that was already waiting to lose some need not get those back.
        return np.asarray((are_back | (has_rows & ~self._was_purged)) & ~self.is_foreign)

    @cached_property
    def are_copies(self) -> Mask:
        """Whether many rows are gone and yet no score, where enough rows have theirs alone for a purge to take one."""
        left, gone = self.pairs.stored_scores.other.sum(axis=0), self.moves.gone
        vanished, alone = self.pairs.sums(left == 0), self.pairs.sums(left == 1)
        would_show = alone * np.nan_to_num(ratio(gone, self.pairs.fresh.rows)).clip(max=1) >= _SCORES_TO_TELL
        return np.asarray((gone >= _COPIES_TO_TELL) & (vanished == 0) & (_has_few_ties(self.pairs.fresh) | would_show))

    @property
    def is_later(self) -> Mask:
        """Whether the source's rows all arrived after the stored ones."""
        return self._is_apart & self.is_newest

    @cached_property
    def is_foreign(self) -> Mask:
        """Whether the source has other rows in place of the stored ones."""
        had, has, moves = self.pairs.stored.rows, self.pairs.fresh.rows, self.moves
        is_unlike = 2 * (had - moves.gone) < np.minimum(had - moves.to_any, has - moves.taken)
        is_unlike &= (self.pairs.stored.first != self.pairs.fresh.first) | (had != has)
        # Among heavy ties any rows look alike, so a purged window's own are only those with next to no strangers.
        counts, fresh = self.pairs.stored_scores, self.pairs.fresh.contents[SCORES]
        strangers = fresh - self.pairs.sums(counts.own.sum(axis=0) - counts.altered) - self.amounts[LABELS]
        is_tied = self._was_purged & ~_has_few_ties(self.pairs.stored) & ~self.is_newest
        return np.asarray((is_unlike | self._is_apart | (is_tied & (strangers > SMALL_LOSS * has))) & ~self.is_later)

    @cached_property
    def _was_purged(self) -> Mask:
        """And was not waiting to follow a loss before that."""
        windows = self.pairs.stored.windows
        return self.pairs.stored.any((windows.hold >= Hold.PURGED) & (windows.loss_seen_at == 0))

    @cached_property
    def _is_apart(self) -> Mask:
        """Whether the source's rows begin after the stored ones end, and are not those with corrected times."""
        stored, fresh = self.pairs.stored, self.pairs.fresh
        is_retimed = (self.moves.gone == 0) & (_has_few_ties(stored) | (self.moves.gained == 0))
        return np.asarray((fresh.first > stored.last) & (stored.rows > 0) & ~is_retimed)

    def _begin_later(self) -> Mask:
        """The times of rows do not show which ones had a score or a value, so those always do."""
        stored, fresh, counts = self.pairs.stored, self.pairs.fresh, self.pairs.stored_scores
        later = np.ones(self.amounts.shape, bool)
        later[:SCORES] = _firsts(fresh) > _firsts(stored)
        # The earliest row of a class also goes when it gets a label, or when a backfill is undone.
        missing = np.array(list(map(self.pairs.sums, (counts.own - counts.other).clip(0))))
        later[:CLASSES] &= (2 * self.amounts[:CLASSES] > missing) | self._was_purged
        later[:LABELS] &= (stored.highest(stored.windows.former_first) != fresh.first) | self._was_purged
        later[UNLABELLED] &= (stored.contents[LABELS] > 0) | self.policy.assumes_negative
        return later

    def _stripped(self) -> Mask:
        found: Mask = self.amounts + self.moves.to_named >= (1 - REMNANT) * self.pairs.stored.contents
        found[:LABELS] &= self._are_deleted
        return found

    @cached_property
    def _are_deleted(self) -> Mask:
        """Rows with corrected scores count as gone too, but others have taken their place."""
        fewer = self.pairs.stored.rows - self.pairs.fresh.rows
        return np.asarray(2 * fewer > self.amounts[ROWS])


def _firsts(side: PairSide) -> Floats:
    """The earliest moment of each kind that has one."""
    windows = side.windows
    classes = windows.first_negative, windows.first_positive, windows.first_unlabelled
    return np.array([*map(side.earliest, classes), side.first, side.earliest(*classes[:UNLABELLED])])


def has_heavy_ties(windows: BaseWindows) -> Mask:
    """Whether so many rows share their scores that a score does not tell a row."""
    return 2 * windows.entries <= windows.n


def _has_few_ties(side: PairSide) -> Mask:
    return side.any(~has_heavy_ties(side.windows))
