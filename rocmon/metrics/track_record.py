"""A model's estimates over time, and how the past ones turned out."""

from dataclasses import dataclass

import numpy as np

from rocmon.arrays import Floats, Ints, Mask
from rocmon.metrics.intervals import Interval

ESTIMATE_CAVEAT = (
    "An estimate sees a shift in the scores, and a change in what they mean only once labels have shown it."
)
_ROUNDING = 1e-9


@dataclass(frozen=True)
class TrackRecord:
    """How far estimates made without labels were from what was then measured."""

    windows: int
    mean_absolute_error: float
    coverage: float
    """The share of windows whose band held the measured value."""

    @classmethod
    def of(cls, band: Interval, measured: Floats) -> TrackRecord | None:
        """None if no window has both."""
        errors = band.value - measured
        if not (known := np.isfinite(errors)).any():
            return None
        held = (band.low - _ROUNDING <= measured) & (measured <= band.high + _ROUNDING)
        errors = errors[known]
        return cls(len(errors), float(np.abs(errors).mean()), float(held[known].mean()))

    def __str__(self) -> str:
        return (
            f"In {self.windows:,} past window{'s' * (self.windows != 1)} outside the baseline, the estimate without "
            f"labels was off by {self.mean_absolute_error:.3f} on average, and its band held the measured value in "
            f"{self.coverage:.0%}."
        )


@dataclass(frozen=True, eq=False)
class EstimateSeries:
    """One model's windows of one grain, in order of time. NaN stands for undefined."""

    window_start: Ints
    waiting: Mask
    """Windows with unlabelled rows that cannot be judged, or not yet: those to draw the estimate for."""
    checkable: Mask
    """Windows outside the baseline that can be judged."""
    psi: Floats
    estimated: dict[str, Interval]
    """By metric, with the labels that are in."""
    blind: dict[str, Interval]
    """By metric, as if there were no labels."""
    measured: dict[str, Floats]

    def track_record(self, metric: str) -> TrackRecord | None:
        return TrackRecord.of(self.blind[metric], np.where(self.checkable, self.measured[metric], np.nan))
