"""What each possible cut-off would do, and which one best meets an aim."""

from dataclasses import dataclass
from decimal import ROUND_FLOOR, Decimal

import numpy as np

from rocmon.arrays import Floats, Mask, ratio
from rocmon.labels import NEGATIVE, POSITIVE
from rocmon.metrics.catalog import METRICS
from rocmon.metrics.inputs import Confusion
from rocmon.metrics.tally import Tally
from rocmon.metrics.thresholds import single_precision

REQUIREMENTS = ("sensitivity", "specificity", "ppv", "flag_rate")
_MOST_CUTOFFS = 30_000


@dataclass(frozen=True)
class Sweep:
    """A window's scores tried as cut-offs, from flagging everything up. Large windows try some thousands.

    The counts at each cut-off that is tried are exact.
    """

    scores: Floats
    """As the tally has them: negated where low scores mean positive."""
    next_lower: Floats
    sign: int
    matrix: Confusion
    flag_rate: Floats

    @classmethod
    def of(cls, tally: Tally) -> Sweep:
        """For a tally of one window that has scores."""
        tried = tally.thinned(_MOST_CUTOFFS // 3) if len(tally.scores) > _MOST_CUTOFFS else tally
        flagged = np.cumsum(tried.counts[:, ::-1], axis=1, dtype=np.float64)[:, ::-1]
        tp, fp = flagged[POSITIVE], flagged[NEGATIVE]
        places = tally.scores.searchsorted(tried.scores)
        next_lower = np.where(places > 0, tally.scores[places - 1], -np.inf)
        rows = flagged.sum(axis=0)
        return cls(tried.scores, next_lower, tally.sign, Confusion(tp, fp, tp[0] - tp, fp[0] - fp), rows / rows[0])

    @property
    def cutoffs(self) -> Floats:
        return self.sign * self.scores + 0.0

    def rate(self, name: str) -> Floats:
        """A metric of the matrix, or the flag rate, at each cut-off."""
        return self.flag_rate if name == "flag_rate" else METRICS[name].value(self.matrix)

    def youden(self) -> int | None:
        """The place of the cut-off with the largest sensitivity + specificity − 1."""
        return _best(self.rate("balanced_accuracy"))

    def cheapest(self, miss: float, false_alarm: float) -> int | None:
        return _best(-(miss * self.matrix.fn + false_alarm * self.matrix.fp))

    def meeting(self, name: str, target: float) -> int | None:
        """The best cut-off with at least this much of a rate, or with at most this flag rate.

        A required sensitivity is met with the fewest false alarms; anything else with the fewest misses.
        """
        rate = self.rate(name)
        met = rate <= target if name == "flag_rate" else rate >= target
        return _best(-self.matrix.fp if name == "sensitivity" else self.matrix.tp, met)

    def plain_cutoff(self, place: int) -> float:
        """The number with the fewest digits that flags the same rows as the score at a place."""
        score, lower = float(self.scores[place]), float(self.next_lower[place])
        digits = Decimal(repr(score))
        for exponent in range(max(digits.adjusted(), 0), digits.adjusted() - 17, -1):
            short = float(digits.quantize(Decimal(1).scaleb(exponent), ROUND_FLOOR))
            if min(short, single_precision(short)) > lower:
                return self.sign * short + 0.0
        return self.sign * score


def net_benefit(matrix: Confusion, risk: Floats | float) -> Floats:
    """True positives per labelled row, less false ones weighed by the odds of the risk at which acting pays.

    From Vickers and Elkin (2006), Decision curve analysis.
    """
    return ratio(matrix.tp - matrix.fp * risk / (1 - risk), matrix.tp + matrix.fp + matrix.fn + matrix.tn)


def at_prevalence(matrix: Confusion, prevalence: float) -> Confusion:
    """The matrix, as shares, that the same sensitivity and specificity give where positives are this common."""
    positive, negative = ratio(prevalence, matrix.tp + matrix.fn), ratio(1 - prevalence, matrix.fp + matrix.tn)
    return Confusion(matrix.tp * positive, matrix.fp * negative, matrix.fn * positive, matrix.tn * negative)


def _best(merit: Floats, allowed: Mask | bool = True) -> int | None:
    """Of equally good cut-offs, the one that flags the fewest."""
    places = np.flatnonzero(allowed & ~np.isnan(merit))[::-1]
    return int(places[merit[places].argmax()]) if len(places) else None
