"""Telling rows that are gone from rows that only went to another model, by their scores."""

from dataclasses import dataclass

import numpy as np

from rocmon.arrays import Array, Floats, Ints, Mask, ratio
from rocmon.keys import WHOLE
from rocmon.pipeline.read.contents import ROWS, SCORES
from rocmon.pipeline.reconcile.pairs import Pairs, PairSide, ScoreCounts
from rocmon.sources.parsing.columns import NONE

_ARRIVALS = 0.05
"""The share of new rows that may come along with a move."""


@dataclass(frozen=True)
class Moves:
    """By pair, in rows."""

    gone: Floats
    """Stored ones that the source lacks, wherever they went."""
    to_named: Floats
    """Those of them that another model has. A row that lost the name of its model is not among them."""
    to_any: Floats
    gained: Floats
    """The source's that the store lacks."""
    taken: Floats
    """Those of them that another model had."""


def find_moves(pairs: Pairs) -> Moves:
    """A row that one model gained explains one loss at most."""
    (loser, lost_at, lost), (gainer, gained_at, gained) = (
        _surplus(pairs.stored, pairs.fresh, pairs.stored_scores),
        _surplus(pairs.fresh, pairs.stored, pairs.fresh_scores),
    )
    keys = pairs.period[np.append(loser, gainer)].astype(complex)
    keys.imag = np.append(lost_at, gained_at)
    keys, places = np.unique(keys, return_inverse=True)
    losses, gains = np.split(places, [len(loser)])
    all_lost, all_gained = np.bincount(losses, lost, len(keys)), np.bincount(gains, gained, len(keys))
    is_real = _is_no_coincidence(pairs, keys.real.astype(np.int64), all_lost, all_gained)
    counted = gained * (is_real[pairs.period] | (pairs.model == NONE))[gainer]

    def by_pair(pair: Ints, rows: Array) -> Floats:
        return np.bincount(pair, rows, len(pairs)).astype(float)

    def moved(gained: Array) -> Floats:
        return by_pair(loser, lost * (np.bincount(gains, gained, len(keys))[losses] / all_lost[losses]).clip(max=1))

    taken = by_pair(gainer, counted * ratio(all_lost, all_gained)[gains].clip(max=1))
    to_named = moved(counted * (pairs.model != NONE)[gainer])
    return Moves(by_pair(loser, lost), to_named, moved(counted), by_pair(gainer, gained), taken)


def _surplus(side: PairSide, other: PairSide, counts: ScoreCounts) -> tuple[Ints, Floats, Floats]:
    """The pairs and scores at which one side has more rows, and how many. Rejected rows are at infinity."""
    rejected = (side.contents[ROWS] - side.contents[SCORES]) - (other.contents[ROWS] - other.contents[SCORES])
    rows = np.append(counts.surplus, rejected)
    pair, scores = np.append(counts.group, np.arange(side.size)), np.append(counts.scores, [np.inf] * side.size)
    return pair[rows > 0], scores[rows > 0], rows[rows > 0]


def _is_no_coincidence(pairs: Pairs, period: Ints, lost: Array, gained: Array) -> Mask:
    """For each period, whether equal scores show the same rows. Among heavy ties, any new rows would seem to be them.

    There, all must add up. If they do not, the worst that follows is a row that counts for two models.
    """

    def sums(values: Array, where: Ints = period) -> Floats:
        return np.bincount(where, values, pairs.period.max() + 1).astype(float)

    def flagged(side: PairSide) -> Floats:
        whole = side.tallies[WHOLE]
        return np.array([sums(row, pairs.period[whole.groups]) for row in np.nan_to_num(whole.tally.flagged)])

    are_distinct = (2 * sums(lost == 1) >= sums(lost)) & (2 * sums(gained == 1) >= sums(gained))
    arrived, redecided = sums(gained - lost), np.abs(flagged(pairs.fresh) - flagged(pairs.stored)).sum(axis=0)
    adds_up = (sums(lost > gained) == 0) & (redecided <= arrived) & (arrived <= _ARRIVALS * sums(lost))
    # Without scores, only the matrix can add up, which is too little to tie new rows to an earlier loss.
    was_held = sums(pairs.stored.windows.held, pairs.period[pairs.stored.pair]) > 0
    return np.asarray(are_distinct | (adds_up & ((sums(lost > 0) > 1) | ~was_held)))
