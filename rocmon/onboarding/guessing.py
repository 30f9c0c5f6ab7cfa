"""Telling from a sample which column is which."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from rocmon.arrays import Floats
from rocmon.config import Settings
from rocmon.config.urls import is_url
from rocmon.errors import SourceError
from rocmon.labels import UNLABELLED, USUAL, canonical
from rocmon.metrics.thresholds import are_probabilities
from rocmon.sources.base import plain
from rocmon.sources.files.file import File
from rocmon.sources.parsing.columns import name_of, numbers
from rocmon.sources.parsing.times import Kind, TimeParser
from rocmon.sources.sql.database import Database

TIMEOUT = 120
_SAMPLE_ROWS = 5000
_MOST_SEGMENT_VALUES = 30
_MOST_LABELS = 6
# Lab values have many such as <3.
_MOSTLY = 0.6


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(f"(^|_)({pattern})($|_)")


_TIME = _words(r"ts|at|on|time|timestamp|date|datetime|day|epoch")
_PREDICTED = _words(r"pred|predicted|prediction|scored|inference|decision|flag|flagged|y_?hat")
_UPDATED = _words(r"updated?|modified|changed")
_LATER = _words(r"label|labell?ed|outcome|resolved|closed|discharged?|birth|dob")
_LABEL = _words(r"label|target|y|y_true|outcome|actual|truth|is|class")
_SCORE = _words(r"scores?|prob|proba|probability|p|risk|logit|confidence|pred|prediction")
_MODEL = _words(r"model|version")


@dataclass(frozen=True)
class ColumnSample:
    """Some of a table's values, column by column, as text."""

    columns: Mapping[str, Sequence[str | None]]

    @classmethod
    def of(cls, location: str, table: str | None) -> ColumnSample:
        if not is_url(location):
            file = File(Path(location))
            names = [name for name in file.columns if name and file.columns.count(name) == 1]
            first = next(file.batches(names), None)
            return cls({name: _texts(first[name][:_SAMPLE_ROWS].to_pylist() if first else []) for name in names})
        with closing(Database(location, TIMEOUT, table, None)) as database:
            rows = database.first_rows(_SAMPLE_ROWS)
        return cls({name: _texts(row[place] for row in rows) for place, name in enumerate(database.columns)})

    def values(self, column: str) -> set[str]:
        """The distinct values, as labels are compared."""
        return {value for value in map(canonical, set(self.columns[column])) if USUAL.classify(value) != UNLABELLED}

    def numbers(self, column: str) -> Floats:
        return numbers(pa.array(self.columns[column], pa.string()))

    def readable_times(self, column: str, time_format: str | None = None) -> int:
        """How many there are. Raises what a pass would."""
        settings = Settings(time=column, label="-", score=("-",), time_format=time_format)
        return int(TimeParser(settings, Kind.TEXT).read(pa.array(self.columns[column], pa.string())).readable.sum())

    def times(self) -> list[str]:
        """The likeliest time columns. One alone means that it is obvious."""
        found = [name for name in self.columns if self._is_time(name)]
        found = [name for name in found if not _has(name, _UPDATED, _LATER)] or found
        return _preferring(found, _PREDICTED)

    def updated_at(self, time: str) -> list[str]:
        return [name for name in self.columns if name != time and _has(name, _UPDATED) and self._is_time(name)]

    def labels(self) -> list[str]:
        sizes = {name: len(self.values(name)) for name in self.columns if not _has(name, _PREDICTED, _MODEL)}
        named = [name for name in sizes if _has(name, _LABEL) and sizes[name] <= _MOST_LABELS]
        two_valued = [name for name in sizes if sizes[name] <= 2]
        usual = [name for name in two_valued if sizes[name] and not USUAL.complaint(self.values(name))]
        return [name for name in named if not self._is_time(name)] or usual or two_valued

    def scores(self, taken: Iterable[str]) -> list[str]:
        """Columns named like scores, or else those that look like probabilities, or else all that hold numbers."""
        numeric = {name: found for name in self.columns if name not in taken and (found := self._numeric(name)).size}
        varied = [name for name, found in numeric.items() if len(set(found)) > 2 or (found % 1).any()]
        return _preferring(list(filter(self.is_like_a_score, varied)) or varied, _SCORE)

    def is_like_a_score(self, column: str) -> bool:
        return _has(column, _SCORE) or self.are_probabilities(column)

    def are_probabilities(self, column: str) -> bool:
        return bool(are_probabilities(self._numeric(column)).all())

    def decisions(self, label: str) -> list[str]:
        return [
            name
            for name in self.columns
            if name != label and _has(name, _PREDICTED) and 0 < len(self.values(name)) <= 2
        ]

    def models(self, taken: Iterable[str]) -> list[str]:
        return _preferring([name for name in self.columns if name not in taken and _has(name, _MODEL)], _words("model"))

    def segments(self, taken: Iterable[str]) -> list[str]:
        few = [
            name for name in self.columns if name not in taken and 1 < len(self.values(name)) <= _MOST_SEGMENT_VALUES
        ]
        return [name for name in few if not self._numeric(name).size and not self._is_time(name)]

    def _numeric(self, column: str) -> Floats:
        """A column's numbers, if that is what it mostly holds."""
        try:
            found = self.numbers(column)
        except SourceError:
            return np.empty(0)
        finite = found[np.isfinite(found)]
        return finite if len(finite) >= _MOSTLY * self._filled(column) else np.empty(0)

    def _is_time(self, column: str) -> bool:
        # Large numbers can be ids as well as times.
        if not self._filled(column) or (self._numeric(column).size and not _has(column, _TIME)):
            return False
        try:
            return self.readable_times(column) > self._filled(column) / 2
        except SourceError:  # Dates in a doubtful order are dates all the same.
            return True

    def _filled(self, column: str) -> int:
        return sum(USUAL.classify(value) != UNLABELLED for value in self.columns[column])


def _texts(values: Iterable[object]) -> list[str | None]:
    return [None if value in (None, "") or value != value else name_of(value) for value in values]


def _has(column: str, *patterns: re.Pattern[str]) -> bool:
    words = plain(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", column))
    return any(pattern.search(words) for pattern in patterns)


def _preferring(columns: list[str], pattern: re.Pattern[str]) -> list[str]:
    return [name for name in columns if _has(name, pattern)] or columns
