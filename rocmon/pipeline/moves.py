"""Telling rows that are gone from rows that only went to another model, by their scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rocmon.arrays import Floats
from rocmon.labels import UNLABELLED
from rocmon.metrics.tally import Tally


@dataclass(frozen=True)
class Difference:
    """How many rows, and labelled rows, a model gained or lost at each score. Rejected rows are at infinity."""

    scores: Floats
    rows: Floats
    labels: Floats

    @classmethod
    def between(cls, before: Sequence[Tally], after: Sequence[Tally]) -> "Difference":
        signed = [(-1.0, tally) for tally in before] + [(1.0, tally) for tally in after]
        scores = np.concatenate([np.append(tally.scores, np.inf) for _, tally in signed])
        rows = [sign * np.append(tally.counts.sum(axis=0), tally.rejected.sum()) for sign, tally in signed]
        labels = [sign * np.append(tally.counts[:UNLABELLED].sum(axis=0), 0) for sign, tally in signed]
        distinct, places = np.unique(scores, return_inverse=True)
        return cls(distinct, *(np.bincount(places, np.concatenate(counts)).astype(float) for counts in (rows, labels)))


@dataclass(frozen=True)
class Loss:
    gone: int = 0
    """Rows that no other model has."""
    moved: int = 0
    moved_labels: int = 0


def losses(differences: Mapping[str, Difference]) -> dict[str, Loss]:
    """What each model lost in one base window. A row that another gained explains one loss at most."""
    scores = np.unique(np.concatenate([each.scores for each in differences.values()]))
    places = {model: scores.searchsorted(each.scores) for model, each in differences.items()}
    rows, labels = np.zeros(len(scores)), np.zeros(len(scores))
    for model, each in differences.items():
        rows[places[model]] += each.rows.clip(0)
        labels[places[model]] += each.labels.clip(0)
    found = {}
    for model, each in differences.items():
        lost, at = (-each.rows).clip(0), places[model]
        moved = np.minimum(lost, rows[at])
        moved_labels = np.minimum(moved, np.minimum((-each.labels).clip(0), labels[at]))
        rows[at] -= moved
        labels[at] -= moved_labels
        found[model] = Loss(int((lost - moved).sum()), int(moved.sum()), int(moved_labels.sum()))
    return found


def came_from(newcomer: Difference, loser: Difference) -> bool:
    """Whether every row that one model gained is one that another lost."""
    return losses({"loser": loser, "newcomer": newcomer})["loser"].moved == int(newcomer.rows.clip(0).sum())
