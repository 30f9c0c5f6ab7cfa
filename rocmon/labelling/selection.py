"""Selective labels: where a flag decides the outcome, or who gets a label, the rates cannot be trusted."""

import math
from collections.abc import Mapping
from typing import Literal

import numpy as np

from rocmon.arrays import Floats
from rocmon.metrics.inputs import MetricInputs

Selective = Literal["prevented", "unlabelled", "unreviewed"]

_BANDS = {"near": 0.5, "far": 1}
"""How many labelled rows to look at on each side of the threshold, as a share of the smaller side."""
BAND_COUNTS = tuple(f"{band}_{count}" for band in _BANDS for count in ("rows", "below", "above"))
SELECTION_COUNTS = ("n", "n_rejected", "n_flagged", "n_assumed", "tp", "fp", "fn", "tn")
_RARE, _STANDARD_ERRORS = 0.5, 3.2
_ENOUGH_POSITIVES = 400


def band_counts(inputs: MetricInputs) -> dict[str, Floats]:
    """By window and band: its rows on each side, and the positives below the threshold and above. They add up."""
    matrix = inputs.confusion
    flagged, unflagged = np.nan_to_num([matrix.tp + matrix.fp, matrix.fn + matrix.tn]) * inputs.scored
    rows = np.ceil(np.minimum(flagged, unflagged) * np.array(list(_BANDS.values()))[:, None])
    outer, edge, inner = inputs.ranking.positives_in_top(flagged + rows * np.array([1, 0, -1])[:, None, None])
    return dict(
        zip(BAND_COUNTS, np.stack([rows, outer - edge, edge - inner], axis=1).reshape(-1, len(flagged)), strict=True)
    )


def selection_in(windows: Mapping[str, Floats]) -> Selective | None:
    """From the `SELECTION_COUNTS` and `BAND_COUNTS` of final windows: the newest that have enough positives to tell."""
    newest = int((windows["far_below"] + windows["far_above"])[::-1].cumsum().searchsorted(_ENOUGH_POSITIVES)) + 1
    total = {name: float(np.nansum(counts[-newest:])) for name, counts in windows.items()}
    flagged, rows = total["n_flagged"], total["n"] - total["n_rejected"]
    of_flagged, of_others = (total["tp"] + total["fp"], flagged), (total["fn"] + total["tn"], rows - flagged)
    if _is_rare(*of_flagged, *of_others):
        return "unlabelled"
    if _is_rare(*of_others, *of_flagged):
        return "unreviewed"
    # Where only positives get a label, that much shows without scores too.
    if total["n_assumed"] and _is_rare(total["tp"], flagged, total["fn"], rows - flagged):
        return "prevented"
    for band in _BANDS:
        size, below, above = (total[f"{band}_{count}"] for count in ("rows", "below", "above"))
        # A model that ranks the wrong way round has fewer positives past any cut-off, but also just before it.
        rises = below * total["tn"] >= 0.7 * (size - below) * total["fn"]
        # Coarse scores may dip past a threshold by themselves. A flag acts on all the rows that it marks.
        stays_low = total["tp"] * size < 0.8 * below * (total["tp"] + total["fp"])
        if rises and stays_low and _is_rare(above, size, below, size):
            return "prevented"
    return None


def _is_rare(hits: float, trials: float, other_hits: float, other_trials: float) -> bool:
    """Whether one share is under half of another, and under it beyond chance."""
    if not (trials > 0 and other_trials > 0 and hits / trials < _RARE * other_hits / other_trials):
        return False
    share = (hits + other_hits) / (trials + other_trials)
    error = math.sqrt(share * (1 - share) * (1 / trials + 1 / other_trials))
    return other_hits / other_trials - hits / trials > _STANDARD_ERRORS * error
