"""Which differences between the source and the store are corrections to follow, and which are losses."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Protocol

import numpy as np

from rocmon.arrays import Ints
from rocmon.metrics.tally import Tally
from rocmon.pipeline.reconcile.moves import Loss, ScoreChanges, came_from, losses
from rocmon.store.tables.base_windows import ReadWindows
from rocmon.windows import Day, Moment, Span

TOLERATED_LOSS = 0.05


@dataclass(frozen=True, slots=True)
class BaseWindow:
    """One that differs between the store and the source, or shares its day with one that does."""

    row: int
    """Its place among the stored ones, or the fresh ones."""
    tally: Callable[[], Tally]
    model: str
    start: Moment
    day: Day
    first: Moment
    n: int
    scores: int
    labels: int
    most_scores: int
    most_labels: int
    digest: int
    read_fingerprint: str
    held: bool


@dataclass
class Changes:
    written: list[BaseWindow] = field(default_factory=list)
    """Fresh ones."""
    amended: list[BaseWindow] = field(default_factory=list)
    """Stored ones that are held, or released."""
    removed: list[BaseWindow] = field(default_factory=list)


def one_by_one(windows: ReadWindows, tally: Callable[[Ints], Tally], rows: Ints | None = None) -> list[BaseWindow]:
    rows = np.arange(len(windows)) if rows is None else rows
    columns = (getattr(windows, each.name)[rows].tolist() for each in fields(BaseWindow)[2:])
    return [
        BaseWindow(row, partial(tally, np.array([row])), *rest)
        for row, *rest in zip(rows.tolist(), *columns, strict=True)
    ]


class Probe(Protocol):
    def is_oldest(self, window: BaseWindow) -> bool:
        """Whether the source has next to no rows of the model before this window."""

    def read_as_before(self, window: BaseWindow) -> Sequence[BaseWindow] | None:
        """The window's day under the settings that it was stored with, or None if those no longer work."""

    def is_retimed(self, window: BaseWindow) -> bool:
        """Whether it is an edit of the time keys, and no other, that left the window's day without rows."""


@dataclass
class _Pair:
    """One model's base windows for the same time, in the store and in the source."""

    stored: list[BaseWindow] = field(default_factory=list)
    fresh: list[BaseWindow] = field(default_factory=list)

    @property
    def is_unchanged(self) -> bool:
        return [window.digest for window in self.stored] == [window.digest for window in self.fresh]

    @property
    def starts_later(self) -> bool:
        return not self.fresh or min(w.first for w in self.fresh) > min(w.first for w in self.stored)

    @property
    def has_shrunk(self) -> bool:
        return any(_total(self.fresh, count) < _total(self.stored, count) for count in ("scores", "labels"))

    def has_lost_too_much(self, loss: Loss) -> bool:
        scores = _total(self.stored, "most_scores") - loss.moved, _total(self.fresh, "scores")
        labels = _total(self.stored, "most_labels") - loss.moved_labels, _total(self.fresh, "labels")
        # What earlier corrections took is no reason to keep a window whose remaining rows all moved.
        all_moved = not self.fresh and not loss.gone and loss.moved_labels == _total(self.stored, "labels")
        return not all_moved and any(most - left > TOLERATED_LOSS * most for most, left in (scores, labels))


class _Period:
    """All models' pairs for one hour or day."""

    def __init__(self) -> None:
        self.pairs: dict[str, _Pair] = defaultdict(_Pair)

    def loss(self, model: str) -> Loss:
        if not any(pair.fresh and not pair.is_unchanged for pair in self.pairs.values()):
            return Loss(gone=_total(self.pairs[model].stored, "n"))
        return self._losses[model]

    def renamed_to(self, model: str) -> list[str]:
        """Models new to the period that have only rows which this one lost."""
        newcomers = [name for name, pair in self.pairs.items() if not pair.stored]
        if not newcomers or not self.loss(model).moved:
            return []
        return [name for name in newcomers if came_from(self._differences[name], self._differences[model])]

    def held_together(self, held: Collection[str]) -> set[str]:
        """The models that must stay as they are while these do, or rows would count twice or not at all."""
        renamed_to = {name for model in held for name in self.renamed_to(model)}
        others = {name: _total(pair.fresh, "n") for name, pair in self.pairs.items() if not pair.stored}
        if not held or others.keys() <= renamed_to:
            return {*held, *renamed_to}
        # As when the column of models is swapped for another: each newcomer has rows of several former models.
        moved = {name: self._losses[name].moved for name in self._differences if self.pairs[name].stored}
        gained = sum(n for name, n in others.items() if name not in renamed_to)
        if sum(n for name, n in moved.items() if name not in held) < gained <= sum(moved.values()):
            return {*held, *others, *(name for name in moved if moved[name])}
        return {*held, *renamed_to}

    @cached_property
    def _differences(self) -> dict[str, ScoreChanges]:
        return {
            model: ScoreChanges.between([w.tally() for w in pair.stored], [w.tally() for w in pair.fresh])
            for model, pair in self.pairs.items()
            if not pair.is_unchanged
        }

    @cached_property
    def _losses(self) -> dict[str, Loss]:
        was_held = any(window.held for name in self._differences for window in self.pairs[name].stored)
        return losses(self._differences, was_held)


