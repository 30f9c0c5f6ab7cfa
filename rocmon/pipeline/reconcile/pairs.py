"""What the store and the source have for the same model and time, side by side."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rocmon.arrays import Array, Floats, Ints, Mask, Names, factorize, factorize_names
from rocmon.config import Settings
from rocmon.keys import WHOLE
from rocmon.labels import UNLABELLED
from rocmon.metrics.grouped import GroupedTally
from rocmon.metrics.tally import Tally
from rocmon.pipeline.read.contents import ROWS, contents
from rocmon.store.tables.base_windows import ReadWindows

Fetch = Callable[[ReadWindows, str], GroupedTally]
"""One segment's tallies of some base windows, grouped by their places."""


@dataclass(frozen=True)
class PairSide:
    """The stored base windows of some pairs, or the fresh ones."""

    windows: ReadWindows
    pair: Ints
    """Of each window, in order."""
    size: int
    """How many pairs there are."""
    tallies: Mapping[str, GroupedTally]
    """By segment, and grouped by pair."""
    segments: Mapping[str, Sequence[str]]

    @classmethod
    def of(
        cls, windows: ReadWindows, pair: Ints, size: int, segments: Mapping[str, Sequence[str]], fetch: Fetch
    ) -> PairSide:
        order = np.lexsort((windows.start, pair))
        windows, pair = windows[order], pair[order]
        edges = pair.searchsorted(np.arange(size + 1))
        tallies = {segment: fetch(windows, segment).added(edges[:-1], edges[1:]) for segment in (WHOLE, *segments)}
        return cls(windows, pair, size, tallies, segments)

    @cached_property
    def contents(self) -> Floats:
        """Kind by pair."""
        return contents(self.tallies, self.segments, self.size)

    @property
    def rows(self) -> Floats:
        return np.asarray(self.contents[ROWS])

    @cached_property
    def first(self) -> Ints:
        return self.earliest(self.windows.first)

    @cached_property
    def last(self) -> Ints:
        return self.highest(self.windows.last)

    @cached_property
    def hold(self) -> Ints:
        return self.highest(self.windows.hold)

    def any(self, flags: Mask) -> Mask:
        """For each pair, whether that is true of one of its windows."""
        return self.total(flags) > 0

    def total(self, values: Array) -> Ints:
        """For each pair, the sum of a number that its windows have."""
        return np.bincount(self.pair, values, self.size).astype(np.int64)

    def highest(self, values: Array) -> Ints:
        """Of numbers that are not negative."""
        np.maximum.at(found := np.zeros(self.size, np.int64), self.pair, values)
        return found

    def earliest(self, *moments: Ints) -> Ints:
        """0 where there is none."""
        found = np.full(self.size, never := np.iinfo(np.int64).max)
        for each in moments:
            np.minimum.at(found, self.pair, np.where(each > 0, each, never))
        return np.where(found < never, found, 0)


@dataclass(frozen=True)
class ScoreCounts:
    """For each score that one tally has in a group, its rows there and in another tally. Both are class by score."""

    group: Ints
    scores: Floats
    own: Array
    other: Array

    @classmethod
    def of(cls, tally: Tally, groups: Ints, other: Tally, other_groups: Ints) -> ScoreCounts:
        """The other's groups must be in order."""
        # numpy orders complex numbers by their real parts, and then by their imaginary ones.
        keys, others = tally.spread(groups) + 1j * tally.scores, other.spread(other_groups) + 1j * other.scores
        places = others.searchsorted(keys).clip(max=len(others) - 1)
        signed = np.result_type(tally.counts, other.counts, np.int16)
        found = other.counts[:, places] * (others[places] == keys) if len(others) else np.zeros_like(tally.counts)
        return cls(tally.spread(groups), tally.scores, tally.counts.astype(signed), found.astype(signed))

    @cached_property
    def surplus(self) -> Array:
        """The rows that the other lacks."""
        return np.asarray((self.own.sum(axis=0) - self.other.sum(axis=0)).clip(0))

    @cached_property
    def surplus_labels(self) -> Array:
        """The labels that the other lacks."""
        return np.asarray((self.own[:UNLABELLED] - self.other[:UNLABELLED]).clip(0).sum(axis=0))

    @property
    def altered(self) -> Array:
        """The rows that the other lacks, or has with another label or with none."""
        return np.asarray(np.maximum(self.surplus, self.surplus_labels))


