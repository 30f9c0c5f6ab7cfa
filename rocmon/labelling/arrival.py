"""Which of a model's days have their labels in, going by the level at which its older days settled."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rocmon.arrays import Floats, Mask, run_edges
from rocmon.labelling.stretches import STANDARD_ERRORS, LabelCounts, Stretch, stretches_of, tolerance
from rocmon.windows import Day, Span

NEGLIGIBLE = 0.05
"""The share of its labels that a window may lack, in gaps among the settled days."""

_DAYS_TO_RAISE_LEVEL, _DAYS_TO_LOWER_LEVEL, _LABELS_TO_LOWER_LEVEL = 7, 28, 100
_GAPS_TO_BE_USUAL = 4
_RARE = 0.001
_UNSETTLED = 100.0
"""What a day that has not settled counts as lacking, so that its month or year is not final either."""


@dataclass(frozen=True)
class Wait:
    """Some days whose labels are not all in."""

    start: Day
    end: Day
    lacking: float
    """As a share of their rows."""
    is_bare: bool
    """Whether the days around are mostly unlabelled, so that a few rows may all have a label by being of one class."""


@dataclass(frozen=True)
class Arrival:
    """What a model's days show of how its labels come."""

    waits: Sequence[Wait] = ()
    level: float | None = 1.0
    """The labelled share at which days settle. None until some have."""
    delay: int = 0
    """How many of the newest days have not reached it."""
    sooner: str | None = None
    """The class that is labelled sooner, "positives" or "negatives", if one is or may be."""

    def lacking(self, windows: LabelCounts) -> Floats:
        """For each day or base window, how many labels it lacks. Far more than its rows, if it has not settled."""
        if not self.waits:
            return np.zeros(len(windows))
        starts, ends, shares, are_bare = np.array([list(vars(each).values()) for each in self.waits]).T
        own = starts.searchsorted(windows.day, "right") - 1
        is_whole = (windows.unlabelled == 0) & ~((are_bare[own] > 0) & _has_one_class(windows))
        waits = (own >= 0) & (windows.day < ends[own]) & ~is_whole
        return np.asarray(shares[own] * (windows.labels + windows.unlabelled) * waits)

    def differences(self, other: Arrival) -> list[Span]:
        """The days on which the two may give another status."""
        if not (waits := {*self.waits} ^ {*other.waits}):
            return []
        days = np.arange(min(each.start for each in waits), max(each.end for each in waits))
        none, one = np.zeros(len(days), np.int64), np.ones(len(days), np.int64)
        # Of a window with one unlabelled row, and of one with one labelled row.
        probes = LabelCounts(days, none, none, one), LabelCounts(days, one, one, none)
        differs = np.any([self.lacking(each) != other.lacking(each) for each in probes], axis=0)
        return [Span.around(days[first:end]) for first, end in pairwise(run_edges(differs).tolist()) if differs[first]]


def learn_arrival(days: LabelCounts, has_delay: bool) -> Arrival:
    """From the days that have rows. With `label_delay`, only those wait that are bare and have one class."""
    stretches = stretches_of(days)
    levels, sizes = _levels(days, stretches), list(map(len, stretches))
    settled = Stretch.of(days, 0, len(levels))
    if not _has_settled(days, settled, levels[-1]):
        levels = levels[:0]
    end = len(levels)

    lacking = np.append(_gaps(days[:end], levels), np.full(len(days) - end, _UNSETTLED)) * (not has_delay)
    one_class = [each.is_bare and each.labels > 0 and 0 in (each.positives, each.negatives) for each in stretches]
    lacking[np.repeat(one_class, sizes)] = _UNSETTLED
    if end:
        lacking[:end][_lack_a_class(days[:end], settled.positives / settled.labels)] = 1
    are_bare = np.repeat([each.is_bare for each in stretches], sizes)
    waits = tuple(
        Wait(Day(days.day[first]), Day(days.day[after - 1]) + 1, float(lacking[first]), bool(are_bare[first]))
        for first, after in pairwise(run_edges(lacking, are_bare).tolist())
        if lacking[first]
    )
    if not end:
        return Arrival(waits, None, len(Span.around(days.day)), "positives" if settled.positives else "negatives")
    young = [Stretch.of(days, end, len(days)), *(each for each in stretches if each.first >= end)]
    skewed = next((each for each in young if each.mix_differs(settled, 2.5)), None)
    has_more = skewed and skewed.positives / skewed.labels > settled.positives / settled.labels
    sooner = skewed and ("positives" if has_more else "negatives")
    delay = len(Span.around(days.day[end:])) if end < len(days) else 0
    return Arrival(waits, float(levels[-1]), delay, sooner or None)


