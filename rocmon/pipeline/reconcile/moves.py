"""Telling rows that are gone from rows that only went to another model, by their scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rocmon.arrays import Floats
from rocmon.labels import UNLABELLED
from rocmon.metrics.tally import Tally

_ARRIVALS = 0.05
"""The share of new rows that may come along with a move."""


@dataclass(frozen=True)
class ScoreChanges:
    """How many rows, and labelled rows, a model gained or lost at each score. Rejected rows are at infinity."""

    scores: Floats
    rows: Floats
    labels: Floats
    flagged: Floats
    """By class, of logged decisions."""

    @classmethod
    def between(cls, before: Sequence[Tally], after: Sequence[Tally]) -> "ScoreChanges":
        signed = [(-1.0, tally) for tally in before] + [(1.0, tally) for tally in after]
        scores = np.concatenate([np.append(tally.scores, np.inf) for _, tally in signed])
        rows = [sign * np.append(tally.counts.sum(axis=0), tally.rejected.sum()) for sign, tally in signed]
        labels = [sign * np.append(tally.counts[:UNLABELLED].sum(axis=0), 0) for sign, tally in signed]
        distinct, places = np.unique(scores, return_inverse=True)
        sums = (np.bincount(places, np.concatenate(counts)).astype(float) for counts in (rows, labels))
        flagged = np.sum([sign * np.nan_to_num(tally.flagged[:, 0]) for sign, tally in signed], axis=0)
        return cls(distinct, next(sums), next(sums), flagged)


@dataclass(frozen=True)
class Loss:
    gone: int = 0
    """Rows that no other model has."""
    moved: int = 0
    moved_labels: int = 0


def losses(differences: Mapping[str, ScoreChanges], was_held: bool) -> dict[str, Loss]:
    """What each model lost in one base window. A row that another gained explains one loss at most."""
    scores = np.unique(np.concatenate([each.scores for each in differences.values()]))
    places = {model: scores.searchsorted(each.scores) for model, each in differences.items()}
    rows, labels, all_lost = np.zeros((3, len(scores)))
    for model, each in differences.items():
        rows[places[model]] += each.rows.clip(0)
        labels[places[model]] += each.labels.clip(0)
        all_lost[places[model]] += (-each.rows).clip(0)
    flagged = np.sum([each.flagged for each in differences.values()], axis=0)
    rows *= _is_no_coincidence(all_lost, rows, flagged, was_held)
    found = {}
    for model, each in differences.items():
        lost, at = (-each.rows).clip(0), places[model]
        moved = np.minimum(lost, rows[at])
        moved_labels = np.minimum(moved, np.minimum((-each.labels).clip(0), labels[at]))
        rows[at] -= moved
        labels[at] -= moved_labels
        found[model] = Loss(int((lost - moved).sum()), int(moved.sum()), int(moved_labels.sum()))
    return found


def came_from(newcomer: ScoreChanges, loser: ScoreChanges) -> bool:
    """Whether every row that one model gained is one that another lost."""
    _, gained, lost = np.intersect1d(newcomer.scores, loser.scores, assume_unique=True, return_indices=True)
    return bool(np.minimum(newcomer.rows[gained], -loser.rows[lost]).clip(0).sum() == newcomer.rows.sum())


def _is_no_coincidence(lost: Floats, gained: Floats, flagged: Floats, was_held: bool) -> bool:
    """Whether equal scores show the same rows. Among heavy ties, any new rows would seem to be the lost ones.

    There, all must add up. If they do not, the worst that follows is a row that counts for two models.
    """
    if all(2 * np.count_nonzero(side == 1) >= side.sum() for side in (lost, gained)):
        return True
    arrived = gained.sum() - lost.sum()
    adds_up = (gained >= lost).all() and np.abs(flagged).sum() <= arrived <= _ARRIVALS * lost.sum()
    # Without scores, only the matrix can add up, which is too little to tie new rows to an earlier loss.
    return bool(adds_up and (np.count_nonzero(lost) > 1 or not was_held))
