"""Every metric, declared once. Columns, charts, exports and the docs' table follow from this list."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from rocmon.arrays import Array, Floats, ratio
from rocmon.metrics.inputs import Confusion, MetricInputs
from rocmon.metrics.intervals import Interval, auc_interval, wilson
from rocmon.metrics.tally import REASONS

Needs = Literal["matrix", "labels", "decisions", "scores", "probabilities"]
Better = Literal["higher", "lower"] | None


@dataclass(frozen=True)
class Rate:
    hits: Floats
    trials: Floats


Formula = Callable[[Any], Rate | Interval | Floats]
_ALL_WRONG_AND_ALL_RIGHT = Confusion(*np.array([[0.0, 1.0], [1.0, 0.0], [1.0, 0.0], [0.0, 1.0]]))


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    meaning: str
    formula: Formula
    """Takes a Confusion if the metric needs only the matrix, and MetricInputs otherwise."""
    needs: Needs
    better: Better
    undefined: str
    """When it has no value, as the end of a sentence."""
    also: str
    """Its other names."""
    has_interval: bool
    is_percent: bool

    @property
    def columns(self) -> tuple[str, ...]:
        return interval_columns(self.name) if self.has_interval else (self.name,)

    def value(self, basis: Confusion | MetricInputs) -> Floats:
        result = self.formula(basis)
        if isinstance(result, Rate):
            return ratio(result.hits, result.trials)
        return result.value if isinstance(result, Interval) else result

    def values(self, basis: Confusion | MetricInputs) -> dict[str, Floats]:
        """The metric's columns."""
        if not self.has_interval:
            return {self.name: self.value(basis)}
        result = self.formula(basis)
        interval = wilson(result.hits, result.trials) if isinstance(result, Rate) else result
        return dict(zip(self.columns, vars(interval).values(), strict=True))

    @cached_property
    def extremes(self) -> list[float]:
        """Its worst value and its best. NaN where there is no limit."""
        return list(self.value(_ALL_WRONG_AND_ALL_RIGHT).tolist()) if self.needs == "matrix" else [0.0, 1.0]

    @property
    def is_watchable(self) -> bool:
        """Whether alerts can watch it, and groups be compared by it. That takes a range and a sampling error."""
        has_error = self.has_interval or self.needs == "matrix"
        return self.better == "higher" and has_error and bool(np.isfinite(self.extremes).all())

    def to_share[Values: (Floats, float)](self, value: Values) -> Values:
        """How far a value is from the worst to the best."""
        worst, best = self.extremes
        return (value - worst) / (best - worst)

    def from_share[Values: (Floats, float)](self, share: Values) -> Values:
        worst, best = self.extremes
        return worst + share * (best - worst)


METRICS: dict[str, Metric] = {}


def interval_columns(name: str) -> tuple[str, str, str]:
    return name, f"{name}_low", f"{name}_high"


def _metric(
    title: str,
    meaning: str,
    needs: Needs,
    better: Better,
    undefined: str,
    also: str = "",
    *,
    interval: bool = False,
    percent: bool = False,
) -> Callable[[Formula], Formula]:
    """A formula that returns a Rate is shown in percent, and with `interval` also stores Wilson's interval."""

    def declare(formula: Formula) -> Formula:
        name, kind = formula.__name__, formula.__annotations__["return"]
        looks = interval or kind is Interval, percent or kind is Rate
        METRICS[name] = Metric(name, title, meaning, formula, needs, better, undefined, also, *looks)
        return formula

    return declare


_NO_POSITIVES = "there are no positives"
_NO_NEGATIVES = "there are no negatives"
_ONE_CLASS = "a class has no rows"
_NONE_FLAGGED = "no labelled row was flagged"
_ALL_FLAGGED = "every labelled row was flagged"
_NO_LABELS = "no row is labelled"


# fmt: off
@_metric("Sensitivity", "The share of actual positives that were flagged.",
         "matrix", "higher", _NO_POSITIVES, "recall, true positive rate, hit rate", interval=True)