def _levels(days: LabelCounts, stretches: Sequence[Stretch]) -> Floats:
    """The share that each day should have, up to the last one that has reached the level of older ones."""
    reference, levels = stretches[0], [stretches[0].share] * len(stretches[0])
    for each in stretches[1:]:
        has_reached = each.share >= reference.share - tolerance(reference.share)
        if has_reached or _is_new_level(days, each, reference, each.first - len(levels)):
            levels += [min(reference.share, each.share)] * (each.first - len(levels)) + [each.share] * len(each)
            is_higher = each.share > reference.share and len(each) >= min(len(reference), _DAYS_TO_RAISE_LEVEL)
            reference = each if is_higher or not has_reached else reference
    return np.array(levels)


def _is_new_level(days: LabelCounts, stretch: Stretch, reference: Stretch, days_between: int) -> bool:
    """Whether fewer rows get a label for good: that came at once, has lasted, and leaves the mix of classes alone."""
    return (
        len(stretch) >= max(_DAYS_TO_LOWER_LEVEL, days_between + _days_to_settle(days, stretch.end, stretch.share))
        and stretch.labels >= _LABELS_TO_LOWER_LEVEL
        and not stretch.mix_differs(reference, 2.5, factor=1.1)
    )


def _days_to_settle(days: LabelCounts, end: int, level: float) -> float:
    """A slow rise looks level for a while. So the more rows a level leaves out, the longer it must have lasted."""
    return min(4 * (1 - level), 2) * np.count_nonzero(days.labels[end:])


def _has_settled(days: LabelCounts, oldest: Stretch, level: float) -> bool:
    """Among mostly positive labels, negatives that were still coming in would not show unless there were enough."""
    has_both = oldest.positives > 0 and oldest.negatives >= min(oldest.positives, 6 * math.sqrt(oldest.labels))
    has_lasted = np.count_nonzero(days.labels[: oldest.end]) >= _days_to_settle(days, oldest.end, level)
    return bool(has_lasted and (has_both or level >= 0.5))


def _gaps(days: LabelCounts, levels: Floats) -> Floats:
    """The share of its rows by which each settled day falls short, unless that is usual, as at weekends."""
    rows = days.labels + days.unlabelled
    short = levels - days.labels / rows
    is_gap = short > np.maximum(STANDARD_ERRORS * np.sqrt(levels * (1 - levels) / rows), NEGLIGIBLE)
    is_usual = is_gap[run_edges(is_gap)[:-1]].sum() >= _GAPS_TO_BE_USUAL
    return np.where(is_gap & ~is_usual, np.ceil(short * 100) / 100, 0)


def _lack_a_class(days: LabelCounts, prevalence: float) -> Mask:
    """The days that are mostly unlabelled, and have more labels of just one class than chance explains."""
    chance = np.where(days.positives, prevalence, 1 - prevalence) ** days.labels
    return (days.labels < days.unlabelled) & _has_one_class(days) & (chance < _RARE)


def _has_one_class(windows: LabelCounts) -> Mask:
    return np.asarray((windows.positives == 0) | (windows.positives == windows.labels))
