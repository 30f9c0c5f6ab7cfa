"""Some samples side by side. Pages and reports share these."""

from collections.abc import Iterator, Mapping

from rocmon.dashboards import words
from rocmon.dashboards.figures.compare import overlay_figure
from rocmon.dashboards.ui import widgets
from rocmon.dashboards.ui.specs import Chart, Spec
from rocmon.dashboards.ui.tables import Cell, Column, Table
from rocmon.metrics.catalog import METRICS
from rocmon.metrics.numbers import TITLES, side_by_side_rows
from rocmon.metrics.sample import Sample


def overlay(samples: Mapping[str, Sample]) -> Spec:
    """None if no sample has a curve."""
    if not any(sample.has_curve for sample in samples.values()):
        return None
    title = f"ROC curves{' ≈' * any(sample.approximate for sample in samples.values())}"
    about = "The higher curve ranks better. A mark is where a model operates, at its cut-off."
    return widgets.card(title, Chart("roc", "Overlaid ROC curves", overlay_figure(samples)), about=about)


def side_by_side(samples: Mapping[str, Sample]) -> Table[str]:
    """A column for each sample."""

    def meaning(name: str) -> str:
        return words.explanation(name) if name in METRICS else ""

    def columns(heading: str, sample: Sample) -> Iterator[Column[str]]:
        def cell(name: str) -> Cell:
            if name not in METRICS:
                return Cell((words.cutoff if name == "threshold" else words.count)(sample.numbers[name]))
            return widgets.value_cell(name, sample.numbers, sample.is_approximate(name))

        yield Column(heading, heading, sample.numbers.values.get, cell, numeric=True)
        yield Column(f"{heading}_low", None, lambda name: sample.numbers.values.get(f"{name}_low"))
        yield Column(f"{heading}_high", None, lambda name: sample.numbers.values.get(f"{name}_high"))

    rows = [
        name
        for name in side_by_side_rows([each.numbers for each in samples.values()], words.HEADLINES)
        if name != "auc_se"
    ]
    every: list[Column[str]] = [
        Column("metric", "Metric", str, lambda name: Cell(TITLES[name], tone="name" * (name in words.HEADLINES))),
        *(each for item in samples.items() for each in columns(*item)),
        Column("meaning", "Meaning", meaning, lambda name: Cell(meaning(name), tone="aside")),
    ]
    return Table("sides", "Side by side", every, rows, page_size=len(rows), sortable=False)
