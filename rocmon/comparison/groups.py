"""The values of one segment, each against the rest."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Literal

import numpy as np

from rocmon.errors import listing
from rocmon.metrics.calls import Calls, GroupNumbers, call_values
from rocmon.metrics.catalog import Metric
from rocmon.metrics.sample import Sample

_MOST_NAMED = 5


@dataclass(frozen=True)
class Contrast:
    """A group's metric beside that of the rest."""

    interval: tuple[float, float, float] | None
    """The value, and the ends of its interval."""
    rest: float | None
    call: Literal["lower", "higher"] | None
    is_few: bool
    is_withheld: bool = False

    @property
    def words(self) -> str:
        if self.is_withheld:
            return "Not judged"
        return self.call.title() if self.call else "Too few to tell" if self.is_few else "In line"


@dataclass(frozen=True)
class Group:
    value: str
    sample: Sample
    contrast: Contrast


@dataclass(frozen=True)
class Breakdown:
    segment: str
    metric: Metric
    groups: Sequence[Group]
    """Those that differ first, the worse ones and the surest leading, and then the largest."""
    withheld: str | None
    """Why there are no calls."""

    @classmethod
    def of(cls, segment: str, metric: Metric, samples: Mapping[str, Sample], withheld: str | None) -> Breakdown:
        numbers = [each.numbers for each in samples.values()]
        columns = (np.array([each[field.name] for each in numbers], np.float64) for field in fields(GroupNumbers))
        calls = call_values(metric, GroupNumbers(*columns))
        groups = list(map(Group, samples, samples.values(), contrasts(calls, is_withheld=bool(withheld)), strict=True))
        worse = "lower" if metric.better == "higher" else "higher"

        def rank(place: int) -> tuple[bool, float, float, str]:
            call, sureness = groups[place].contrast.call, abs(calls.strength[place])
            return call != worse, -sureness if call else 0, -numbers[place].defined("n"), groups[place].value

        return cls(segment, metric, [groups[place] for place in sorted(range(len(groups)), key=rank)], withheld)

    @property
    def values(self) -> list[str]:
        return [each.value for each in self.groups]

    @property
    def has_calls(self) -> bool:
        return any(each.contrast.call for each in self.groups)

    @property
    def headline(self) -> str:
        title, size = self.metric.title, len(self.groups)
        if self.withheld:
            return f"No group can be judged. {self.withheld}"
        named = {
            call: [each.value for each in self.groups if each.contrast.call == call] for call in ("lower", "higher")
        }
        if calls := [f"{call} for {listing(values, _MOST_NAMED)}" for call, values in named.items() if values]:
            return f"Against the rest, {title} is {', and '.join(calls)}."
        few = sum(each.contrast.is_few for each in self.groups)
        if few == size:
            return f"No group can be judged on {title}. That takes two with more labelled rows, so choose more dates."
        return f"None of the {size:,} groups differs from the rest on {title} by more than chance." + (
            f" {few:,} of them {'has' if few == 1 else 'have'} too few labelled rows to tell." * bool(few)
        )


def contrasts(calls: Calls, is_withheld: bool = False) -> list[Contrast]:
    words: dict[int, Literal["lower", "higher"]] = {} if is_withheld else {-1: "lower", 1: "higher"}
    triples = zip(*(each.tolist() for each in vars(calls.interval).values()), strict=True)
    return [
        Contrast(
            None if math.isnan(own[0]) else own, None if math.isnan(rest) else rest, words.get(sign), few, is_withheld
        )
        for own, rest, sign, few in zip(
            triples, calls.rest.tolist(), calls.signs.tolist(), calls.are_few.tolist(), strict=True
        )
    ]
