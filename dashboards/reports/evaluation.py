"""The one-off evaluation of a file."""

import math
from collections.abc import Mapping, Sequence

from rocmon.dashboards import words
from rocmon.dashboards.reports.document import document
from rocmon.dashboards.ui import sheets, widgets
from rocmon.dashboards.ui.tables import Cell, Column, Table
from rocmon.metrics.differences import Difference, p_value
from rocmon.metrics.sample import Sample

Pair = tuple[str, str]


def evaluation_document(
    file: str, label: str, samples: Mapping[str, Sample], tests: Mapping[Pair, Difference], warnings: Sequence[str]
) -> str:
    paired = widgets.card(
        "DeLong's paired test",
        Table("tests", "Paired tests", _test_columns(tests), list(tests)),
        about="On the labelled rows that have both scores, taken as independent. "
        "The p-values are two-sided, and not adjusted for the number of pairs.",
    )
    content = [
        widgets.title(file, f"How well does each score predict {label}?"),
        *(widgets.notice(warning, "warn") for warning in warnings),
        sheets.overlay(samples),
        paired if tests else None,
        widgets.card("Metrics", sheets.side_by_side(samples), about="With 95% intervals."),
    ]
    return document(f"{file} · rocmon evaluation", content)


def _test_columns(tests: Mapping[Pair, Difference]) -> list[Column[Pair]]:
    def difference(pair: Pair) -> Cell:
        found = tests[pair]
        value, low, high = (words.change("auc", each) for each in (found.value, found.low, found.high))
        return Cell(words.NONE if math.isnan(found.value) else value, f"{low} to {high}" * math.isfinite(found.low))

    def chance(pair: Pair) -> Cell:
        p = p_value(tests[pair])
        return Cell(words.NONE if math.isnan(p) else "< 0.0001" if p < 0.0001 else f"{p:.4f}")

    return [
        Column("pair", "Pair", " − ".join),
        Column("higher", "Higher AUC", lambda pair: {1: pair[0], -1: pair[1]}.get(tests[pair].sign, "Cannot tell")),
        Column("auc_difference", "AUC difference", lambda pair: tests[pair].value, difference, True),
        Column("p_value", "p", lambda pair: p_value(tests[pair]), chance, True),
    ]
