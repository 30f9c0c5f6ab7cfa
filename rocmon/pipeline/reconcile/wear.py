"""Finding a window's last whole state, where a purge passed for corrections until it had worn the window down."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from rocmon.pipeline.reconcile.holding import WAIT
from rocmon.quality import Hold
from rocmon.store.tables.base_windows import ReadWindows
from rocmon.store.tables.earlier_states import LOST, REMOVED, EarlierStates
from rocmon.windows import Moment

_LOSSES_TO_TELL = 2
"""A single loss shortly before a purge is an erasure or a dedupe, and stays followed."""


def whole_states(after: ReadWindows, before: ReadWindows, states: EarlierStates, now: Moment) -> ReadWindows:
    """The windows `after`, where each that is newly purged goes back to before a series of losses that led up to it.

    In a series, each loss is seen within `WAIT` of the one before being followed.
    """
    own = {(states.model[first], states.start[first]): range(first, end) for first, end in pairwise(states.edges)}
    places = np.arange(len(after))
    for at in np.flatnonzero((after.hold == Hold.PURGED) & (before.hold < Hold.PURGED)) if own else ():
        seen_at, series = before.loss_seen_at[at] or now, []
        for state in reversed(own.get((after.model[at], after.start[at]), ())):
            if states.reason[state] not in {LOST, REMOVED} or seen_at - states.replaced_at[state] >= WAIT:
                break
            series.append(state)
            seen_at = states.loss_seen_at[state] or states.replaced_at[state]
        if len(series) >= _LOSSES_TO_TELL:
            places[at] = len(after) + series[-1]
    found = ReadWindows.concatenate([after, states.windows])[places]
    present = np.where(places < len(after), found.present, found.n)
    marks = {name: getattr(after, name) for name in ("hold", "intact", "first_lack", "loss_seen_at")}
    return replace(found, present=present, **marks)
