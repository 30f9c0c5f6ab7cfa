"""The default threshold, and where a score lies against a decimal one when neither is exact in binary."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rocmon.arrays import Floats, Mask

_LARGEST_SINGLE = float(np.finfo(np.float32).max)
_SPLITTER = 2.0**29 + 1


def are_probabilities(scores: Floats) -> Mask:
    return (scores >= 0) & (scores <= 1)


def default_threshold(probabilities: bool) -> float | None:
    """Other scores have none."""
    return 0.5 if probabilities else None


def single_precision(threshold: float) -> float:
    """What a 32-bit column holds when it shows this number: 0.699999988 for 0.7.

    Such a score counts as reaching the threshold, whichever source it came from.
    """
    if not abs(threshold) < _LARGEST_SINGLE:
        return threshold
    narrow = np.float32(threshold)
    return float(narrow) if float(str(narrow)) == threshold else threshold


def snap(
    score: Any, scale: Any, floor: Callable[[Any], Any] = np.floor, choose: Callable[[Any, Any, Any], Any] = np.where
) -> Any:
    """The largest whole k for which the score reaches the threshold k / scale.

    Written with operators alone, so that it serves numpy arrays and SQL expressions alike. A plain
    floor(score * scale) will not do: 0.29 * 100 is just under 29.
    """
    nearest = floor(score * scale + 0.5)
    edge = nearest / scale
    # Veltkamp's split rounds to 24 bits, which is the 32-bit number, without a type that SQLite lacks.
    narrow = edge * _SPLITTER - (edge * _SPLITTER - edge)
    return nearest - choose((score >= edge) | (score == narrow), 0, 1)