def sensitivity(m: Confusion) -> Rate:
    return Rate(m.tp, m.tp + m.fn)


@_metric("Specificity", "The share of actual negatives that were left alone.",
         "matrix", "higher", _NO_NEGATIVES, "true negative rate, selectivity", interval=True)
def specificity(m: Confusion) -> Rate:
    return Rate(m.tn, m.tn + m.fp)


@_metric("PPV", "The share of flagged rows that really were positive.",
         "matrix", "higher", _NONE_FLAGGED, "positive predictive value, precision", interval=True)
def ppv(m: Confusion) -> Rate:
    return Rate(m.tp, m.tp + m.fp)


@_metric("NPV", "The share of unflagged rows that really were negative.",
         "matrix", "higher", _ALL_FLAGGED, "negative predictive value", interval=True)
def npv(m: Confusion) -> Rate:
    return Rate(m.tn, m.tn + m.fn)


@_metric("Accuracy", "The share of decisions that were right.",
         "matrix", "higher", _NO_LABELS, interval=True)
def accuracy(m: Confusion) -> Rate:
    return Rate(m.tp + m.tn, m.tp + m.fp + m.fn + m.tn)


@_metric("AUC", "The chance that a positive scores above a negative; ties count half.",
         "scores", "higher", _ONE_CLASS, "area under the ROC curve, AUROC, c-statistic")
def auc(e: MetricInputs) -> Interval:
    return auc_interval(e.ranking.auc, np.sqrt(e.ranking.auc_variance), np.minimum(e.positives, e.negatives))


@_metric("AUC standard error", "How much the AUC would vary between samples of this size, by DeLong's method.",
         "scores", None, "a class has fewer than two rows")
def auc_se(e: MetricInputs) -> Floats:
    return np.sqrt(e.ranking.auc_variance)


@_metric("AUC error bound", "The most that binning by score_digits can have moved the AUC.",
         "scores", None, _ONE_CLASS)
def auc_error(e: MetricInputs) -> Floats:
    return e.ranking.auc_error


@_metric("False positive rate", "The share of actual negatives that were flagged.",
         "matrix", "lower", _NO_NEGATIVES, "fall-out, 1 − specificity")
def fpr(m: Confusion) -> Rate:
    return Rate(m.fp, m.fp + m.tn)


@_metric("False negative rate", "The share of actual positives that were missed.",
         "matrix", "lower", _NO_POSITIVES, "miss rate, 1 − sensitivity")
def fnr(m: Confusion) -> Rate:
    return Rate(m.fn, m.fn + m.tp)


@_metric("False discovery rate", "The share of flagged rows that were false alarms.",
         "matrix", "lower", _NONE_FLAGGED, "1 − PPV")
def fdr(m: Confusion) -> Rate:
    return Rate(m.fp, m.fp + m.tp)


@_metric("False omission rate", "The share of unflagged rows that were missed positives.",
         "matrix", "lower", _ALL_FLAGGED, "1 − NPV")
def false_omission_rate(m: Confusion) -> Rate:
    return Rate(m.fn, m.fn + m.tn)


@_metric("F1", "The harmonic mean of sensitivity and PPV.",
         "matrix", "higher", "there are only true negatives", "F-score, Dice coefficient")
def f1(m: Confusion) -> Floats:
    return ratio(2 * m.tp, 2 * m.tp + m.fp + m.fn)


@_metric("MCC", "The correlation between decisions and labels, from −1 to 1.",
         "matrix", "higher", "a row or column of the matrix is empty", "Matthews correlation, phi")
def mcc(m: Confusion) -> Floats:
    margins = (m.tp + m.fp) * (m.tp + m.fn) * (m.tn + m.fp) * (m.tn + m.fn)
    return ratio(m.tp * m.tn - m.fp * m.fn, np.sqrt(margins))


@_metric("Balanced accuracy", "The mean of sensitivity and specificity.",
         "matrix", "higher", _ONE_CLASS, percent=True)
