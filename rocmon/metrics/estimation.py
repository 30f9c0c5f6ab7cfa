"""Metrics for rows that lack labels, from how often rows like them were positive in a baseline."""

from dataclasses import dataclass, replace

import numpy as np

from rocmon.arrays import Floats, Ints, ratio
from rocmon.labels import NEGATIVE, POSITIVE, UNLABELLED
from rocmon.metrics.binned import Binned, bin_edges
from rocmon.metrics.catalog import CELLS, METRICS
from rocmon.metrics.inputs import Confusion, MetricInputs
from rocmon.metrics.intervals import Interval, Z
from rocmon.metrics.ranking import placements
from rocmon.metrics.tally import Tally

RATES = ("sensitivity", "specificity", "ppv", "npv", "accuracy")
ESTIMATED = (*RATES, "auc")
FEWEST_OF_A_CLASS = 20

_PSI_BINS = 10
# A few weeks differ less among themselves than later weeks will differ from them.
_BETWEEN_VARIANCE_MARGIN = 2.0
_NUDGE = 1e-3
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Calibrator:
    """What a baseline says about a model's scores."""

    edges: Floats
    counts: Floats
    """Class by decision by bin, of all the baseline's rows."""
    logged: bool
    """Whether decisions were logged, and so need not follow from the scores."""
    between_variance: Floats
    """By estimated metric, how far the baseline's own windows strayed from their estimates, beyond chance.

    It is a multiple of value × (1 − value), since a metric has less room to stray near 0 and 1.
    """

    @classmethod
    def fit(cls, tally: Tally, starts: Ints, ends: Ints, logged: bool) -> "Calibrator":
        """The baseline's windows are these ranges of the tally's."""
        edges = bin_edges(tally.merged(np.zeros(len(tally), np.int64), 1))
        windows = Binned.of(tally, edges).added(starts, ends)
        first = cls(edges, windows.rows.sum(axis=2), logged, np.zeros(len(ESTIMATED)))
        if not first.can_estimate:
            return first
        known = windows.labelled()
        guess = first._guess(known.without_labels())
        squares = (guess.values - np.vstack([_rates(known.inputs.confusion), known.inputs.ranking.auc])) ** 2
        weights = np.nan_to_num(ratio(1.0, guess.label_variance + _mean(squares, np.isfinite(squares))[:, None]))
        excess = np.maximum(_mean(squares - guess.label_variance, weights), 0)
        return replace(first, between_variance=np.nan_to_num(ratio(excess, _mean(guess.room, weights))))

    @property
    def can_estimate(self) -> bool:
        return bool(self.counts[[NEGATIVE, POSITIVE]].sum(axis=(1, 2)).min() >= FEWEST_OF_A_CLASS)

    def estimate(self, windows: Binned, measured_auc: Floats | None = None) -> "Estimate":
        """What the windows will measure once all their labels are in.

        `measured_auc` is that of their labelled rows, and puts back the order that those had within bins.
        """
        guess = self._guess(windows)
        between = _BETWEEN_VARIANCE_MARGIN * self.between_variance[:, None] * guess.room
        between *= windows.shares[UNLABELLED] ** 2
        margins = Z * np.sqrt(guess.label_variance + guess.baseline_variance + between)
        values = dict(zip(ESTIMATED, guess.values, strict=True))
        if measured_auc is not None:
            known, whole = windows.inputs, guess.inputs
            pairs = ratio(known.positives * known.negatives, whole.positives * whole.negatives)
            values["auc"] = np.clip(values["auc"] + np.nan_to_num(pairs * (measured_auc - known.ranking.auc)), 0, 1)
        bands = {
            name: Interval(value, np.maximum(value - margin, 0), np.minimum(value + margin, 1))
            for (name, value), margin in zip(values.items(), margins, strict=True)
        }
        return Estimate(guess.matrix, bands)

    def psi(self, windows: Binned) -> Floats:
        """The population stability index of all scores, labelled or not, over about the baseline's tenths."""
        usual = self.counts.sum(axis=(0, 1))
        tenths = (usual.cumsum() - usual / 2) * _PSI_BINS // max(usual.sum(), 1)
        starts = np.flatnonzero(np.diff(tenths, prepend=-1))
        # Half a row in each bin keeps an empty one from making the index infinite.
        then, now = (np.add.reduceat(rows, starts, axis=-1) + 0.5 for rows in (usual, windows.rows.sum(axis=(0, 1))))
        then, now = then / then.sum(), now / now.sum(axis=-1, keepdims=True)
        known = (len(starts) > 1) & np.isfinite(windows.shares[UNLABELLED])
        return np.where(known, ((now - then) * np.log(now / then)).sum(axis=-1), np.nan)

    def _guess(self, windows: Binned) -> "_Guess":
        by_score = _Chances(self.counts.sum(axis=1, keepdims=True))
        by_decision = _Chances(self.counts.sum(axis=2, keepdims=True)) if self.logged else by_score
        inputs = windows.completed(by_score.chance).inputs
        matrix = (windows.completed(by_decision.chance).inputs if self.logged else inputs).confusion
        unlabelled = windows.rows[UNLABELLED]
        variances = np.concatenate(
            [
                by_decision.variances(unlabelled, _rate_effects(matrix)[..., None]),
                by_score.variances(unlabelled, _auc_effects(inputs).reshape(1, 1, *unlabelled.shape[1:])),
            ],
            axis=1,
        )
        # A row that is split between the classes ties with itself, which pulls a small window's AUC toward a half.
        ties = (unlabelled.sum(axis=0) * by_score.chance * (1 - by_score.chance)).sum(axis=1)
        pairs = inputs.positives * inputs.negatives
        auc = ratio(inputs.ranking.auc * pairs - ties / 2, np.where(pairs - ties > _ROUNDING, pairs - ties, 0))
        return _Guess(inputs, matrix, np.vstack([_rates(matrix), auc]), *variances)


