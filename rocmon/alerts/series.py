"""The stored windows of one model, and which of them are fit to be judged."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rocmon.arrays import Floats, Ints, Mask
from rocmon.metrics.calls import GroupNumbers

# A lasting change in labelling becomes the usual after half of this many windows.
_USUAL_SHARE_WINDOWS = 57
_SHARE_TOLERANCE = 0.25
_SHARE_STANDARD_ERRORS = 3


@dataclass(frozen=True, eq=False)
class Series(GroupNumbers):
    """Columns of `rocmon_metrics` for one model (or segment value) and grain, in time order.

    NULL is NaN, as in the matrix of a model with no threshold.
    """

    window_start: Ints
    final: Mask
    n_labelled: Ints
    n_unlabelled: Ints

    def between(self, start: float, end: float) -> Series:
        """The windows that start in `[start, end)`."""
        first, last = self.window_start.searchsorted([start, end]).tolist()
        return self if last - first == len(self) else self[first:last]

    @cached_property
    def judgeable(self) -> Mask:
        """Windows that are final and whose labelled share is near the model's usual one.

        Labels seldom go missing at random, so a window with far fewer of them, or far more, describes
        other rows than its neighbours do.
        """
        judgeable = self.final & (self.n_labelled > 0)
        if judgeable.any() and self.n_unlabelled[judgeable].any():
            rows = (self.n_labelled + self.n_unlabelled)[judgeable]
            share = self.n_labelled[judgeable] / rows
            usual = _trailing_median(share, _USUAL_SHARE_WINDOWS)
            chance = _SHARE_STANDARD_ERRORS * np.sqrt(usual * (1 - usual) / rows)
            judgeable[np.flatnonzero(judgeable)] = np.abs(share - usual) <= _SHARE_TOLERANCE * usual + chance
        return judgeable


def _trailing_median(values: Floats, span: int) -> Floats:
    """Median of the `span` values up to each one; the earliest share the first full span's.

    It looks back only, so that new windows do not change which old ones were judged.
    """
    span = min(span, len(values))
    medians = np.sort(sliding_window_view(values, span))[:, span // 2]
    return np.concatenate([np.full(span - 1, medians[0]), medians])
