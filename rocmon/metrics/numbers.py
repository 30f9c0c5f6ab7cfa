"""One window's counts and metrics."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rocmon.arrays import Array
from rocmon.metrics.catalog import CELLS, COUNTS, INNER_COUNTS, METRIC_COLUMNS, METRICS
from rocmon.metrics.inputs import Confusion

PUBLIC_NUMBERS = (*COUNTS, "threshold", *CELLS, *METRIC_COLUMNS)
"""The numeric columns of `rocmon_metrics`."""
TITLES = {"n": "Predictions", "n_labelled": "Labelled", "n_rejected": "Rejected", "threshold": "Threshold"}
TITLES |= dict(zip(CELLS, ("True positives", "False alarms", "Misses", "True negatives"), strict=True))
TITLES |= {name: metric.title for name, metric in METRICS.items()}
_WHOLE_NUMBERS = {*COUNTS, *CELLS, *INNER_COUNTS}


@dataclass(frozen=True, slots=True)
class Numbers:
    """Looked up by the names of their columns. None stands for undefined."""

    values: Mapping[str, float | None]

    @classmethod
    def by_window(cls, columns: Mapping[str, Array]) -> list[Numbers]:
        """From one array for each name, with NaN for undefined."""
        lists = [
            [None if math.isnan(each) else round(each) if name in _WHOLE_NUMBERS else each for each in array.tolist()]
            for name, array in columns.items()
        ]
        return [cls(dict(zip(columns, values, strict=True))) for values in zip(*lists, strict=True)]

    def __getitem__(self, name: str) -> float | None:
        return self.values[name]

    def defined(self, name: str) -> float:
        """A count of rows, or a metric that is known to have a value."""
        value = self.values[name]
        assert value is not None, name
        return value

    def interval(self, name: str) -> tuple[float, float] | None:
        low, high = self.values.get(f"{name}_low"), self.values.get(f"{name}_high")
        return None if low is None or high is None else (low, high)

    def public(self) -> dict[str, float | None]:
        return {name: self.values[name] for name in PUBLIC_NUMBERS}

    @property
    def matrix(self) -> Confusion:
        return Confusion(**{cell: np.array([self[cell]], np.float64) for cell in CELLS})

    @property
    def labelled_share(self) -> float | None:
        return self.defined("n_labelled") / n if (n := self["n"]) else None


def side_by_side_rows(columns: Collection[Numbers], first: Sequence[str] = ()) -> list[str]:
    """The names that a table of several models lists: all that have a title, and a value in some column."""
    names = (name for name in dict.fromkeys([*first, *TITLES]) if name != "auc_error")
    return [name for name in names if any(numbers[name] is not None for numbers in columns)]
