"""How a monitor's settings apply to tallies: thresholds, missing labels and the status of a window."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rocmon.arrays import Floats, Ints
from rocmon.config import Settings
from rocmon.config.thresholds import DEFAULT, Step
from rocmon.metrics.tally import Tally
from rocmon.windows import DAY, date_of

Status = Literal["open", "provisional", "final"]

_PATIENCE = 7 * DAY
_EVEN_ODDS = (Step(value=0.5),)


@dataclass(frozen=True)
class WindowPolicy:
    """A monitor's settings at one moment."""

    settings: Settings
    now: int

    @property
    def label_wait(self) -> int:
        """The longest that a window stays provisional."""
        return _PATIENCE if self.settings.label_delay is None else int(self.settings.label_delay)

    @property
    def assumes_negative(self) -> bool:
        return self.settings.missing_label == "negative"

    def status(self, end: int, all_labelled: bool) -> tuple[Status, int | None]:
        """The status of a window, and when time alone will next change it."""
        if self.now < end:
            return "open", end
        if self.now >= end + self.label_wait or (all_labelled and self.settings.label_delay is None):
            return "final", None
        return "provisional", end + self.label_wait

    def steps(self, model: str, probabilities: bool) -> Sequence[Step]:
        """A model's thresholds in order of date. There are none with logged decisions, or to default to."""
        if self.settings.prediction:
            return ()
        given = self.settings.threshold
        # Whole bins cannot be split at a half.
        usual = _EVEN_ODDS if probabilities and self.settings.score_digits != 0 else ()
        return given.get(model) or given.get(DEFAULT) or usual

    def threshold(self, model: str, probabilities: bool, day: int) -> float | None:
        """The threshold in force on a day."""
        for step in reversed(self.steps(model, probabilities)):
            if step.start is None or step.start <= date_of(day):
                return step.value
        return None

    def settle(self, tally: Tally, thresholds: Floats, ends: Ints) -> Tally:
        """Base windows as stored, made ready to be merged and measured."""
        if self.settings.lower_is_positive:
            tally = tally.mirrored()
        if not self.settings.prediction:
            tally = tally.decided(thresholds)
        if self.assumes_negative:
            tally = tally.assuming_negative(self.now >= ends + self.label_wait)
        return tally
