"""What each number should be, by scikit-learn and by definition."""

import warnings

import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve


def counts_and_auc(labels, scores, threshold):
    """The quick part of `expected`."""
    labels, scores = np.asarray(labels, int), np.asarray(scores, float)
    flagged = scores >= threshold
    cells = {"tp": (1, True), "fp": (0, True), "fn": (1, False), "tn": (0, False)}
    found = {cell: int(((labels == label) & (flagged == flag)).sum()) for cell, (label, flag) in cells.items()}
    has_both = len(set(labels)) == 2
    return found | {"auc": metrics.auc(*metrics.roc_curve(labels, scores)[:2]) if has_both else None}


def expected(labels, scores, threshold, probabilities=True):
    """Every value that scikit-learn also computes. None where it is undefined."""
    labels, scores = np.asarray(labels, int), np.asarray(scores, float)
    if not len(labels):
        undefined = ("sensitivity", "specificity", "ppv", "npv", "accuracy", "auc", "f1", "mcc", "brier")
        return dict.fromkeys(("tp", "fp", "fn", "tn"), 0) | dict.fromkeys(undefined)
    flags, has_both = (scores >= threshold).astype(int), len(set(labels)) == 2
    with warnings.catch_warnings(action="ignore"):
        tn, fp, fn, tp = metrics.confusion_matrix(labels, flags, labels=[0, 1]).ravel()
        (npv, ppv), (specificity, sensitivity), (_, f1), _ = metrics.precision_recall_fscore_support(
            labels, flags, labels=[0, 1], zero_division=np.nan
        )
        found = {"tp": tp, "fp": fp, "fn": fn, "tn": tn, "ppv": ppv, "npv": npv, "f1": f1}
        found |= {"sensitivity": sensitivity, "specificity": specificity, "prevalence": labels.mean()}
        found |= {"fnr": 1 - sensitivity, "fpr": 1 - specificity, "fdr": 1 - ppv, "false_omission_rate": 1 - npv}
        found["accuracy"] = metrics.accuracy_score(labels, flags)
        found["average_precision"] = metrics.average_precision_score(labels, scores) if labels.any() else None
        found["mcc"] = metrics.matthews_corrcoef(labels, flags) if has_both and len(set(flags)) == 2 else None
        found["auc"] = metrics.roc_auc_score(labels, scores) if has_both else None
        found["balanced_accuracy"] = metrics.balanced_accuracy_score(labels, flags) if has_both else None
        ratios = metrics.class_likelihood_ratios(labels, flags) if has_both else (None, None)
        found |= dict(zip(("lr_positive", "lr_negative"), ratios, strict=True))
        found |= {"brier": None, "calibration_error": None}
        if probabilities:
            observed, predicted = calibration_curve(labels, scores, n_bins=10, pos_label=1)
            sizes = np.bincount(np.searchsorted(np.linspace(0, 1, 11)[1:-1], scores))
            found["calibration_error"] = np.average(abs(observed - predicted), weights=sizes[sizes > 0])
            found["brier"] = metrics.brier_score_loss(labels, scores, pos_label=1, labels=[0, 1])
    return {name: None if value is None or np.isnan(value) else float(value) for name, value in found.items()}


def delong_variance(labels, scores):
    """From every pair of a positive and a negative."""
    labels, scores = np.asarray(labels), np.asarray(scores, float)
    positives, negatives = scores[labels == 1, None], scores[labels == 0]
    wins = (positives > negatives) + (positives == negatives) / 2
    return wins.mean(axis=1).var(ddof=1) / len(positives) + wins.mean(axis=0).var(ddof=1) / len(negatives)


def assert_agrees(row, wanted):
    near = {name: None if value is None else pytest.approx(value, abs=1e-12) for name, value in wanted.items()}
    assert {name: row[name] for name in wanted} == near