def find_changes(
    stored: Sequence[BaseWindow], fresh: Sequence[BaseWindow], read_fingerprint: str, trusted: Span, probe: Probe
) -> Changes:
    """What to change in the store, given all that both have for the same days.

    On `trusted` days, the source is right whatever it lacks.
    """
    changes = Changes(removed=[window for window in stored if window.day in trusted])
    stored = [window for window in stored if window.day not in trusted]

    # Windows from before an edit may be hours where the fresh ones are days, so whole days are compared.
    edited_days = {window.day for window in stored if window.read_fingerprint != read_fingerprint}
    left_out: set[tuple[str, int]] = set()
    for day, period in _periods(stored, fresh, lambda w: w.day if w.day in edited_days else None).items():
        edited = {
            name: pair
            for name, pair in period.pairs.items()
            if pair.stored and pair.stored[0].read_fingerprint != read_fingerprint
        }
        kept = period.held_together([model for model in edited if not _edit_applies(model, period, probe)])
        for model, pair in edited.items():
            if model in kept:
                changes.amended += [replace(window, held=True) for window in pair.stored if not window.held]
            else:
                changes.removed += pair.stored
        left_out.update((model, day) for model in kept if model in edited or not period.pairs[model].stored)

    current = [window for window in stored if window.read_fingerprint == read_fingerprint]
    fresh = [window for window in fresh if (window.model, window.day) not in left_out]
    for period in _periods(current, fresh, lambda window: window.start).values():
        _follow(period, probe, changes)
    return changes


def _follow(period: _Period, probe: Probe, changes: Changes) -> None:
    counted_already: set[str] = set()
    for model, pair in period.pairs.items():
        if not pair.stored:
            continue
        (old,) = pair.stored
        if pair.is_unchanged:
            changes.amended += [replace(old, held=False)] * old.held
            continue
        loss = period.loss(model) if pair.has_shrunk or pair.starts_later else Loss()
        if _is_lost(pair, loss, probe):
            changes.amended += [replace(old, held=True)] * (not old.held)
            counted_already.update(period.renamed_to(model))
        elif pair.fresh:
            (new,) = pair.fresh
            most_scores = max(old.most_scores - loss.moved, new.scores)
            most_labels = max(old.most_labels - loss.moved_labels, new.labels)
            changes.removed.append(old)
            changes.written.append(replace(new, most_scores=most_scores, most_labels=most_labels))
        else:
            changes.removed.append(old)
    changes.written += [
        pair.fresh[0] for model, pair in period.pairs.items() if not pair.stored and model not in counted_already
    ]


def _is_lost(pair: _Pair, loss: Loss, probe: Probe) -> bool:
    """Whether the source has lost much of a window, or a purge has begun to eat into it."""
    # The loss of a few early rows, such as a new model's test rows, must not hold its first day.
    is_eaten = loss.gone and pair.starts_later and _total(pair.stored, "n") > TOLERATED_LOSS * _total(pair.fresh, "n")
    return pair.has_lost_too_much(loss) or bool(is_eaten and probe.is_oldest(pair.stored[0]))


def _edit_applies(model: str, period: _Period, probe: Probe) -> bool:
    """Whether a day that was stored under other settings gives way to what the source has now."""
    pair = period.pairs[model]
    old = pair.stored[0]
    is_complete, was_held = not pair.has_shrunk and not pair.starts_later, any(each.held for each in pair.stored)
    if is_complete and not was_held and _total(pair.fresh, "n") == _total(pair.stored, "n"):
        return True
    if not pair.fresh:
        if not period.loss(model).gone and not pair.has_lost_too_much(period.loss(model)):
            return True
        if not probe.is_retimed(old):
            return False
    # Fewer rows, or more, may be just what the edit is meant to give. The former settings show whether any are missing.
    before = probe.read_as_before(old)
    if before is None:
        return is_complete or not (was_held or _is_lost(pair, period.loss(model), probe))
    changes = Changes()
    released = [replace(window, held=False) for window in pair.stored]
    for each in _periods(released, before, lambda window: window.start).values():
        _follow(each, probe, changes)
    return not changes.amended


def _periods(
    stored: Iterable[BaseWindow],
    fresh: Iterable[BaseWindow],
    key: Callable[[BaseWindow], int | None],
) -> dict[int, _Period]:
    periods: dict[int, _Period] = defaultdict(_Period)
    for side, windows in ("stored", stored), ("fresh", fresh):
        for window in sorted(windows, key=lambda window: window.start):
            if (place := key(window)) is not None:
                getattr(periods[place].pairs[window.model], side).append(window)
    return periods


def _total(windows: Sequence[BaseWindow], count: str) -> int:
    return sum(getattr(window, count) for window in windows)
