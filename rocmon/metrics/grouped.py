"""A tally whose windows are numbered by group and named by segment value."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rocmon.arrays import Floats, Ints, Names, factorize, factorize_names, ranges
from rocmon.labels import NEGATIVE, POSITIVE
from rocmon.metrics.tally import Tally, stack


@dataclass(frozen=True, eq=False)
class GroupedTally:
    """One window for each group and segment value that has rows, in order of group.

    A group is a base window when tallies are read or stored, and a run of base windows once they are pooled.
    """

    tally: Tally
    groups: Ints
    values: Names

    def __len__(self) -> int:
        return len(self.groups)

    @classmethod
    def concatenate(cls, parts: Sequence[GroupedTally]) -> GroupedTally:
        """Parts may come in any order, and are put in order of group."""
        groups = np.concatenate([np.empty(0, np.int64), *(part.groups for part in parts)])
        values = np.concatenate([np.empty(0, object), *(part.values for part in parts)])
        return cls(stack([part.tally for part in parts]), groups, values).take(groups.argsort(kind="stable"))

    def take(self, windows: Ints) -> GroupedTally:
        return GroupedTally(self.tally.take(windows), self.groups[windows], self.values[windows])

    def only(self, value: str) -> GroupedTally:
        return self.take(np.flatnonzero(self.values == value))

    def sizes(self) -> Floats:
        """The rows, the positives and the negatives of each window."""
        totals = self.tally.totals
        return np.array([totals.sum(axis=0) + self.tally.rejected.sum(axis=0), totals[POSITIVE], totals[NEGATIVE]])

    def picked(self, groups: Ints) -> GroupedTally:
        """Group i is the former groups[i]."""
        return self.regrouped(groups, groups + 1)

    def regrouped(self, firsts: Ints, ends: Ints) -> GroupedTally:
        """Group i is made of the windows of the groups from firsts[i] up to ends[i]. Nothing is added up."""
        starts, stops = self.groups.searchsorted(firsts), self.groups.searchsorted(ends)
        return replace(self.take(ranges(starts, stops)), groups=np.arange(len(firsts)).repeat(stops - starts))

    def added(self, firsts: Ints, ends: Ints) -> GroupedTally:
        """Group i is the sum of the groups from firsts[i] up to ends[i], value by value."""
        parts = self.regrouped(firsts, ends)
        names, codes = factorize_names(parts.values)
        keys, into = factorize(parts.groups * len(names) + codes)
        return GroupedTally(parts.tally.merged(into), keys // max(len(names), 1), names[keys % max(len(names), 1)])
