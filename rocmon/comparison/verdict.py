"""Which of two sides is better, allowing for the variation between days."""

import math
from dataclasses import dataclass

import numpy as np

from rocmon.comparison.populations import Populations, like_for_like
from rocmon.comparison.sides import Side, shared_days
from rocmon.metrics.catalog import Metric
from rocmon.metrics.differences import SHORTEST_BLOCK, Difference, blocks, paired, unpaired
from rocmon.metrics.intervals import Z
from rocmon.windows import Span, dates

VERDICT_CAVEAT = (
    "Between two equal models, about one verdict in twenty names a winner by chance. That rate is for one look "
    "at one pair: looking every day, or at many pairs or metrics, raises it."
)
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Verdict:
    first: str
    second: str
    metric: Metric
    difference: Difference
    paired: bool
    """Whether both are measured on the same days. If they share too few, each is measured on its own."""
    blocks: tuple[int, int]
    """How many blocks of days gave a value, for each side."""
    dates: tuple[str, str]
    means: tuple[float, float]
    """Of each side's blocks."""
    populations: Populations
    withheld: str | None
    """Why no difference would name a winner, and what would lift that."""

    @property
    def winner(self) -> str | None:
        if self.withheld or not self.difference.sign:
            return None
        return self.first if (self.difference.sign > 0) == (self.metric.better == "higher") else self.second

    @property
    def headline(self) -> str:
        if self.winner:
            loser = self.second if self.winner == self.first else self.first
            return f"{self.winner} is better than {loser} on {self._title}."
        yet = " yet" * (not self.withheld)
        return f"Cannot tell{yet} whether {self.first} or {self.second} is better on {self._title}."

    @property
    def explanation(self) -> str:
        parts = [] if self.populations.are_same else ["They did not score the same rows."]
        if (within := self.populations.within) and min(self.blocks):
            first, second = self.means
            parts.append(
                f"Within the shared values of {within}, {self.first} has {first:.3f} and {self.second} {second:.3f}."
            )
        elif parts and self.winner:
            parts.append("Unless they were split at random, add the column that tells them apart to segments.")
        return " ".join([*parts, self.withheld or self._test])

    @property
    def _test(self) -> str:
        """Which difference was tested, with its interval, or what is lacking to test it."""
        found = self.difference
        if math.isnan(found.value):
            needs = {"matrix": "a threshold", "probabilities": "probabilities"}.get(self.metric.needs, "scores")
            return f"One has no value. That takes labels and {needs}, and there is none when {self.metric.undefined}."
        stated = f"The difference, {self.first} minus {self.second}, is {_signed(found.value)}"
        if min(self.blocks) < 2:
            lacking = f"{2 * SHORTEST_BLOCK} days or more of labels {'for both' if self.paired else 'on each side'}"
            return f"{stated} so far. To tell that from the variation between days takes {lacking}."
        if math.isnan(found.standard_error):
            return f"{stated} in every block of days, so there is no variation to judge it by."
        interval = f"(95% interval {_signed(found.low)} to {_signed(found.high)})"
        if self.paired:
            basis = f"{self.blocks[0]} blocks of a week or more, on the days that both have from {self.dates[0]}"
            return f"{stated} {interval}. That is the mean difference over {basis}."
        return (
            f"{stated} {interval}. That sets the mean of {self.blocks[0]} blocks of a week or more against the mean "
            f"of {self.blocks[1]}. They share too few days, so the cause may be the time and not the model."
        )

    def __str__(self) -> str:
        return f"{self.headline} {self.explanation}"

    @property
    def _title(self) -> str:
        title = self.metric.title
        return title.lower() if title[1:].islower() and self.metric.name != "brier" else title


def _signed(value: float) -> str:
    """With enough decimals to show on which side of zero it lies."""
    return f"{value:+.{3 if abs(value) >= 0.001 or not value else 6}f}"


def judge(first: Side, second: Side, metric: Metric) -> Verdict:
    sides, common = [first, second], shared_days([first, second])
    shared, populations = common is not None, Populations()
    if common is not None:
        sides = [side.on(common) for side in sides]
    spans = [Span.around(days) if len(days := side.labelled_days) else side.days for side in sides]
    if shared:
        populations, (one, other) = like_for_like(sides, blocks(spans[0]), metric)
    else:
        one, other = (side.measure(metric, blocks(span)) for side, span in zip(sides, spans, strict=True))
    if shared:
        both = np.isfinite(one - other)
        one, other = one[both], other[both]
    else:
        one, other = one[np.isfinite(one)], other[np.isfinite(other)]
    difference = (paired if shared else unpaired)(one, other)
    if difference.value and difference.standard_error < _ROUNDING:
        # Blocks of a few rows can agree exactly by chance, which is no ground to be sure.
        error = math.hypot(_sampling_error(first, metric), _sampling_error(second, metric))
        difference = Difference(difference.value, error)
    counts, periods = (len(one), len(other)), (dates(spans[0]), dates(spans[1]))
    means = (float(one.mean()), float(other.mean())) if min(counts) else (math.nan, math.nan)
    reasons = ((side.name, side.why_unjudgeable(metric)) for side in (first, second))
    withheld = next((f"{name} cannot be judged. {why}" for name, why in reasons if why), populations.differ)
    return Verdict(first.name, second.name, metric, difference, shared, counts, periods, means, populations, withheld)


def _sampling_error(side: Side, metric: Metric) -> float:
    """Going by the metric's own interval. NaN if it has none."""
    low, high = side.sample.numbers.interval(metric.name) or (math.nan, math.nan)
    return (high - low) / (2 * Z)
