"""Metrics for rows that lack labels, from how often rows like them were positive in a baseline.

Everything works on the windows of many models at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rocmon.arrays import Floats, Ints, ratio, run_edges, run_sums, running_rows
from rocmon.labels import UNLABELLED
from rocmon.metrics.binned import Binned
from rocmon.metrics.catalog import CELLS, METRICS
from rocmon.metrics.inputs import Confusion
from rocmon.metrics.intervals import Interval, Z
from rocmon.metrics.tally import CLASSES

RATES = tuple(name for name, metric in METRICS.items() if metric.has_interval and metric.needs == "matrix")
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
    between_variance: Floats
    """By estimated metric, how far the baseline's own windows strayed from their estimates, beyond chance.

    It is a multiple of value × (1 − value), since a metric has less room to stray near 0 and 1.
    """

    def as_variable_as(self, other: Calibrator) -> Calibrator:
        return replace(self, between_variance=np.maximum(self.between_variance, other.between_variance))


@dataclass(frozen=True)
class Estimate:
    matrix: Confusion
    bands: dict[str, Interval]
    """By metric."""


def fit_calibrators(windows: Binned, edges: Sequence[Floats], models: Ints, logged: bool) -> list[Calibrator]:
    """One for each model, from its baseline's windows. `models` numbers the windows' models, in order."""
    offsets = run_edges(models)
    counts = run_sums(windows.rows, offsets)
    calibrators = [
        Calibrator(own, counts[:, :, : len(own) + 1, place], np.zeros(len(ESTIMATED)))
        for place, own in enumerate(edges)
    ]
    known = windows.labelled()
    guess = Estimator(calibrators, models, logged).guess(known.without_labels())
    squares = (guess.values - np.vstack([_rates(known.matrix()), _Areas.of(*known.counts[:UNLABELLED]).auc])) ** 2

    def mean(values: Floats, weights: Floats) -> Floats:
        """Metric by model, of the defined values, or 0."""
        weights = weights * np.isfinite(values)
        return np.nan_to_num(ratio(run_sums(np.nan_to_num(values) * weights, offsets), run_sums(weights, offsets)))

    weights = np.nan_to_num(ratio(1.0, guess.label_variance + mean(squares, np.ones(squares.shape))[:, models]))
    excess = np.maximum(mean(squares - guess.label_variance, weights), 0)
    between = np.nan_to_num(ratio(excess, mean(guess.room, weights)))
    return [replace(each, between_variance=own) for each, own in zip(calibrators, between.T, strict=True)]


class Estimator:
    """For windows of which the i-th belongs to calibrators[models[i]].

    `logged` says that decisions were logged, and so need not follow from the scores.
    """

    def __init__(self, calibrators: Sequence[Calibrator], models: Ints, logged: bool) -> None:
        counts = np.zeros((CLASSES, 2, max(len(each.edges) for each in calibrators) + 1, len(calibrators)))
        for place, each in enumerate(calibrators):
            counts[:, :, : len(each.edges) + 1, place] = each.counts
        self._baselines, self._models = Binned(counts, np.ones(len(calibrators), bool)), models
        self._between = np.array([each.between_variance for each in calibrators]).T[:, models]
        self._by_score = _Chances(self._baselines, models)
        self._by_decision = _Chances(self._baselines.by_decision(), models) if logged else None

    def estimate(self, windows: Binned, measured_auc: Floats | None = None) -> Estimate:
        """What the windows will measure once all their labels are in. NaN where a baseline has too few labels.

        `measured_auc` is that of their labelled rows, and puts back the order that those had within bins.
        """
        guess, totals = self.guess(windows), windows.totals.sum(axis=1)
        between = _BETWEEN_VARIANCE_MARGIN * self._between * guess.room
        between *= ratio(totals[UNLABELLED], totals.sum(axis=0)) ** 2
        margins = Z * np.sqrt(guess.label_variance + guess.baseline_variance + between)
        values = dict(zip(ESTIMATED, guess.values, strict=True))
        if measured_auc is not None:
            known = _Areas.of(*windows.counts[:UNLABELLED])
            within_bins = np.nan_to_num(ratio(known.pairs, guess.pairs) * (measured_auc - known.auc))
            values["auc"] = np.clip(values["auc"] + within_bins, 0, 1)
        bands = {
            name: Interval(value, np.maximum(value - margin, 0), np.minimum(value + margin, 1))
            for (name, value), margin in zip(values.items(), margins, strict=True)
        }
        return Estimate(guess.matrix, bands)

    def psi(self, windows: Binned) -> Floats:
        """The population stability index of all scores, labelled or not, over about the baseline's tenths."""
        usual, size = self._baselines.counts.sum(axis=0), len(self._models)
        tenths = np.minimum((usual.cumsum(axis=0) - usual / 2) * _PSI_BINS // usual.sum(axis=0).clip(1), _PSI_BINS - 1)
        cells = (tenths.astype(np.int64).take(self._models, axis=1) * size + np.arange(size)).ravel()
        then, now = (
            np.bincount(cells, rows.ravel(), _PSI_BINS * size).reshape(_PSI_BINS, size)
            for rows in (usual.take(self._models, axis=1), windows.counts.sum(axis=0))
        )
        used = then > 0
        known = (used.sum(axis=0) > 1) & now.any(axis=0)
        # Half a row in each bin keeps an empty one from making the index infinite.
        before, after = (ratio(rows + 0.5, ((rows + 0.5) * used).sum(axis=0)) for rows in (then, now))
        return np.asarray(np.where(known, (used * (after - before) * np.log(after / before)).sum(axis=0), np.nan))

    def guess(self, windows: Binned) -> _Guess:
        scores = self._by_score
        chances, split = (self._by_decision, windows.by_decision()) if self._by_decision else (scores, windows)
        matrix = split.matrix(np.einsum("dbw,bw->dw", split.rows[UNLABELLED], chances.chance) * scores.usable)
        negatives, positives, unlabelled = windows.counts
        expected = unlabelled * scores.chance
        areas = _Areas.of(negatives + (unlabelled - expected), positives + expected)
        # A row that is split between the classes ties with itself, which pulls a small window's AUC toward a half.
        ties = np.einsum("bw,bw->w", expected, 1 - scores.chance)
        auc = ratio(areas.auc * areas.pairs - ties / 2, np.where(areas.pairs - ties > _ROUNDING, areas.pairs - ties, 0))
        of_rates = chances.rate_variances(split.rows[UNLABELLED], _rate_effects(matrix))
        of_auc = scores.auc_variances(unlabelled, areas.effects)
        variances = map(np.vstack, zip(of_rates, of_auc, strict=True))
        return _Guess(matrix, areas.pairs, np.vstack([_rates(matrix), auc * scores.usable]), *variances)


@dataclass(frozen=True)
class _Guess:
    matrix: Confusion
    pairs: Floats
    """By window, of a positive and a negative."""
    values: Floats
    """Metric by window, as are the variances."""
    label_variance: Floats
    """From how the missing labels may fall, were their chances known."""
    baseline_variance: Floats
    """From how well the baseline knows those chances."""

    @property
    def room(self) -> Floats:
        return np.maximum(self.values * (1 - self.values), 0)


@dataclass(frozen=True)
class _Areas:
    """The AUC of counts that are bin by window."""

    negatives: Floats
    positives: Floats
    beats: Floats
    """The negatives below each bin, and half of its own."""
    pairs: Floats
    auc: Floats

    @classmethod
    def of(cls, negatives: Floats, positives: Floats) -> _Areas:
        beats, pairs = running_rows(negatives) - negatives / 2, negatives.sum(axis=0) * positives.sum(axis=0)
        return cls(negatives, positives, beats, pairs, ratio(np.einsum("bw,bw->w", positives, beats), pairs))

    @property
    def effects(self) -> Floats:
        """For each bin, the slope of the AUC as its negatives turn positive."""
        negatives, positives = self.negatives.sum(axis=0), self.positives.sum(axis=0)
        gained = self.beats + running_rows(self.positives) - self.positives / 2
        return np.asarray((gained - (positives + self.auc * (negatives - positives))) * ratio(1.0, self.pairs))


class _Chances:
    """The share of positives in each bin of each window's baseline, and the two variances of guessing by it."""

    def __init__(self, baselines: Binned, models: Ints) -> None:
        negatives, positives, _ = baselines.counts
        rows = negatives + positives
        total = rows.sum(axis=0).clip(1)
        chance = np.where(rows > 0, positives / rows.clip(1), positives.sum(axis=0) / total)
        # To have seen only one class in a bin does not make the other impossible.
        variance = np.maximum(chance * (1 - chance), 1 / total)
        self.chance, self._of_row, self._of_bin = (
            each.take(models, axis=1) for each in (chance, variance, variance / rows.clip(1))
        )
        has_enough = np.minimum(negatives.sum(axis=0), positives.sum(axis=0)) >= FEWEST_OF_A_CLASS
        self.usable = np.where(has_enough, 1.0, np.nan)[models]
        """A factor that leaves undefined what a baseline has too few labels for."""

    def rate_variances(self, unlabelled: Floats, effects: Floats) -> tuple[Floats, Floats]:
        """`effects` is how far a rate moves if one row turns positive: rate by decision by window."""
        of_labels = np.einsum("mdw,dw->mw", effects**2, np.einsum("dbw,bw->dw", unlabelled, self._of_row))
        covariance = np.einsum("dbw,ebw->dew", unlabelled, unlabelled * self._of_bin)
        return of_labels, np.einsum("mdw,dew,mew->mw", effects, covariance, effects).clip(0)

    def auc_variances(self, unlabelled: Floats, effects: Floats) -> tuple[Floats, Floats]:
        squares = unlabelled * effects**2
        return np.einsum("bw,bw->w", squares, self._of_row), np.einsum("bw,bw,bw->w", squares, unlabelled, self._of_bin)


def _rates(matrix: Confusion) -> Floats:
    return np.array([METRICS[name].value(matrix) for name in RATES])


def _rate_effects(matrix: Confusion) -> Floats:
    """Rate by decision by window: the slope of each formula as true negatives or false positives turn positive."""
    # Three matrices: as it is, with an unflagged row turned, and with a flagged one turned.
    steps = {"tn": (0, -1, 0), "fn": (0, 1, 0), "fp": (0, 0, -1), "tp": (0, 0, 1)}
    moved = {cell: getattr(matrix, cell) + _NUDGE * np.array(steps[cell])[:, None] for cell in CELLS}
    rates = _rates(Confusion(**{cell: np.maximum(counts, 0) for cell, counts in moved.items()}))
    return (rates[:, 1:] - rates[:, :1]) / _NUDGE
