"""Columns as drivers and files hand them over, turned into numpy arrays.

Arrow imports pandas the first time it converts from or to Python or numpy, which takes longer than a routine
pass. The usual paths here avoid that.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from rocmon.arrays import Array, Floats, Mask, factorize, offsets_of
from rocmon.errors import SourceError
from rocmon.labels import UNLABELLED, USUAL

type Column = Any
"""A sequence of Python values, a numpy array or an Arrow array."""

NONE = "(none)"
_ROWS_FOR_EXAMPLES = 200
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


@dataclass(frozen=True)
class Coded:
    """A column as its distinct values, and each row's place among them."""

    values: Sequence[object]
    codes: Array

    def mapped(self, code_of: Callable[[object], int], dtype: type = np.uint8) -> Array:
        """A small number for each row, worked out once for each value."""
        return np.array(list(map(code_of, self.values)), dtype)[self.codes]

    def only(self, rows: Array | slice) -> Coded:
        """Some rows, and just the values that they have."""
        if isinstance(rows, slice) and rows == slice(None):
            return self
        used, codes = factorize(self.codes[rows])
        return Coded([self.values[place] for place in used.tolist()], codes)


def coded(column: Column) -> Coded:
    if not isinstance(column, pa.Array):
        places: dict[object, int] = {}
        codes = np.array([places.setdefault(value, len(places)) for value in column], np.int32)
        return Coded(list(places), codes)
    encoded = as_arrow(column).dictionary_encode(null_encoding="encode")
    return Coded(encoded.dictionary.to_pylist(), as_numpy(encoded.indices))


def as_numpy(column: pa.Array) -> Array:
    """A column of numbers, with NaN for nulls."""
    return np.asarray(column.to_numpy(zero_copy_only=False) if column.null_count else np.from_dlpack(column))


def as_arrow(column: Column) -> pa.Array:
    if isinstance(column, pa.Array):
        return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
    if set(map(type, column)) != {str}:
        return pa.array(column)
    texts = list(map(str.encode, column))
    buffers = offsets_of(np.array(list(map(len, texts)))), b"".join(texts)
    return pa.Array.from_buffers(pa.large_string(), len(texts), [None, *map(pa.py_buffer, buffers)])


def as_bytes(column: Column) -> pa.Array:
    """Bytes as they are, and any other values as their text."""
    array = as_arrow(column)
    with suppress(pa.ArrowNotImplementedError):
        return array.cast(pa.large_binary())
    return array.cast(pa.large_string()).cast(pa.large_binary())


def name_of(value: object) -> str:
    """The name of a model or a segment value."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        value = None if np.isnan(value) else int(value) if value.is_integer() else value
    text = value.decode(errors="replace") if isinstance(value, bytes) else "" if value is None else str(value)
    return {"": NONE, "\x00": "0", "\x01": "1"}.get(text) or normalize("NFC", text.replace("\x00", "\ufffd"))


def numbers(column: Column, key: str = "score", decimal_commas: bool = False) -> Floats:
    """A column as doubles, with NaN for whatever is not a number.

    Where other columns may have `decimal_commas`, the point in 1.712 may mark thousands.
    """
    if not isinstance(column, pa.Array) and not any(isinstance(value, str) for value in _first(column)):
        return np.asarray(column, np.float64)
    array = as_arrow(column)
    if pa.types.is_decimal(array.type):
        array = array.cast(pa.string())  # Only the way through text gives the nearest double.
    try:
        with suppress(pa.ArrowInvalid):
            if not decimal_commas:
                return as_numpy(array.cast(pa.float64(), safe=False))
        return _typed_numbers(array.cast(pa.string()), key, decimal_commas)
    except pa.ArrowNotImplementedError:
        raise SourceError(f"the column holds {array.type}, not numbers.", key) from None


def examples(column: Column, rows: Mask) -> set[str]:
    """What a few of the marked rows hold, unless they are empty."""
    values = [column[row] for row in np.flatnonzero(rows)[:_ROWS_FOR_EXAMPLES].tolist()]
    texts = {name_of(value.as_py() if isinstance(value, pa.Scalar) else value) for value in values}
    return {text for text in texts - {NONE, "inf", "-inf"} if USUAL.classify(text) != UNLABELLED}


def _first(column: Column) -> list[object]:
    return [next((value for value in column if value is not None), None)]


def _typed_numbers(texts: pa.Array, key: str, decimal_commas: bool) -> Floats:
    """Numbers as people and spreadsheets write them: 0,7 or 1,234.5 or 70%."""
    import pyarrow.compute as pc

    def matching(pattern: str) -> pa.Array:
        return pc.fill_null(pc.match_substring_regex(texts, pattern), False)

    def grouped(by: str, point: str) -> pa.Array:
        return matching(rf"^[+-]?[1-9]\d{{0,2}}([{by}]\d{{3}})+([{point}]\d*)?$")

    def is_decimal_mark(mark: str, other: str) -> bool:
        uses = pc.and_not(matching(rf"^[+-]?[\d{other}]*[{mark}]\d+([eE].*)?$"), grouped(mark, other))
        return bool(pc.any(uses).as_py())

    for pattern, replacement in (r"[\s\p{Zs}'’]", ""), ("−", "-"), ("%$", "e-2"):
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    comma = is_decimal_mark(",", ".")
    if comma == is_decimal_mark(".", ","):
        for name, marks in ("comma", (",", ".")), ("point", (".", ",")):
            if (name == "comma" or comma or decimal_commas) and pc.any(doubtful := grouped(*marks)).as_py():
                raise SourceError(
                    f'the {name} in "{texts.filter(doubtful)[0]}" could mark decimals or thousands. Save the file '
                    "with commas between the columns, decimal points, and no thousands separators.",
                    key,
                )
    by, point = (".", ",") if comma else (",", ".")
    texts = pc.if_else(grouped(by, point), pc.replace_substring(texts, by, ""), texts)
    texts = pc.replace_substring(texts, ",", ".")
    return as_numpy(pc.if_else(matching(_NUMBER), texts, None).cast(pa.float64()))
