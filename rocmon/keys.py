"""What a series of windows is about."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

WHOLE = ""
"""Stands for the segment and its value where a series is about the whole model."""
FOLDED = "(small groups)"
"""The segment value of all rows whose own is not shown."""


def crossed(values: Iterable[str]) -> str:
    """The value of a crossed segment. A slash within one of its values gets a backslash, as does a backslash."""
    return "/".join(re.sub(r"[\\/]", r"\\\g<0>", value) for value in values)


def uncrossed(value: str) -> list[str]:
    """Its values, still with those backslashes."""
    return re.findall(r"(?:\\.|[^\\/])+", value, re.DOTALL)


@dataclass(frozen=True, order=True)
class SeriesKey:
    """A model, or one value of one of its segments."""

    monitor: str
    model: str
    segment: str = WHOLE
    value: str = WHOLE

    @property
    def whole(self) -> SeriesKey:
        return replace(self, segment=WHOLE, value=WHOLE)

    @property
    def path(self) -> str:
        """How people name a model among several monitors."""
        return f"{self.monitor}/{self.model}"

    @property
    def is_whole(self) -> bool:
        return self.segment == WHOLE
