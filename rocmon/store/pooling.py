"""Stored tallies, added up over any days."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import sqlalchemy as sa

from rocmon.arrays import Ints
from rocmon.config import Settings
from rocmon.labels import UNLABELLED
from rocmon.metrics.inputs import MetricInputs
from rocmon.metrics.tally import Tally, stack
from rocmon.parallel import batched_by
from rocmon.policy import WindowPolicy
from rocmon.store.codec import decode
from rocmon.store.ledger import BaseWindow, Ledger
from rocmon.store.schema import models, monitors, sketches
from rocmon.windows import GRAINS

EXACT_UP_TO = 5_000_000
"""The most predictions that are pooled exactly."""
_SMALL_BYTES = 2000
_remembered = lru_cache(maxsize=4096)(decode)


@dataclass(frozen=True)
class Piece:
    """A base window's encoded tally for one segment, and the group that it is to be added to."""

    window: BaseWindow
    threshold: float | None
    data: bytes
    group: int


@dataclass(frozen=True)
class Pooled:
    """A tally with one window for each group and segment value that has rows."""

    tally: Tally
    groups: Ints
    values: list[str]
    thinned: bool = False
    """Whether any of it came from a sketch."""

    def only(self, value: str) -> "Pooled | None":
        """The windows of one segment value, if it has any."""
        places = [place for place, found in enumerate(self.values) if found == value]
        if len(places) in (0, len(self.values)):
            return self if places else None
        tally = stack([self.tally.windows(place, place + 1) for place in places])
        return Pooled(tally, self.groups[places], [value] * len(places), self.thinned)


def pool(policy: WindowPolicy, pieces: Sequence[Piece], ready: Sequence[tuple[bytes, int]] = ()) -> Pooled:
    """Add up pieces by group, and with them sketches, to which the policy were applied when they were made."""
    decoded = [_decode(data) for data in (*(piece.data for piece in pieces), *(data for data, _ in ready))]
    parts = [tally for tally, _ in decoded[len(pieces) :]]
    if pieces:
        raw = [tally for tally, _ in decoded[: len(pieces)]]
        sizes = [len(tally) for tally in raw]
        thresholds = np.array([piece.threshold for piece in pieces], np.float64).repeat(sizes)
        ends = np.repeat([piece.window.window(policy.settings.calendar).end for piece in pieces], sizes)
        parts.insert(0, policy.settle(stack(raw), thresholds, ends))
    groups = [*(piece.group for piece in pieces), *(group for _, group in ready)]
    places: dict[tuple[int, str], int] = {}
    into = [
        places.setdefault((group, value), len(places))
        for group, (_, values) in zip(groups, decoded, strict=True)
        for value in values
    ]
    tally = stack(parts).merged(np.array(into), len(places))
    return Pooled(tally, np.array([group for group, _ in places]), [value for _, value in places], bool(ready))


def _decode(data: bytes) -> tuple[Tally, list[str]]:
    """Grains and pages add up the same days in several ways, and with many small days most of that is decoding."""
    return _remembered(data) if len(data) <= _SMALL_BYTES else decode(data)


@dataclass(frozen=True)
class History:
    """One model's stored tallies, under the policy that they were last published with."""

    ledger: Ledger
    model: str
    policy: WindowPolicy
    probabilities: bool

    @classmethod
    def of(cls, connection: sa.Connection, monitor: str, model: str) -> "History | None":
        query = sa.select(monitors.c.settings, monitors.c.published_at, models.c.probabilities).where(
            monitors.c.monitor == monitor, models.c.monitor == monitors.c.monitor, models.c.model == model
        )
        if not (row := connection.execute(query).first()):
            return None
        policy = WindowPolicy(Settings.model_validate_json(row.settings), row.published_at)
        return cls(Ledger(connection, monitor), model, policy, row.probabilities)

    def pieces(self, segment: str, members: Sequence[tuple[BaseWindow, int]]) -> list[Piece]:
        """Load the tallies of base windows, each of which comes with its group."""
        found = self.ledger.tallies(self.model, segment, {window.start for window, _ in members})
        return [
            Piece(window, self.policy.threshold(self.model, self.probabilities, window.day), found[window.start], group)
            for window, group in members
            if window.start in found
        ]

    def added(self, members: Sequence[tuple[BaseWindow, int]], segment: str, *, exact: bool) -> Pooled | None:
        """Base windows added up by the group that each comes with, or None if none has rows.

        When not exact, large windows come from their sketches. Counts and the confusion matrix stay exact;
        the AUC, and sensitivity and specificity at any other cut-off, are within 0.001.
        """
        members, ready = (members, []) if exact else self._sketched(members, segment)
        pieces = self.pieces(segment, members)
        return pool(self.policy, pieces, ready) if pieces or ready else None

    def inputs(self, tally: Tally) -> MetricInputs:
        """Pooled rows, ready for `measure`. Where a missing label will mean negative, none may be missing."""
        waiting = self.policy.assumes_negative & (tally.totals[UNLABELLED] > 0)
        return MetricInputs(tally, bool(self.policy.settings.score), self.probabilities, waiting)

    def _sketched(
        self, members: Sequence[tuple[BaseWindow, int]], segment: str
    ) -> tuple[Sequence[tuple[BaseWindow, int]], list[tuple[bytes, int]]]:
        """Swap base windows for the sketches of the largest windows that they make up."""
        calendar, connection = self.policy.settings.calendar, self.ledger.connection
        mine = self.ledger.mine(sketches), sketches.c.model == self.model, sketches.c.segment == segment
        sizes = sa.select(*sketches.c["grain", "window_start", "members"]).where(*mine)
        available = {(grain, start): size for grain, start, size in connection.execute(sizes)}
        ready = []
        for grain in reversed(GRAINS):
            if not any(found == grain for found, _ in available):
                continue
            keys = [(calendar.window(grain, window.day, window.start).start, group) for window, group in members]
            whole = {key for key, size in Counter(keys).items() if available.get((grain, key[0])) == size}
            members = [member for member, key in zip(members, keys, strict=True) if key not in whole]
            group_of = dict(whole)
            for starts in batched_by(lambda _: 1, 5000, group_of):
                wanted = sketches.c.grain == grain, sketches.c.window_start.in_(starts)
                rows = connection.execute(sa.select(*sketches.c["window_start", "tally"]).where(*mine, *wanted))
                ready += [(data, group_of[start]) for start, data in rows]
        return members, ready
