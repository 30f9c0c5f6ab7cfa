"""How a monitor's settings apply to its windows: status, maturity, thresholds and missing labels."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from rocmon.arrays import Floats, Ints, Mask, Names, runs_by_name
from rocmon.config import Settings
from rocmon.config.thresholds import DEFAULT, Step
from rocmon.metrics.inputs import MetricInputs
from rocmon.metrics.tally import Tally
from rocmon.metrics.thresholds import default_threshold
from rocmon.windows import ALL_TIME, DAY, Moment, day_of

Status = Literal["open", "provisional", "final"]

_PATIENCE = 7 * DAY


@dataclass(frozen=True)
class WindowPolicy:
    """A monitor's settings at one moment."""

    settings: Settings
    now: Moment
    probabilities: Collection[str] = ()
    """The models whose scores are probabilities."""

    @property
    def label_wait(self) -> int:
        """The longest that a window stays provisional, in seconds."""
        return _PATIENCE if self.settings.label_delay is None else int(self.settings.label_delay)

    @property
    def assumes_negative(self) -> bool:
        return self.settings.missing_label == "negative"

    def statuses(self, ends: Ints, all_labelled: Mask) -> Names:
        """Of the windows that end at these moments."""
        is_final = (self.now >= ends + self.label_wait) | (all_labelled & (self.settings.label_delay is None))
        return np.array(get_args(Status), object)[(self.now >= ends) * (1 + is_final)]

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
        usual = default_threshold(model in self.probabilities and self.settings.score_digits != 0)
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
        probabilities = np.array([model in self.probabilities for model in models.tolist()], bool)
        return MetricInputs(tally, bool(self.settings.score), probabilities, self.are_mature(ends))
