"""The record of changes to windows that were final."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from rocmon.store import bulk
from rocmon.store.published import Key
from rocmon.store.schema import FORMER

EDITED = "configuration changed"
RECOMPUTED = "recomputed"

Numbers = Mapping[str, float | None]


class Revisions:
    def __init__(self, now: int) -> None:
        self._now = now
        self._before: dict[Key, tuple[Numbers, str | None]] = {}
        self._after: dict[Key, Numbers] = {}

    def expect(self, final: Mapping[Key, Sequence[Any]], reason: str | None) -> None:
        """Note the numbers of final windows that are about to be replaced."""
        self._before |= {key: (dict(zip(FORMER, values, strict=True)), reason) for key, values in final.items()}

    def compare(self, windows: Mapping[str, Any]) -> None:
        """Take in the columns of what replaces them."""
        if self._before:
            for place, key in enumerate(zip(windows["model"], windows["grain"], windows["window_start"], strict=True)):
                if key in self._before:
                    values = {name: float(windows[name][place]) for name in FORMER}
                    self._after[key] = {name: None if math.isnan(value) else value for name, value in values.items()}

    def columns(self) -> dict[str, Any]:
        rows = [
            (*key, self._now, reason or _reason(before, self._after.get(key)), *before.values())
            for key, (before, reason) in self._before.items()
            # Windows that an edit stops publishing keep their numbers, in the tallies.
            if before != self._after.get(key) and (key in self._after or reason != EDITED)
        ]
        return bulk.columns(f"model grain window_start revised_at reason {' '.join(FORMER)}", rows)


def _reason(before: Numbers, after: Numbers | None) -> str:
    def change(name: str) -> float:
        return ((after or {}).get(name) or 0) - (before[name] or 0)

    if change("n"):
        return "rows added" if change("n") > 0 else "rows removed"
    return "labels added" if change("n_unlabelled") < 0 else "rows corrected"
