"""Rows that have been interpreted, on their way to a tally."""

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np
import pyarrow as pa

from rocmon import limits
from rocmon.arrays import Array, Floats, Mask, narrowed, stable_order
from rocmon.errors import SourceError
from rocmon.parallel import batched_by
from rocmon.windows import Day, date_of

# Lots this small stay in the processor's cache while they are counted.
PART_ROWS = 500_000


@dataclass(frozen=True)
class Rows:
    cells: Array
    """Each row's base window, as a place in a list that is kept beside the rows."""
    outcomes: Array
    scores: Floats
    segments: Array
    """Segment by row, as places in lists of values."""
    decisions: Mask | None
    repeats: Array | None
    """How many equal rows each stands for, where the database counted them."""
    ids: pa.Array | None

    @classmethod
    def empty(cls, segments: int) -> Rows:
        none = np.empty(0, np.uint8)
        return cls(none, none, np.empty(0), np.empty((segments, 0), np.int16), None, None, None)

    def __len__(self) -> int:
        return len(self.cells)

    def take(self, places: Array | slice) -> Rows:
        def taken(column: Any) -> Any:
            if isinstance(column, np.ndarray):
                return column[..., places] if isinstance(places, slice) else column.take(places, axis=-1)
            return None if column is None else column.take(np.r_[places])

        return Rows(*map(taken, vars(self).values()))


def joined_rows(parts: Sequence[Rows]) -> Rows:
    def joined(*columns: Any) -> Any:
        if isinstance(columns[0], np.ndarray):
            return np.concatenate(columns, axis=-1)
        return None if columns[0] is None else pa.concat_arrays(columns)

    return parts[0] if len(parts) == 1 else Rows(*map(joined, *(vars(part).values() for part in parts), strict=True))


class RowBuffer:
    """Takes rows in any order and gives them back some whole days at a time, so memory stays bounded."""

    def __init__(self, days_of_cells: Callable[[], Array]) -> None:
        self._days_of_cells = days_of_cells
        self._loose: list[Rows] = []
        self._file = SpooledTemporaryFile(1)  # noqa: SIM115 (It is only made on disk if rows spill.)
        self._positions: dict[Day, list[int]] = defaultdict(list)
        self._sizes: dict[Day, int] = defaultdict(int)

    def add(self, rows: Rows) -> None:
        if sum(map(len, self._loose)) + len(rows) > PART_ROWS:
            self._spill()
        if len(rows):
            self._loose.append(rows)

    def parts(self) -> Iterator[tuple[Day | None, Rows]]:
        """Rows in order of days. Each lot comes with the day that the next starts on, if there is one."""
        with self._file:
            if not self._positions:
                if self._loose:
                    yield None, self._gathered()
                return
            self._spill()
            lots = list(batched_by(self._sizes.__getitem__, PART_ROWS // 2, sorted(self._positions)))
            for days, following in zip(lots, [*(lot[0] for lot in lots[1:]), None], strict=True):
                yield following, joined_rows([self._load(at) for day in days for at in self._positions[day]])

    def _gathered(self) -> Rows:
        rows, self._loose = joined_rows(self._loose), []
        return rows

    def _spill(self) -> None:
        if not self._loose:
            return
        rows = self._gathered()
        distinct, places = np.unique(self._days_of_cells(), return_inverse=True)
        days = narrowed(places)[rows.cells]
        order = stable_order(days)
        edges = np.append(days[order].searchsorted(np.arange(len(distinct))), len(rows))
        for day, (start, end) in zip(distinct.tolist(), pairwise(edges.tolist()), strict=True):
            if start < end:
                self._positions[day].append(self._file.tell())
                self._sizes[day] += end - start
                pickle.dump(rows.take(order[start:end]), self._file, pickle.HIGHEST_PROTOCOL)
            if self._sizes[day] > limits.SCORES_IN_WINDOW:
                raise SourceError(
                    f"{date_of(day)} has over {limits.SCORES_IN_WINDOW:,} scores. "
                    "Set score_digits, so that the database sends counts."
                )

    def _load(self, position: int) -> Rows:
        self._file.seek(position)
        rows: Rows = pickle.load(self._file)
        return rows
