"""What a series of windows is about."""

from dataclasses import dataclass, replace

WHOLE = ""
"""Stands for the segment and its value where a series is about the whole model."""


@dataclass(frozen=True, order=True)
class SeriesKey:
    """A model, or one value of one of its segments."""

    monitor: str
    model: str
    segment: str = WHOLE
    value: str = WHOLE

    @property
    def whole(self) -> "SeriesKey":
        return replace(self, segment=WHOLE, value=WHOLE)

    @property
    def path(self) -> str:
        """How people name a model among several monitors."""
        return f"{self.monitor}/{self.model}"

    @property
    def is_whole(self) -> bool:
        return self.segment == WHOLE
