"""Bringing back what base windows were at an earlier time."""

from dataclasses import dataclass, replace

import numpy as np

from rocmon.arrays import Ints, Mask, batches_of, factorize_names
from rocmon.config import Settings
from rocmon.pipeline.staleness import RECOMPUTED
from rocmon.quality import Hold
from rocmon.store import MonitorStore
from rocmon.store.tables.base_windows import ReadWindows
from rocmon.store.tables.earlier_states import RESTORED, EarlierStates
from rocmon.windows import Moment, Span, joined

_ENTRIES_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Restoration:
    states: EarlierStates
    """Those that come back."""
    replaced: ReadWindows
    """The base windows that give way."""
    others: EarlierStates
    """The states of these days that are from other times, or that were cut in another time zone."""

    @classmethod
    def of(cls, store: MonitorStore, settings: Settings, days: Span, model: str | None, as_of: Moment) -> Restoration:
        found, current = store.earlier_states.on(days, model), store.base_windows.within(days)
        fitting = [name for name, each in store.read_settings.all().items() if each.timezone == settings.timezone]
        is_wanted = (found.since <= as_of) & (as_of < found.replaced_at) & np.isin(found.read_fingerprint, fitting)
        states = found[is_wanted]
        models = np.split(factorize_names(np.append(current.model, states.model))[1], [len(current)])

        def matches(own: Ints, theirs: Ints) -> Mask:
            return np.isin(models[0] << 36 | own, models[1] << 36 | theirs)

        # A model that was renamed took its rows to windows that began just then.
        is_heir = np.isin(current.day << 36 | current.since, states.day << 36 | states.replaced_at) & ~current.held
        is_recut = matches(current.day * 2 + current.hourly, states.day * 2 + ~states.hourly)
        gives_way = matches(current.start, states.start) | is_recut | (is_heir & (model is None))
        return cls(states, current[gives_way], found[~is_wanted])

    def apply(self, store: MonitorStore, now: Moment) -> None:
        """The next pass publishes it."""
        states, size = self.states, len(self.states)
        was_purged = (states.hold == Hold.PURGED) & (states.reason == RECOMPUTED)
        windows = replace(
            states.windows,
            hold=np.where(was_purged, Hold.PURGED, Hold.RESTORED),
            since=np.full(size, now),
            loss_seen_at=np.zeros(size, np.int64),
        )
        with store.transaction():
            store.base_windows.remove(self.replaced)
            for some in batches_of(states.entries, _ENTRIES_AT_ONCE):
                own = windows[some]
                store.add_base_windows(replace(own, place=np.arange(len(own))), store.tallies.read_all(own))
            # Only now, since it may push out the states that were just copied.
            store.keep_states(self.replaced, RESTORED, now)
            both = ReadWindows.concatenate([self.replaced, windows])
            store.stale.mark_days(both.model, both.day, RESTORED)
            for span in joined(Span(day, day + 1) for day in set(both.day.tolist())):
                store.checked_spans.forget(span)
