"""Metrics for labels and scores in memory, with no configuration or store."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from math import isfinite
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from rocmon.arrays import Array, Floats, Mask
from rocmon.errors import ConfigError
from rocmon.labels import POSITIVE, UNKNOWN, UNLABELLED, USUAL, Labels, canonical
from rocmon.metrics.inputs import MetricInputs
from rocmon.metrics.tally import BAD_PREDICTION, BAD_SCORE, tally_rows
from rocmon.metrics.values import Values, public_values
from rocmon.quality import INVERTED
from rocmon.sources.parsing.columns import Coded, numbers

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Evaluation:
    """One model's rows as a single window."""

    inputs: MetricInputs
    threshold: float | None

    @classmethod
    def of(
        cls,
        classes: Array,
        scores: Floats | None,
        threshold: float | None,
        lower_is_positive: bool,
        decisions: Mask | None = None,
    ) -> "Evaluation":
        values = np.zeros(len(classes)) if scores is None else scores
        outcomes = np.where(np.isfinite(values), classes, BAD_SCORE).astype(np.uint8)
        tally = tally_rows(np.zeros(len(classes), np.uint8), 1, values, outcomes, decisions=decisions)
        probabilities = bool(((tally.scores[:1] >= 0) & (tally.scores[-1:] <= 1)).all())
        tally = tally.mirrored() if lower_is_positive else tally
        if decisions is None:
            threshold = 0.5 if threshold is None and probabilities else threshold
            tally = tally.decided(np.array([threshold], np.float64))
        return cls(MetricInputs(tally, scores is not None, probabilities), threshold)

    def values(self) -> Values:
        return public_values(self.inputs, self.threshold)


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
) -> "pd.Series[Any]":
    """The counts and metrics of `rocmon_metrics` for one set of rows, by name. Undefined values are None.

    The options mean what the configuration's keys do, and `predictions` are logged decisions.
    """
    import pandas as pd

    def array(values: Iterable[Any]) -> Any:
        found = values if isinstance(values, np.ndarray | pd.Series) else np.array(list(values), object)
        if found.ndim != 1:
            raise ConfigError("Give one value for each row. Of predict_proba's result, that is [:, 1].")
        return found

    def floats(values: "pd.Series[Any]") -> Floats:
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
    if decided is not None:
        if (decided == UNKNOWN).any():
            raise ConfigError("Some predictions are neither positive nor negative. Spell them like the labels.")
        classes = np.where(decided == UNLABELLED, BAD_PREDICTION, classes)

    flags = None if decided is None else decided == POSITIVE
    values = Evaluation.of(classes, found, threshold, lower_is_positive, flags).values()
    if values["auc"] is not None and values["auc"] < 0.5:
        warnings.warn(INVERTED.format(values["auc"]), stacklevel=2)
    return pd.Series(values, dtype=object)
