"""Build series from the rates that a case is about."""

from dataclasses import fields

import numpy as np

from rocmon.alerts.series import Series

DAY = 86_400


def days(
    count,
    *,
    rows=1000,
    prevalence=0.1,
    sensitivity=0.8,
    specificity=0.8,
    auc=0.85,
    auc_se=0.02,
    unlabelled=0,
    final=True,
    seed=None,
):
    """Days with exactly these rates or, given a seed, with binomial noise in the matrix."""

    def column(value):
        return np.full(count, value)

    def share(total, rate):
        if seed is None:
            return np.round(total * rate)
        return rng.binomial(total.astype(int), rate).astype(float)

    rng = np.random.default_rng(seed)
    positives = share(column(rows), prevalence)
    negatives = rows - positives
    tp, tn = share(positives, sensitivity), share(negatives, specificity)
    both_classes = positives * negatives > 0
    return Series(
        window_start=np.arange(count) * DAY,
        final=column(final),
        n_labelled=column(rows),
        n_unlabelled=column(unlabelled),
        positives=positives,
        negatives=negatives,
        tp=tp,
        fp=negatives - tn,
        fn=positives - tp,
        tn=tn,
        auc=np.where(both_classes, auc, np.nan),
        auc_se=np.where(both_classes, auc_se, np.nan),
    )


def history(*parts):
    """The parts, one after another."""
    columns = {field.name: np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Series)}
    return Series(**columns | {"window_start": np.arange(len(columns["final"])) * DAY})


def first(series, count):
    """The series as it stood after `count` windows."""
    return Series(**{field.name: getattr(series, field.name)[:count] for field in fields(Series)})
