"""Bringing a held window up to date: it keeps what the source lost, and takes in late labels and later rows.

The store has no ids, so a row is known by its score. Where a window has lost some rows and not all, the tally of the
others is stored beside its own. That keeps a new row from being taken for a purged one with the same score.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rocmon.arrays import Columns, Floats, Ints, Mask, Names, factorize_names, offsets_of, ratio, run_edges
from rocmon.config import Settings
from rocmon.keys import WHOLE
from rocmon.labels import UNLABELLED
from rocmon.metrics.grouped import GroupedTally
from rocmon.metrics.tally import CLASSES, tally_rows
from rocmon.pipeline.read.contents import counted, empty_columns
from rocmon.pipeline.reconcile.losses import MOST, has_heavy_ties
from rocmon.pipeline.reconcile.pairs import Fetch
from rocmon.quality import Hold
from rocmon.store.tables.base_windows import ReadWindows

_PRESENT = "\x01"
"""Before the name of a segment, for the tally of the rows that the source still has."""
_CLOSEST_FIRST = ("value", "outcome"), ("value",), ("outcome",), ()


@dataclass(frozen=True, eq=False)
class _Rows(Columns):
    """Equal rows of some windows, and how many there are of each. Rejected ones are at infinity."""

    window: Ints
    value: Ints
    score: Floats
    outcome: Ints
    n: Ints

    def totals(self, size: int, only: Mask | bool = True) -> Ints:
        return np.bincount(self.window, self.n * only, size).astype(np.int64)

    def less(self, places: Ints, n: Ints) -> _Rows:
        return replace(self, n=self.n - np.bincount(places, n, len(self)).astype(np.int64))

    def keys(self, names: Sequence[str]) -> Ints:
        """A number that rows share if they agree in their window, their score and the named columns."""
        keys = self.window.astype(complex)
        for name in names:
            keys = keys * (getattr(self, name).max(initial=0) + 1) + getattr(self, name)
        keys.imag = self.score
        order = keys.argsort(kind="stable")
        found, sizes = np.empty(len(self), np.int64), np.diff(run_edges(keys[order]))
        found[order] = np.arange(len(sizes)).repeat(sizes)
        return found

    def summed(self) -> _Rows:
        keys = self.keys(_CLOSEST_FIRST[0])
        sums, places = np.bincount(keys, self.n).astype(np.int64), np.unique(keys, return_index=True)[1]
        return replace(self[places], n=sums)[sums != 0]


@dataclass(frozen=True)
class _Sides:
    stored: _Rows
    left: _Rows
    """Those of them that the source had at the last read, if that was some and not all."""
    fresh: _Rows


@dataclass(frozen=True)
class _Match:
    """Each of `old` is the row of `new` at the same place."""

    old: _Rows
    new: _Rows
    others: _Rows
    """The source's rows that are none of the stored ones."""


@dataclass(frozen=True)
class Merged:
    windows: ReadWindows
    tallies: Mapping[str, GroupedTally]
    """Grouped by the place of each window."""


