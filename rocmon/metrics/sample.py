"""Any set of rows as a single window, with its numbers and its curves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rocmon.metrics.catalog import METRICS, measure
from rocmon.metrics.cutoffs import Sweep
from rocmon.metrics.inputs import MetricInputs
from rocmon.metrics.numbers import Numbers
from rocmon.windows import ALL_TIME, Span


@dataclass(frozen=True)
class Sample:
    inputs: MetricInputs
    numbers: Numbers
    days: Span = ALL_TIME
    """From the first day with rows to the last."""
    approximate: bool = False
    """Whether the tally was thinned, which moves curves and anything at another cut-off a little."""
    stored: bool = False
    """Whether the numbers are those of a stored window, and so exact even if the tally was thinned."""

    @property
    def threshold(self) -> float | None:
        """None unless one held throughout."""
        return self.numbers["threshold"]

    @cached_property
    def sweep(self) -> Sweep:
        return Sweep.of(self.inputs.tally)

    @property
    def has_curve(self) -> bool:
        return self.numbers["auc"] is not None

    def is_approximate(self, metric: str) -> bool:
        """Thinning leaves the counts, and so the rates of the matrix, as they are."""
        return self.approximate and not self.stored and METRICS[metric].needs in ("scores", "probabilities")


def numbers_of(inputs: MetricInputs, threshold: float | None) -> list[Numbers]:
    """For each window."""
    return Numbers.by_window(measure(inputs) | {"threshold": np.full(len(inputs.tally), threshold, np.float64)})
