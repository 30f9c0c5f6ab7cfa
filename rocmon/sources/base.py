"""What every source offers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

from rocmon.arrays import Ints
from rocmon.config import Settings
from rocmon.errors import SourceError, did_you_mean, listing
from rocmon.sources.parsing.columns import Column
from rocmon.sources.parsing.times import TimeParser
from rocmon.windows import NO_TIME, Day, Moment, Span


@dataclass(frozen=True)
class Role:
    """What a column is read for: a key of the configuration, and its place if that key is a list."""

    key: str
    place: int = 0


TIME, LABEL, MODEL, PREDICTION, ID = map(Role, ("time", "label", "model", "prediction", "id"))
ROW_COUNT = Role("row_count")
"""How many rows each one stands for, where the database counted them."""
LAST_TIME = Role("last_time")
"""Where the database grouped rows, the latest time of each group. `TIME` is then its earliest."""


@dataclass(frozen=True)
class Chunk:
    """Some of what a source sent, not yet interpreted."""

    columns: Mapping[Role, Column]
    sizes: Ints | None = None
    """If rows came packed, how many are in each group. Scores and ids are then by row, the rest by group."""


@dataclass(frozen=True)
class Extent:
    days: Span
    rows: int


class UpdateMark(TypedDict):
    """What a pass saw of `updated_at`. The store keeps it as JSON."""

    values: list[Any]
    """The largest ones of recent passes, in order."""
    seen_at: list[int]
    rows: list[int]
    """Of the days before `until`: those with the first value, and then those above each value up to the next."""
    until: int


class Source(ABC):
    """A monitor's rows. Methods may be called from several threads at once."""

    time_parser: TimeParser
    sliceable = False
    """Whether some days can be read without reading all. If not, any read gives every row."""
    decimal_commas = False
    """Whether numbers in text may be written with them."""

    @abstractmethod
    def read(self, spans: Sequence[Span], expected_rows: int) -> Iterator[Chunk]:
        """At least the rows of these days, in any order."""

    @abstractmethod
    def label_values(self) -> set[str]:
        """The canonical labels that occur anywhere in the source."""

    def extent(self, span: Span) -> Extent | None:
        """Roughly which days of a span have rows, and how many rows, if that can be told cheaply."""
        return None

    def days_with_rows(self, span: Span) -> Span:
        """Roughly from the first to the last within a span, if that can be told cheaply."""
        return NO_TIME

    def updated_days(self, mark: UpdateMark | None, now: Moment, recent: Day) -> tuple[set[Day], UpdateMark | None]:
        """The days with rows that `updated_at` shows to have changed since a mark, and the next mark.

        The days from `recent` on are read in any case.
        """
        return set(), None

    def lacks_index(self) -> bool:
        """Whether this is known to be a table that has no index on its time column."""
        return False

    def close(self) -> None:  # noqa: B027
        """End running queries and let go of the source."""


def segment_roles(settings: Settings) -> dict[str, Role]:
    """By column. One that several segments have is read once."""
    columns = dict.fromkeys(column for own in settings.segment_columns.values() for column in own)
    return {column: Role("segments", place) for place, column in enumerate(columns)}


def find_roles(settings: Settings, available: Sequence[str], holder: str) -> dict[Role, str]:
    """The source's own spelling of each configured column."""
    roles = {role: getattr(settings, role.key) for role in (TIME, LABEL, MODEL, PREDICTION, ID)}
    roles |= {role: name for name, role in segment_roles(settings).items()}
    roles |= {Role("score", place): name for place, name in enumerate(settings.score)}
    return {role: find_column(name, available, holder, role.key) for role, name in roles.items() if name}


def matching_columns(name: str, available: Sequence[str]) -> list[str]:
    """The columns with this name, or else those that differ only in case, spaces or underscores."""
    exact = [column for column in available if column == name]
    return exact or [column for column in available if plain(column) == plain(name)]


def find_column(name: str, available: Sequence[str], holder: str, key: str) -> str:
    matches = matching_columns(name, available)
    if len(matches) > 1:
        raise SourceError(f'the {holder} has {len(matches)} columns named "{name}". Rename all but one.', key)
    if not matches:
        has = f"It has: {listing(filter(None, available), 60)}.{did_you_mean(name, available)}"
        raise SourceError(f'the {holder} has no column "{name}".\n{has}', key)
    return matches[0]


def plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip()).casefold()