@dataclass(frozen=True)
class Merger:
    settings: Settings
    held: ReadWindows
    fetch: Fetch
    fresh: Mapping[str, GroupedTally]
    """What the source has for each held window, from its `first` moment to its `last`."""
    first: Ints
    last: Ints
    is_later: Mask
    """Whether all of that came after the window's rows."""

    def merged(self, is_left: Mask) -> Merged:
        """The windows that are marked stay as they are, and so do those whose rows cannot be told apart."""
        held, size, tallies = self.held, len(self.held), {}
        in_whole, is_own = self._choose()
        is_own &= ~is_left
        for segment in WHOLE, *self.settings.segment_columns:
            names, sides = self._sides(segment)
            empty = empty_columns(names, self.settings.segment_columns.get(segment, ()))
            wholes, presents = zip(*(self._added(each, empty, in_whole, is_own) for each in sides), strict=True)
            if segment == WHOLE:
                present = presents[0].totals(size)
                is_apart = present < wholes[0].totals(size)
            # Decisions are not kept by score, so they are matched on their own, and may tell another story.
            if len(unsure := np.append(_disagreeing(*wholes), _disagreeing(*presents))):
                return self.merged(is_left | np.isin(np.arange(size), unsure))
            tallies[segment] = _tallied(self.settings, names, *wholes)
            if is_apart[presents[0].window].any():
                parts = (rows[is_apart[rows.window]] for rows in presents)
                tallies[_PRESENT + segment] = _tallied(self.settings, names, *parts)
        last = np.where(is_own, np.maximum(held.last, self.last), held.last)
        return Merged(
            replace(held, **counted(tallies[WHOLE].tally), last=last, present=present, place=np.arange(size)), tallies
        )

    def _choose(self) -> tuple[Mask, Mask]:
        """Which windows to match with all their rows and not just those left, and which the source's rows are of."""
        held, sides = self.held, self._sides(WHOLE)[1][0]
        may_return, scores = held.hold != Hold.RESTORED, sides.stored.score
        # No new row would repeat a score of so many digits, so one that does has come back.
        are_unique = (held.entries == held.n) & (2 * sides.stored.totals(len(held), scores != scores.round(6)) > held.n)
        are_unique &= not self.settings.prediction  # Decisions are matched apart from their scores.
        match = self._matched(sides, in_whole := (~held.are_in_part | are_unique) & may_return)
        # Rows that are not among those left, and are no arrivals, may be purged ones that came back.
        are_arrivals = _is_own(match, held.last, self.first, self.last) & (self.last > held.last)
        if (again := ~in_whole & may_return & ~are_arrivals & (match.others.totals(len(held)) > 0)).any():
            match = self._matched(sides, in_whole := in_whole | again)
        is_own = (in_whole | self.held.are_in_part) & _is_own(match, held.last, self.first, self.last)
        return in_whole, is_own | self.is_later

    def _sides(self, segment: str) -> tuple[Names, list[_Sides]]:
        """The segment's values, and its rows by score and then by decision."""
        grouped = self.fetch(self.held, segment), self.fetch(self.held, _PRESENT + segment), self.fresh[segment]
        names = factorize_names(np.concatenate([each.values for each in grouped]))[0]
        ways = (_by_score, _by_decision) if self.settings.prediction else (_by_score,)
        return names, [_Sides(*(listed(each, names) for each in grouped)) for listed in ways]

    def _matched(self, sides: _Sides, in_whole: Mask) -> _Match:
        stored, left, in_part = sides.stored, sides.left, self.held.are_in_part & ~in_whole
        known = _Rows.concatenate([stored[in_whole[stored.window]], left[in_part[left.window]]])
        return _match(known[~self.is_later[known.window]], sides.fresh)

    def _added(self, sides: _Sides, empty: Ints, in_whole: Mask, is_own: Mask) -> tuple[_Rows, _Rows]:
        """The windows' rows, and those of them that the source has. `empty` has each value's empty columns."""
        match = self._matched(sides, in_whole)
        old, new = match.old, match.new
        # Among heavy ties, another label is as likely to be another row's as to be a correction.
        is_kept = (new.outcome == UNLABELLED) | ((old.outcome != UNLABELLED) & has_heavy_ties(self.held)[old.window])
        values = np.where(empty[new.value] > empty[old.value], old.value, new.value)
        updated = replace(new, outcome=np.where(is_kept, old.outcome, new.outcome), value=values)
        present = _Rows.concatenate([updated, match.others[(self.last > self.held.last)[match.others.window]]])
        changes = _Rows.concatenate([present, replace(old, n=-old.n)])
        whole = _Rows.concatenate([sides.stored, changes[is_own[changes.window]]])
        return whole.summed(), present[is_own[present.window]].summed()


def _disagreeing(rows: _Rows, decided: _Rows | None = None) -> Ints:
    """The windows in which a class of some value has not as many rows as decisions."""
    if decided is None:
        return np.empty(0, np.int64)
    both = _Rows.concatenate([rows[rows.outcome < CLASSES], replace(decided, n=-decided.n)])
    return replace(both, score=np.zeros(len(both))).summed().window


