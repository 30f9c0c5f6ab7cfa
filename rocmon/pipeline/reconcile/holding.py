"""The rule: which differences between the source and the store are followed, and which windows are held."""

from dataclasses import dataclass

import numpy as np

from rocmon.arrays import Floats, Ints, Mask
from rocmon.quality import Hold
from rocmon.windows import HOUR

SMALL_LOSS = 0.05
WAIT = 6 * HOUR
"""From when a larger loss is first seen until it is followed."""
_STRAY_ROWS = 10


@dataclass(frozen=True)
class Evidence:
    """All that the rule needs to know, by pair. The first three are by kind of content too."""

    stored: Floats
    """How much the store has."""
    lost_oldest: Mask
    """Whether the source has lost the earliest of that, or nearly all."""
    left_before: Floats
    """The rows in the model's earlier windows that still have some."""
    day_is_gone: Mask
    hold: Ints
    is_back: Mask
    """Whether the source has the rows that the window was held for."""
    loss: Floats
    """The largest share of any kind that following would take away."""
    waited: Ints
    """Seconds since a large loss was first seen."""
    is_undone: Mask
    """Whether the source is just as it was at an earlier state, or has dropped rows that were dated ahead."""
    is_trusted: Mask
    """Whether the source is right whatever it lacks."""


def decide(evidence: Evidence) -> Ints:
    """The `Hold` of each pair. One that has none follows the source."""
    is_old_end = evidence.left_before <= np.minimum(_STRAY_ROWS, SMALL_LOSS * evidence.stored)
    is_purged = (evidence.lost_oldest & is_old_end).any(axis=0) | evidence.day_is_gone
    stays = (evidence.hold >= Hold.PURGED) & ~evidence.is_back
    is_unsure = (evidence.loss > SMALL_LOSS) & (evidence.waited < WAIT) & ~evidence.is_undone
    return np.select(
        [evidence.is_trusted, stays, is_purged, is_unsure], [Hold.NONE, evidence.hold, Hold.PURGED, Hold.WAITING]
    )
