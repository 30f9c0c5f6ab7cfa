"""Tables as CSV."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

# A spreadsheet runs a cell that starts so, and one set to another delimiter may start a cell within ours.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=\s*[=+\-@])")


def write_csv(file: TextIO, names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write a table that is safe to open in a spreadsheet: text that it would run gets an apostrophe."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_inert, names))
    writer.writerows([_inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def _inert(text: str) -> str:
    return _FORMULA.sub(r"\1'", text)
