"""A monitor's rows in a file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rocmon.config import Settings
from rocmon.labels import canonical
from rocmon.sources.base import LABEL, TIME, Chunk, Source, find_roles
from rocmon.sources.files.file import File
from rocmon.sources.parsing.times import TimeParser
from rocmon.windows import Span


class FileSource(Source):
    def __init__(self, path: Path, settings: Settings) -> None:
        self._file = File(path, [settings.time, settings.label, *settings.score])
        self._roles = find_roles(settings, self._file.columns, "file")
        self.decimal_commas = self._file.decimal_commas
        self.time_parser = TimeParser(settings, self._file.kind(self._roles[TIME]))

    def read(self, spans: Sequence[Span], expected_rows: int) -> Iterator[Chunk]:
        for batch in self._file.batches(list(self._roles.values())):
            yield Chunk({role: batch[column] for role, column in self._roles.items()})

    def label_values(self) -> set[str]:
        batches = self._file.batches([self._roles[LABEL]])
        return {canonical(value) for batch in batches for value in batch[0].unique().to_pylist()}
