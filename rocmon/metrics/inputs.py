"""What a tally shows, in the terms that the metrics' formulas use."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rocmon.arrays import Floats, Mask
from rocmon.labels import NEGATIVE, POSITIVE, UNLABELLED
from rocmon.metrics.calibration import Calibration
from rocmon.metrics.ranking import Ranking
from rocmon.metrics.tally import Tally


@dataclass(frozen=True)
class Confusion:
    """Confusion matrices, one for each element. NaN where nothing was decided."""

    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats


@dataclass(frozen=True)
class MetricInputs:
    tally: Tally
    scored: bool = True
    """False where only decisions were logged."""
    probabilities: Mask | bool = False
    """By window, whether the scores are probabilities."""
    mature: Mask | bool = True
    """By window. Where it is false, only one class has its labels yet, so any rate would mislead."""

    @property
    def positives(self) -> Floats:
        return np.asarray(self.tally.totals[POSITIVE])

    @property
    def negatives(self) -> Floats:
        return np.asarray(self.tally.totals[NEGATIVE])

    @property
    def unlabelled(self) -> Floats:
        return np.asarray(self.tally.totals[UNLABELLED])

    @cached_property
    def confusion(self) -> Confusion:
        tp, fp = self.tally.flagged[POSITIVE], self.tally.flagged[NEGATIVE]
        return Confusion(tp=tp, fp=fp, fn=self.positives - tp, tn=self.negatives - fp)

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking(self.tally)

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration.of(self.tally)
