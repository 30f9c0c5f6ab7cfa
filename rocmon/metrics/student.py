"""Quantiles of Student's t distribution. SciPy has them, and would add a fifth to the install."""

import math
from functools import lru_cache
from statistics import NormalDist

_SERIES_UP_TO = 400


@lru_cache(maxsize=4096)
def t_quantile(probability: float, freedom: int) -> float:
    """The value that Student's t stays below with this probability, which must be above a half."""
    estimate = _expansion(NormalDist().inv_cdf(probability), freedom)
    if freedom > _SERIES_UP_TO:
        return estimate
    for _ in range(100):
        step = (t_distribution(estimate, freedom) - probability) / _density(estimate, freedom)
        estimate -= step
        if abs(step) < 1e-12 * estimate:
            break
    return estimate


def t_distribution(value: float, freedom: int) -> float:
    """The probability that Student's t is below a value (Abramowitz and Stegun 26.7.3 and 26.7.4)."""
    angle = math.atan(value / math.sqrt(freedom))
    odd, cosine = freedom % 2, math.cos(angle)
    term, total = cosine if odd else 1.0, 0.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= cosine**2 * (power + 1) / (power + 2)
    within = 2 / math.pi * (angle + math.sin(angle) * total) if odd else math.sin(angle) * total
    return (1 + within) / 2


def _density(value: float, freedom: int) -> float:
    scale = math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)) / math.sqrt(freedom * math.pi)
    return scale * math.pow(1 + value**2 / freedom, -(freedom + 1) / 2)


def _expansion(z: float, freedom: int) -> float:
    """Fisher's expansion around the normal quantile (Abramowitz and Stegun 26.7.5)."""
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return sum(term / math.pow(freedom, power) for power, term in enumerate(terms))
