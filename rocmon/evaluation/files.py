"""Several score columns of a file against one outcome, with no configuration or store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import pyarrow as pa

from rocmon.arrays import Array, Floats
from rocmon.errors import ConfigError, SourceError, listing
from rocmon.evaluation.arrays import classify, model_facts, sample_of_rows
from rocmon.labels import NEGATIVE, POSITIVE, UNKNOWN, USUAL, Labels, canonical
from rocmon.metrics.differences import Difference, delong, p_value
from rocmon.metrics.sample import Sample
from rocmon.quality import DataWarning, model_warnings
from rocmon.sources.base import find_column
from rocmon.sources.files.file import File
from rocmon.sources.parsing.columns import Coded, coded, examples, numbers


@dataclass(frozen=True)
class Score:
    """A column of scores, and how to read it."""

    column: str
    threshold: float | None = None
    """None is 0.5 for probabilities."""
    lower_is_positive: bool = False


@dataclass(frozen=True)
class PairedTest:
    """DeLong's test of two AUCs, on the labelled rows that have both scores."""

    first: str
    second: str
    rows: int
    difference: Difference

    @property
    def p_value(self) -> float:
        return p_value(self.difference)


@dataclass(frozen=True)
class FileEvaluation:
    models: Mapping[str, Sample]
    """By the name of the score."""
    tests: Sequence[PairedTest]
    warnings: Sequence[DataWarning]


def evaluate_file(path: Path, label: str, scores: Sequence[Score], labels: Labels = USUAL) -> FileEvaluation:
    (outcome, *columns), decimal_commas = _read(path, label, [score.column for score in scores])
    classes = _classes(coded(outcome), labels)
    models, ranks, warnings = {}, {}, list[DataWarning]()
    odd_labels = examples(outcome, classes == UNKNOWN)
    for score, column in zip(scores, columns, strict=True):
        name, values = score.column, _numbers(score.column, column, decimal_commas)
        models[name] = sample = sample_of_rows(classes, values, score.threshold, score.lower_is_positive)
        ranks[name] = -values if score.lower_is_positive else values
        odd = {"label": odd_labels, "score": examples(column, np.isnan(values))}
        warnings += model_warnings(model_facts(name, sample.numbers), odd, sample.threshold, in_file=True)
    tests = []
    for first, second in combinations(models, 2):
        rows = np.isin(classes, (NEGATIVE, POSITIVE)) & np.isfinite(ranks[first]) & np.isfinite(ranks[second])
        difference = delong(classes[rows] == POSITIVE, ranks[first][rows], ranks[second][rows])
        tests.append(PairedTest(first, second, int(rows.sum()), difference))
    return FileEvaluation(models, tests, warnings)


def _read(path: Path, label: str, scores: Sequence[str]) -> tuple[list[pa.Array], bool]:
    """The columns, and whether the file may have decimal commas."""
    try:
        file = File(path, [label, *scores])
        names = [find_column(name, file.columns, "file", "") for name in (label, *scores)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ConfigError(f'The column "{twice[0]}" is given twice. Name each one once.')
        batches = [batch for batch in file.batches(names) if len(batch)]
    except SourceError as error:
        raise ConfigError(f"Cannot evaluate: {error}") from None
    if not batches:
        raise ConfigError(f"{path} has no rows under its header.")
    columns = [pa.chunked_array([batch[name] for batch in batches]).combine_chunks() for name in names]
    return columns, file.decimal_commas


def _classes(column: Coded, labels: Labels) -> Array:
    if labels is USUAL and any(labels.classify(value) == UNKNOWN for value in column.values):
        found = listing(f'"{value}"' for value in sorted(set(map(canonical, column.values)) - {""}))
        raise ConfigError(f"The labels are {found}. Say which is which with --positive and --negative.")
    return classify(column, labels)


def _numbers(name: str, column: pa.Array, decimal_commas: bool) -> Floats:
    try:
        values = numbers(column, decimal_commas=decimal_commas)
    except SourceError as error:
        raise ConfigError(f'Cannot evaluate "{name}": {error}') from None
    if not np.isfinite(values).any():
        raise ConfigError(f'The column "{name}" holds no numbers. Its first value is "{column[0]}".')
    return values
