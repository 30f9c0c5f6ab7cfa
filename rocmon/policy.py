"""How a monitor's settings apply to its windows: status, maturity, thresholds and missing labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np

from rocmon.arrays import Floats, Ints, Mask, Names, runs_by_name
from rocmon.config import Settings
from rocmon.config.thresholds import DEFAULT, Step
from rocmon.labelling.arrival import NEGLIGIBLE, Arrival
from rocmon.labelling.selection import Selective
from rocmon.labelling.stretches import LabelCounts
from rocmon.metrics.inputs import MetricInputs
from rocmon.metrics.tally import Tally
from rocmon.metrics.thresholds import default_threshold
from rocmon.windows import ALL_TIME, DAY, Moment, day_of

Status = Literal["open", "provisional", "final"]

_PATIENCE = 7 * DAY


@dataclass(frozen=True)
class ModelTraits:
    """What a model's own rows have shown."""

    probabilities: bool = False
    """Whether its scores are, but for strays."""
    arrival: Arrival = field(default_factory=Arrival)
    selective: Selective | None = None
    """Of its newest final windows."""


_NO_TRAITS = ModelTraits()


@dataclass(frozen=True)
class WindowPolicy:
    """A monitor's settings at one moment."""

    settings: Settings
    now: Moment
    models: Mapping[str, ModelTraits] = field(default_factory=dict)

    def traits(self, model: str) -> ModelTraits:
        return self.models.get(model, _NO_TRAITS)

    @property
    def label_wait(self) -> int:
        """How long a window that lacks labels stays provisional at the least, in seconds."""
        return _PATIENCE if self.settings.label_delay is None else int(self.settings.label_delay)

    @property
    def assumes_negative(self) -> bool:
        return self.settings.missing_label == "negative"

    def lacking(self, models: Names, base: LabelCounts) -> Ints:
        """How many labels each base window lacks, going by its model's older ones."""
        found = np.zeros(len(base), np.int64)
        for model, own in runs_by_name(models).items():
            if (arrival := self.traits(model).arrival).waits:
                found[own] = np.ceil(arrival.lacking(base[own]))
        return found

    def statuses(self, ends: Ints, labels: Ints, unlabelled: Ints, lacking: Ints) -> Names:
        """Of the windows that end at these moments, and have these sums over their base windows."""
        has_waited = (self.now >= ends + self.label_wait) | ((unlabelled == 0) & (self.settings.label_delay is None))
        is_final = has_waited & (lacking <= NEGLIGIBLE * (labels + unlabelled))
        return np.asarray(np.array(get_args(Status), object)[(self.now >= ends) * (1 + is_final)])

    def are_final(self, models: Names, base: LabelCounts, ends: Ints) -> Mask:
        """Of base windows."""
        return np.asarray(self.statuses(ends, base.labels, base.unlabelled, self.lacking(models, base)) == "final")

    def have_ended(self, days: Ints) -> Mask:
        return days < self.settings.calendar.day_at(self.now)

    def are_mature(self, ends: Ints) -> Mask:
        """Whether the rows of the windows that end at these moments can be measured.

        Where a missing label will mean negative, only the positives have theirs until the wait is over.
        """
        return (self.now >= ends + self.label_wait) | (not self.assumes_negative)

    def steps(self, model: str) -> Sequence[Step]:
        """A model's thresholds in order of date. There are none with logged decisions, or to default to."""
        if self.settings.prediction:
            return ()
        if given := self.settings.threshold.get(model) or self.settings.threshold.get(DEFAULT):
            return given
        # Whole bins cannot be split at a half.
        usual = default_threshold(self.traits(model).probabilities and self.settings.score_digits != 0)
        return () if usual is None else (Step(value=usual),)

    def thresholds(self, models: Names, days: Ints) -> Floats:
        """The threshold of each model on each day, or NaN."""
        found = np.full(len(days), np.nan)
        for model, own in runs_by_name(models).items():
            for step in self.steps(model):
                found[own][days[own] >= (day_of(step.start) if step.start else ALL_TIME.start)] = step.value
        return found

    def applied(self, tally: Tally, thresholds: Floats, ends: Ints) -> Tally:
        """Base windows as stored, made ready to be merged and measured."""
        if self.settings.lower_is_positive:
            tally = tally.mirrored()
        if not self.settings.prediction:
            tally = tally.decided(thresholds)
        return tally.assuming_negative(self.are_mature(ends)) if self.assumes_negative else tally

    def inputs(self, tally: Tally, models: Names, ends: Ints) -> MetricInputs:
        """Merged windows, each with its model and its end, ready for `measure`."""
        probabilities = np.array([self.traits(model).probabilities for model in models.tolist()], bool)
        probabilities &= tally.are_probabilities()
        return MetricInputs(tally, bool(self.settings.score), probabilities, self.are_mature(ends))
