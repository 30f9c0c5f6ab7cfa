"""CSV and Parquet files."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from rocmon.errors import SourceError, cause
from rocmon.sources.base import plain
from rocmon.sources.parsing.times import Kind

_DELIMITERS = ",;\t|"
_HEAD_BYTES = 1 << 18
_HEAD_ROWS = 100
# A cell such as 0,9 where the comma cannot be a delimiter or mark thousands.
_DECIMAL_COMMA = re.compile(rb'(?m)[\t|"]-?(0,\d+|\d+,(\d\d?|\d{4,})) ?%?([\t|"\r]|$)')


class File:
    """A table in a file. `expected` names columns that help to tell a CSV's header from a title."""

    def __init__(self, path: Path, expected: Sequence[str] = ()) -> None:
        self._path = path
        self._parquet = None
        self.decimal_commas = False
        with self._explained():
            with pa.input_stream(path) as stream:
                head = stream.read(_HEAD_BYTES)
            if head.startswith(b"PAR1"):
                self._parquet = pa.parquet.read_schema(path)
                self.columns: list[str] = self._parquet.names
            else:
                self._delimiter, self._skipped_bytes, self.columns = self._layout(head, expected)
                self.decimal_commas = self._delimiter == ";" or bool(_DECIMAL_COMMA.search(head))

    def kind(self, column: str) -> Kind:
        return Kind.of_arrow(self._parquet.field(column).type) if self._parquet else Kind.TEXT

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        columns = list(dict.fromkeys(columns))
        with self._explained():
            if self._parquet:
                with pa.parquet.ParquetFile(self._path) as file:
                    yield from file.iter_batches(1 << 18, columns=columns)
                return
            rows = 0
            for batch in self._csv_batches():
                self._check_quotes(batch, rows)
                rows += len(batch)
                cells = [pc.utf8_trim_whitespace(batch[self.columns.index(name)].cast(pa.string())) for name in columns]
                filled = reduce(pc.or_, (pc.not_equal(column, "") for column in cells))
                yield pa.record_batch(cells, names=columns).filter(filled)

    def _layout(self, head: bytes, expected: Sequence[str]) -> tuple[str, int, list[str]]:
        """The delimiter, the length of all up to the end of the header, and the header."""
        if b"\0" in head:
            raise SourceError(
                f"{self._path} is neither Parquet nor UTF-8 text. From a spreadsheet, save it as CSV UTF-8. "
                f'A SQLite database is written "sqlite:///{self._path.name}".'
            )
        lines = head.splitlines(keepends=True)[:_HEAD_ROWS]
        wanted = set(map(plain, expected))
        candidates = []
        for delimiter in _DELIMITERS:
            reader = csv.reader((line.decode("utf-8-sig", "replace") for line in lines), delimiter=delimiter)
            rows = [([cell.strip() for cell in row], reader.line_num) for row in reader]
            widths = Counter(len(row) for row, _ in rows)
            for row, end in rows:
                names = [cell for cell in row if cell[:1].isalpha()]
                fit = (len(wanted.intersection(map(plain, row))), len(names) * widths[len(row)] * (len(row) > 1))
                candidates.append((fit, -end, delimiter, row))
        if not candidates:
            raise SourceError(f"{self._path} is empty. It needs a header line that names the columns.")
        _, end, delimiter, header = max(candidates)
        return delimiter, sum(map(len, lines[:-end])), header

    def _csv_batches(self) -> Iterator[pa.RecordBatch]:
        """Every column as bytes, so that text which is not UTF-8 only matters in those that are used."""
        width = len(self.columns)
        schema = pa.schema((str(place), pa.binary()) for place in range(width))
        ragged: dict[int, str] = {}

        def set_aside(row: pa.csv.InvalidRow) -> str:
            ragged[row.number] = row.text
            return "skip"

        reading = pa.csv.ReadOptions(use_threads=False, block_size=1 << 23, column_names=schema.names)
        parsing = pa.csv.ParseOptions(delimiter=self._delimiter, newlines_in_values=True, invalid_row_handler=set_aside)
        with pa.input_stream(self._path) as stream:
            stream.read(self._skipped_bytes)
            try:
                yield from pa.csv.open_csv(stream, reading, parsing, pa.csv.ConvertOptions(column_types=schema))
            except pa.ArrowInvalid as error:
                if "Empty CSV file" not in str(error):
                    raise
        # Some programs leave off a row's empty last cells, or add some.
        rows = [row + [""] * width for row in csv.reader(ragged.values(), delimiter=self._delimiter)]
        for (number, text), row in zip(ragged.items(), rows, strict=False):
            if any(cell.strip() for cell in row[width:]) or text.count('"') % 2:
                raise self._misfit(number)
        if rows:
            yield pa.record_batch([[row[place] for row in rows] for place in range(width)], schema=schema)

    def _check_quotes(self, batch: pa.RecordBatch, rows_before: int) -> None:
        """A quote that is left open swallows the rows after it, into one cell."""
        cell, delimiter = rf"[^\r\n{self._delimiter}]*", f"[{self._delimiter}]"
        whole_row = rf"[\r\n]({cell}{delimiter}){{{len(self.columns) - 1}}}{cell}([\r\n]|$)"
        for column in batch.columns:
            broken = column.filter(pc.match_substring(column, "\n"))
            swallowed = broken.filter(pc.match_substring_regex(broken, whole_row))
            if len(swallowed := swallowed.filter(pc.match_substring_regex(swallowed, r"\n.*\d"))):
                raise self._misfit(rows_before + column.index(swallowed[0]).as_py() + 1)

    def _misfit(self, row: int) -> SourceError:
        """Without the row's text, which may hold anything, and would go out in an alert."""
        return SourceError(
            f"row {row:,} under the header of {self._path} does not fit the header's {len(self.columns)} columns. "
            f'Put quotes around any value that holds a "{self._delimiter}", and close each quote.'
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise SourceError(f"there is no file {self._path}. Check the path.") from None
        except (OSError, pa.ArrowException, csv.Error) as error:
            fix = "Save it as CSV UTF-8." if "UTF8" in str(error) else "Check that it is a whole CSV or Parquet file."
            raise SourceError(f"{self._path} cannot be read: {cause(error)}. {fix}") from None
