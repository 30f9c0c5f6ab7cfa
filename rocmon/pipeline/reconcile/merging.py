"""Bringing a held window up to date: it keeps what the source lost, and takes in late labels and later rows.

The store has no ids, so a row is known by its score. Where a window has lost some rows and not all, the tally of the
others is stored beside its own. That keeps a new row from being taken for a purged one with the same score.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rocmon.arrays import Array, Columns, Floats, Ints, Mask, Names, factorize_names, offsets_of, ratio, run_edges
from rocmon.config import Settings
from rocmon.keys import WHOLE
from rocmon.labels import UNLABELLED
from rocmon.metrics.grouped import GroupedTally
from rocmon.metrics.tally import CLASSES, tally_rows
from rocmon.pipeline.read.contents import counted
from rocmon.pipeline.reconcile.losses import MOST
from rocmon.pipeline.reconcile.pairs import Fetch
from rocmon.quality import Hold
from rocmon.sources.parsing.columns import NONE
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

    def less(self, places: Ints, n: Ints) -> "_Rows":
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

    def summed(self) -> "_Rows":
        keys = self.keys(_CLOSEST_FIRST[0])
        sums, places = np.bincount(keys, self.n).astype(np.int64), np.unique(keys, return_index=True)[1]
        return replace(self[places], n=sums)[sums > 0]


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


def merge(
    settings: Settings,
    held: ReadWindows,
    fetch: Fetch,
    fresh: Mapping[str, GroupedTally],
    first: Ints,
    last: Ints,
    is_later: Mask,
) -> Merged:
    """`fresh` is what the source has for each held window, from its `first` moment to its `last`."""
    size, tallies, has_arrivals = len(held), {}, last > held.last
    in_part, may_return = (held.present > 0) & (held.present < held.n), held.hold != Hold.RESTORED

    def matched(sides: Sequence[_Rows], in_whole: Mask) -> _Match:
        stored, part, new = sides
        known = _Rows.concatenate([stored[in_whole[stored.window]], part[(in_part & ~in_whole)[part.window]]])
        return _match(known[~is_later[known.window]], new)

    for segment in WHOLE, *settings.segments:
        grouped = fetch(held, segment), fetch(held, _PRESENT + segment), fresh[segment]
        names = factorize_names(np.concatenate([np.array([NONE], object), *(each.values for each in grouped)]))[0]
        results: list[tuple[_Rows, _Rows]] = []
        for listed in (_by_score, _by_decision) if settings.prediction else (_by_score,):
            sides = [listed(each, names) for each in grouped]
            if not results and segment == WHOLE:
                match = matched(sides, in_whole := ~in_part & may_return)
                is_own = _is_own(match, held.last, first, last)
                # Rows that are not among those left, and are no arrivals, may be purged ones that came back.
                if (again := in_part & may_return & ~(is_own & has_arrivals) & (match.others.totals(size) > 0)).any():
                    match = matched(sides, in_whole := in_whole | again)
                is_own = is_later | ((in_whole | in_part) & _is_own(match, held.last, first, last))
            else:
                match = matched(sides, in_whole)
            taken = _Rows.concatenate([_updated(match, names), match.others[has_arrivals[match.others.window]]])
            changes = _Rows.concatenate([taken, replace(match.old, n=-match.old.n)])
            whole = _Rows.concatenate([sides[0], changes[is_own[changes.window]]])
            results.append((whole.summed(), taken[is_own[taken.window]].summed()))
        wholes, presents = zip(*results, strict=True)
        if segment == WHOLE:
            present = presents[0].totals(size)
            is_apart = present < wholes[0].totals(size)
        tallies[segment] = _tallied(settings, names, *wholes)
        tallies[_PRESENT + segment] = _tallied(settings, names, *(rows[is_apart[rows.window]] for rows in presents))
    windows = replace(
        held,
        **counted(tallies[WHOLE].tally),
        last=np.where(is_own, np.maximum(held.last, last), held.last),
        present=present,
        place=np.arange(size),
    )
    return Merged(windows, {name: each for name, each in tallies.items() if len(each) or name[:1] != _PRESENT})


def _is_own(match: _Match, stored_last: Ints, first: Ints, last: Ints) -> Mask:
    """Whether most of the source's rows are stored ones or, going by their times, later than all of those."""
    size, old, new = len(first), match.old, match.new
    unknown = match.others.totals(size, match.others.outcome < CLASSES)
    rows = new.totals(size) + unknown
    relabelled = new.totals(size, (old.outcome != new.outcome) & (np.maximum(old.outcome, new.outcome) < UNLABELLED))
    later = rows * np.nan_to_num(ratio((last - stored_last).clip(0), last - first))
    return np.asarray((unknown - later).clip(0) + relabelled <= np.maximum((1 - MOST) * rows, new.totals(size) > 1))


def _updated(match: _Match, names: Names) -> _Rows:
    """The source's rows, with the labels and values that they have lost."""
    old, new = match.old, match.new
    outcomes = np.where(new.outcome == UNLABELLED, old.outcome, new.outcome)
    return replace(new, outcome=outcomes, value=np.where(names[new.value] == NONE, old.value, new.value))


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
        own = decided.window * len(names) + decided.value
        flagged: Array = np.zeros((CLASSES, len(keys)))
        chosen = (decided.score > 0) & np.isin(own, keys)
        np.add.at(flagged, (decided.outcome[chosen], keys.searchsorted(own[chosen])), decided.n[chosen])
        tally = replace(tally, flagged=np.minimum(flagged, tally.totals))
    return GroupedTally(tally, keys // len(names), names[keys % len(names)])
