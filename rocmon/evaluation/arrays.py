"""Metrics for labels and scores in memory, with no configuration or store."""

# Without this, `inspect.signature` fails on the annotations that name pandas.
from __future__ import annotations

import warnings
from collections.abc import Iterable
from math import isfinite
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from rocmon.arrays import Array, Floats
from rocmon.errors import ConfigError
from rocmon.labels import POSITIVE, UNKNOWN, USUAL, Labels, canonical
from rocmon.metrics.inputs import MetricInputs
from rocmon.metrics.numbers import Numbers
from rocmon.metrics.sample import Sample, numbers_of
from rocmon.metrics.tally import REASONS, row_outcomes, tally_rows
from rocmon.metrics.thresholds import default_threshold
from rocmon.quality import ModelFacts, model_warnings
from rocmon.sources.parsing.columns import Coded, numbers

if TYPE_CHECKING:
    import pandas as pd


def sample_of_rows(
    classes: Array,
    scores: Floats | None,
    threshold: float | None,
    lower_is_positive: bool,
    decisions: Array | None = None,
) -> Sample:
    """One model's rows as a single window."""
    values, flags = (
        np.zeros(len(classes)) if scores is None else scores,
        None if decisions is None else decisions == POSITIVE,
    )
    tally = tally_rows(
        np.zeros(len(classes), np.uint8), 1, values, row_outcomes(classes, values, decisions), decisions=flags
    )
    probabilities = bool(tally.are_probabilities()[0])
    tally = tally.mirrored() if lower_is_positive else tally
    if decisions is None:
        threshold = default_threshold(probabilities) if threshold is None else threshold
        tally = tally.decided(np.array([threshold], np.float64))
    inputs = MetricInputs(tally, scores is not None, probabilities)
    return Sample(inputs, numbers_of(inputs, threshold)[0])


def model_facts(model: str, numbers: Numbers) -> ModelFacts:
    rejected, flagged = {reason: numbers.defined(f"rejected_{reason}") for reason in REASONS}, numbers["n_flagged"] or 0
    unflagged = numbers.defined("n") - numbers.defined("n_rejected") - flagged
    return ModelFacts(model, rejected, numbers["tp"] is not None, numbers["auc"], flagged, unflagged)


def classify(column: Coded, labels: Labels) -> Array:
    """The class of each row. Values that make the labels look wrong are an error."""
    if complaint := labels.complaint(map(canonical, column.values)):
        raise ConfigError(complaint[0].upper() + complaint[1:])
    return column.mapped(labels.classify)


def evaluate(
    labels: Iterable[Any],
    scores: Iterable[Any] | None = None,
    *,
    threshold: float | None = None,
    predictions: Iterable[Any] | None = None,
    positive: Any = None,
    negative: Any = None,
    lower_is_positive: bool = False,
) -> pd.Series[Any]:
    """The counts and metrics of `rocmon_metrics` for one set of rows, by name. Undefined values are None.

    The options mean what the configuration's keys do, and `predictions` are logged decisions.
    """
    import pandas as pd

    def array(values: Iterable[Any]) -> Any:
        found = values if isinstance(values, np.ndarray | pd.Series) else np.array(list(values), object)
        if found.ndim != 1:
            raise ConfigError("Give one value for each row. Of predict_proba's result, that is [:, 1].")
        return found

    def floats(values: pd.Series[Any]) -> Floats:
        return numbers(values.to_numpy(na_value=np.nan) if values.hasnans else values.to_numpy())

    def coded(values: Iterable[Any]) -> Coded:
        codes, distinct = pd.factorize(array(values), use_na_sentinel=False)
        return Coded(list(distinct), codes)

    if (positive is None) != (negative is None):
        raise ConfigError("Give both positive and negative, or neither.")
    if predictions is None and scores is None:
        raise ConfigError("Give scores, predictions or both.")
    if threshold is not None and (predictions is not None or not (isinstance(threshold, Real) and isfinite(threshold))):
        raise ConfigError("The threshold must be a finite number, and cannot go with predictions.")
    meanings = (
        USUAL if positive is None else Labels.of(*(np.array(each, object).ravel() for each in (positive, negative)))
    )
    classes = classify(coded(labels), meanings)
    found = None if scores is None else floats(pd.Series(array(scores)))
    decided = None if predictions is None else coded(predictions).mapped(meanings.classify_decision)
    for name, given in ("scores", found), ("predictions", decided):
        if given is not None and len(given) != len(classes):
            raise ConfigError(
                f"There are {len(classes):,} labels but {len(given):,} {name}. Give one of each for each row."
            )
    if decided is not None and (decided == UNKNOWN).any():
        raise ConfigError("Some predictions are neither positive nor negative. Spell them like the labels.")

    result = sample_of_rows(classes, found, threshold, lower_is_positive, decided).numbers
    for each in model_warnings(model_facts("", result), {}, threshold, in_file=False):
        if each.kind == "inverted":
            warnings.warn(each.text, stacklevel=2)
    return pd.Series(result.public(), dtype=object)