@dataclass(frozen=True)
class Pairs:
    """A pair is a model's base window. On a day that was read under other settings, it is the model's whole day."""

    model: Names
    day: Ints
    period: Ints
    """A number that the pairs of all models share for the same time, in order of time."""
    stored: PairSide
    fresh: PairSide
    is_edited: Mask
    """Whether the stored side was read under other settings."""

    @classmethod
    def of(cls, settings: Settings, stored: ReadWindows, fetch: Fetch, fresh: ReadWindows, pick: Fetch) -> Pairs:
        both, edited = ReadWindows.concatenate([stored, fresh]), stored.read_fingerprint != settings.read_fingerprint
        starts = np.where(np.isin(both.day, stored.day[edited]), 0, both.start)
        periods, (names, models) = factorize(both.day << 36 | starts)[1].astype(np.int64), factorize_names(both.model)
        keys, pair = factorize(periods * len(names) + models)
        days = np.zeros(len(keys), np.int64)
        days[pair] = both.day
        old = PairSide.of(stored, pair[: len(stored)], len(keys), settings.segment_columns, fetch)
        new = PairSide.of(fresh, pair[len(stored) :], len(keys), settings.segment_columns, pick)
        periods, models = np.divmod(keys, max(len(names), 1))
        is_edited = old.any(old.windows.read_fingerprint != settings.read_fingerprint)
        return cls(names[models], days, periods, old, new, is_edited)

    def __len__(self) -> int:
        return len(self.day)

    @cached_property
    def stored_scores(self) -> ScoreCounts:
        return _whole_counts(self.stored, self.fresh)

    @cached_property
    def fresh_scores(self) -> ScoreCounts:
        return _whole_counts(self.fresh, self.stored)

    def sums(self, values: Array) -> Floats:
        """Of a number for each stored score."""
        return np.bincount(self.stored_scores.group, values, len(self)).astype(float)

    @cached_property
    def has_only_grown(self) -> Mask:
        """Whether the source has all the stored rows as they were, but for labels that have come."""
        return only_grown(self.stored.tallies, self.fresh.tallies, len(self))


def only_grown(before: Mapping[str, GroupedTally], after: Mapping[str, GroupedTally], size: int) -> Mask:
    """For each group, whether rows and labels were all that it gained, and it lost nothing, in any segment."""
    grown = np.ones(size, bool)
    for segment, old in before.items():
        new = after[segment]
        names, codes = factorize_names(np.append(old.values, new.values))
        old_keys, new_keys = np.split(np.append(old.groups, new.groups) * len(names) + codes, [len(old)])
        counts = ScoreCounts.of(old.tally, old_keys, new.tally, new_keys)
        grown[counts.group[counts.altered > 0] // max(len(names), 1)] = False
        # Rejected rows and logged decisions are counted by window, and not by score.
        old_sums, new_sums = (_window_sums(each.tally) for each in (old, new))
        places = np.where(np.isin(old_keys, new_keys), new_keys.searchsorted(old_keys), -1)
        grown[old.groups[(old_sums > np.pad(new_sums, ((0, 0), (0, 1)))[:, places]).any(axis=0)]] = False
    return grown


def _window_sums(tally: Tally) -> Floats:
    sides = np.nan_to_num([tally.flagged, tally.totals - tally.flagged])
    return np.vstack([tally.rejected, *sides[:, :UNLABELLED], sides.sum(axis=1)])


def _whole_counts(side: PairSide, other: PairSide) -> ScoreCounts:
    own, theirs = side.tallies[WHOLE], other.tallies[WHOLE]
    return ScoreCounts.of(own.tally, own.groups, theirs.tally, theirs.groups)