def _is_own(match: _Match, stored_last: Ints, first: Ints, last: Ints) -> Mask:
    """Whether most of the source's rows are stored ones or, going by their times, later than all of those."""
    size, old, new = len(first), match.old, match.new
    unknown = match.others.totals(size, match.others.outcome < CLASSES)
    rows = new.totals(size) + unknown
    relabelled = new.totals(size, (old.outcome != new.outcome) & (np.maximum(old.outcome, new.outcome) < UNLABELLED))
    later = rows * np.nan_to_num(ratio((last - stored_last).clip(0), last - first))
    return np.asarray((unknown - later).clip(0) + relabelled <= np.maximum((1 - MOST) * rows, new.totals(size) > 1))


def _match(old: _Rows, new: _Rows) -> _Match:
    # Among rows with one score, a label that arrived is likelier than one that changed.
    old = old[(old.outcome != UNLABELLED).argsort(kind="stable")]
    olds, news = [], []
    for names in _CLOSEST_FIRST:
        keys = _Rows.concatenate([old, new]).keys(names)
        at_old, at_new, n = _overlaps(keys[: len(old)], old.n, keys[len(old) :], new.n)
        olds.append(replace(old[at_old], n=n))
        news.append(replace(new[at_new], n=n))
        old, new = (rows[rows.n > 0] for rows in (old.less(at_old, n), new.less(at_new, n)))
    return _Match(_Rows.concatenate(olds), _Rows.concatenate(news), new)


def _overlaps(keys: Ints, n: Ints, other_keys: Ints, other_n: Ints) -> tuple[Ints, Ints, Ints]:
    """Pair off as many rows with equal keys as can be: their places on each side, and how many each pairing has."""
    sides = (keys, n), (other_keys, other_n)
    totals = [np.bincount(own, counts, len(keys) + len(other_keys)).astype(np.int64) for own, counts in sides]
    shared, orders, ends = np.minimum(*totals), [], []
    for (own, counts), total in zip(sides, totals, strict=True):
        orders.append(order := own.argsort(kind="stable"))
        within = counts[order].cumsum() - offsets_of(total)[own[order]]
        ends.append(offsets_of(shared)[own[order]] + np.minimum(within, shared[own[order]]))
    cuts = np.union1d(ends[0], np.append(ends[1], 0))
    return orders[0][ends[0].searchsorted(cuts[1:])], orders[1][ends[1].searchsorted(cuts[1:])], np.diff(cuts)


def _by_score(grouped: GroupedTally, names: Names) -> _Rows:
    tally, values = grouped.tally, names.searchsorted(grouped.values)
    entries, outcomes = np.nonzero(tally.counts.T)
    rejecting, reasons = np.nonzero(tally.rejected.T)
    owners = np.append(tally.spread(np.arange(len(tally)))[entries], rejecting)
    scores = np.append(tally.scores[entries], np.full(len(reasons), np.inf))
    n = np.append(tally.counts[outcomes, entries], tally.rejected[reasons, rejecting]).astype(np.int64)
    return _Rows(grouped.groups[owners], values[owners], scores, np.append(outcomes, reasons + CLASSES), n)


def _by_decision(grouped: GroupedTally, names: Names) -> _Rows:
    """With the logged decision for a score."""
    counts = np.array([grouped.tally.totals - grouped.tally.flagged, grouped.tally.flagged]).astype(np.int64)
    decisions, outcomes, owners = places = np.nonzero(counts)
    values = names.searchsorted(grouped.values)
    return _Rows(grouped.groups[owners], values[owners], decisions.astype(float), outcomes, counts[places])


def _tallied(settings: Settings, names: Names, rows: _Rows, decided: _Rows | None = None) -> GroupedTally:
    keys, places = np.unique(rows.window * len(names) + rows.value, return_inverse=True)
    tally = tally_rows(places, len(keys), rows.score, rows.outcome, repeats=rows.n, digits=settings.score_digits)
    if decided is not None:
        flagged, own = np.zeros((CLASSES, len(keys))), keys.searchsorted(decided.window * len(names) + decided.value)
        np.add.at(flagged, (decided.outcome, own), decided.n * decided.score)
        tally = replace(tally, flagged=flagged)
    return GroupedTally(tally, keys // len(names), names[keys % len(names)])