@dataclass(frozen=True)
class Estimate:
    matrix: Confusion
    bands: dict[str, Interval]
    """By metric."""


@dataclass(frozen=True)
class _Guess:
    """Arrays are metric by window."""

    inputs: MetricInputs
    matrix: Confusion
    values: Floats
    label_variance: Floats
    """From how the missing labels may fall, were their chances known."""
    baseline_variance: Floats
    """From how well the baseline knows those chances."""

    @property
    def room(self) -> Floats:
        return np.maximum(self.values * (1 - self.values), 0)


class _Chances:
    """The share of positives in groups of a baseline's rows. Groups are decision by bin, with one axis of length 1."""

    def __init__(self, counts: Floats) -> None:
        rows = counts[NEGATIVE] + counts[POSITIVE]
        self._rows = np.maximum(rows, 1)
        self.chance = np.where(rows > 0, counts[POSITIVE] / self._rows, counts[POSITIVE].sum() / rows.sum())
        # To have seen only one class in a group does not make the other impossible.
        self._variance = np.maximum(self.chance * (1 - self.chance), 1 / rows.sum())

    def variances(self, unlabelled: Floats, effects: Floats) -> Floats:
        """The two variances of a guess. `effects` is how far a metric moves if one row turns positive."""
        variance = self._variance[:, None]
        of_labels = (unlabelled * variance * effects**2).sum(axis=(1, 3))
        by_group = (unlabelled * effects).sum(axis=1 if len(variance) == 1 else 3, keepdims=True)
        return np.array([of_labels, (by_group**2 * (variance / self._rows[:, None])).sum(axis=(1, 3))])


def _rates(matrix: Confusion) -> Floats:
    return np.array([METRICS[name].values(matrix)[name] for name in RATES])


def _rate_effects(matrix: Confusion) -> Floats:
    """Rate by decision by window: the slope of each formula as true negatives or false positives turn positive."""
    # Three matrices: as it is, with an unflagged row turned, and with a flagged one turned.
    steps = {"tn": (0, -1, 0), "fn": (0, 1, 0), "fp": (0, 0, -1), "tp": (0, 0, 1)}
    moved = {cell: getattr(matrix, cell) + _NUDGE * np.array(steps[cell])[:, None] for cell in CELLS}
    rates = _rates(Confusion(**{cell: np.maximum(counts, 0) for cell, counts in moved.items()}))
    return (rates[:, 1:] - rates[:, :1]) / _NUDGE


def _auc_effects(inputs: MetricInputs) -> Floats:
    """For each entry, the slope of the AUC as its negatives turn positive."""
    tally, positives, negatives = inputs.tally, inputs.positives, inputs.negatives
    beats, beaten = placements(tally)
    gained = beats - beaten - tally.spread(inputs.ranking.auc * (negatives - positives))
    return gained * tally.spread(ratio(1.0, positives * negatives))


def _mean(values: Floats, weights: Floats) -> Floats:
    """Of each row's defined values, or 0."""
    weights = weights * np.isfinite(values)
    return np.nan_to_num(ratio((np.nan_to_num(values) * weights).sum(axis=1), weights.sum(axis=1)))