def balanced_accuracy(m: Confusion) -> Floats:
    return (ratio(m.tp, m.tp + m.fn) + ratio(m.tn, m.tn + m.fp)) / 2


@_metric("LR+", "The factor by which a flag raises the odds of a positive.",
         "matrix", "higher", "there are no positives or no false positives", "positive likelihood ratio")
def lr_positive(m: Confusion) -> Floats:
    return ratio(m.tp * (m.fp + m.tn), m.fp * (m.tp + m.fn))


@_metric("LR−", "The factor by which no flag lowers the odds of a positive.",
         "matrix", "lower", "there are no positives or no true negatives", "negative likelihood ratio")
def lr_negative(m: Confusion) -> Floats:
    return ratio(m.fn * (m.fp + m.tn), m.tn * (m.tp + m.fn))


@_metric("Prevalence", "The share of labelled rows that are positive.",
         "labels", None, _NO_LABELS, "base rate")
def prevalence(e: MetricInputs) -> Rate:
    return Rate(e.positives, e.positives + e.negatives)


@_metric("Flag rate", "The share of rows that were flagged, labelled or not.",
         "decisions", None, "every row was rejected", "alert rate, selection rate")
def flag_rate(e: MetricInputs) -> Rate:
    return Rate(e.tally.flagged.sum(axis=0), e.tally.totals.sum(axis=0))


@_metric("Average precision", "The mean PPV at the thresholds where each positive is first caught.",
         "scores", "higher", _NO_POSITIVES, "area under the precision-recall curve, AUPRC")
def average_precision(e: MetricInputs) -> Floats:
    return e.ranking.average_precision


@_metric("Brier score", "The mean squared distance between probability and outcome.",
         "probabilities", "lower", _NO_LABELS)
def brier(e: MetricInputs) -> Floats:
    return e.calibration.brier


@_metric("Calibration error", "The mean gap between predicted and observed rates, over ten equal bins.",
         "probabilities", "lower", _NO_LABELS, "expected calibration error, ECE")
def calibration_error(e: MetricInputs) -> Floats:
    return e.calibration.error
# fmt: on


WATCHABLE = tuple(name for name, metric in METRICS.items() if metric.is_watchable)
COUNTS = ("n", "n_labelled", "n_unlabelled", "n_rejected")
CELLS = ("tp", "fp", "fn", "tn")
METRIC_COLUMNS = tuple(column for metric in METRICS.values() for column in metric.columns)
REJECTIONS = {f"rejected_{reason}": words for reason, words in REASONS.items()}
# Counts that pages and warnings use, and the public views leave out.
INNER_COUNTS = ("positives", "negatives", "n_flagged", "n_assumed", "n_assumed_flagged", *REJECTIONS)


def measure(inputs: MetricInputs, metrics: Iterable[Metric] = METRICS.values()) -> dict[str, Array]:
    """Every count and metric by name, with one element for each window. NaN stands for undefined."""
    tally, matrix = inputs.tally, inputs.confusion
    labelled, rejected = inputs.positives + inputs.negatives, tally.rejected.sum(axis=0)
    counts = (labelled + inputs.unlabelled + rejected, labelled, inputs.unlabelled, rejected)
    inner = (inputs.positives, inputs.negatives, tally.flagged.sum(axis=0), *tally.assumed, *tally.rejected)
    columns = dict(zip(COUNTS + INNER_COUNTS, counts + inner, strict=True))
    columns |= {cell: getattr(matrix, cell) for cell in CELLS}

    ready = inputs.mature
    defined: dict[Needs, Any] = {
        "matrix": ready,
        "labels": ready,
        "decisions": True,
        "scores": ready & inputs.scored,
        "probabilities": ready & inputs.scored & inputs.probabilities,
    }
    for metric in metrics:
        if np.any(defined[metric.needs]):
            values = metric.values(matrix if metric.needs == "matrix" else inputs)
            columns |= {name: np.where(defined[metric.needs], value, np.nan) for name, value in values.items()}
        else:
            columns |= {name: np.full(len(tally), np.nan) for name in metric.columns}
    return columns
