"""Every count and metric of some samples, side by side. Pages and documents share these."""

from collections.abc import Mapping
from dataclasses import replace

from dash.development.base_component import Component

from rocmon.dashboards import words
from rocmon.dashboards.data.samples import Sample
from rocmon.dashboards.figures.compare import overlay_figure
from rocmon.dashboards.ui import widgets
from rocmon.dashboards.ui.components import chart
from rocmon.dashboards.ui.tables import Cell, Column, Table, TableView
from rocmon.dashboards.view import Address
from rocmon.metrics.catalog import CELLS, METRICS

_COUNTS = {"n": "Predictions", "n_labelled": "Labelled", "n_rejected": "Rejected", "threshold": "Threshold"}
_COUNTS |= dict(zip(CELLS, ("True positives", "False alarms", "Misses", "True negatives"), strict=True))
_ROWS = dict.fromkeys((*words.HEADLINES, *_COUNTS, *(name for name in METRICS if not name.startswith("auc_"))))


def overlay(samples: Mapping[str, Sample]) -> Component | None:
    """None if no sample has a curve."""
    if not any(sample.has_curve for sample in samples.values()):
        return None
    title = f"ROC curves{' ≈' * any(sample.thinned for sample in samples.values())}"
    about = "The higher curve ranks better. A mark is where a model operates, at its cut-off."
    return widgets.card(title, chart("roc", "Overlaid ROC curves", overlay_figure(samples)), about=about)


def side_by_side(address: Address, samples: Mapping[str, Sample]) -> Component:
    """A column for each sample. A metric that none of them has is left out."""

    def value(sample: Sample, name: str) -> float | None:
        found: float | None = sample.threshold if name == "threshold" else sample.numbers.get(name)
        return round(found) if found is not None and name in _COUNTS and name != "threshold" else found

    def title(name: str) -> Cell:
        return Cell(METRICS[name].title if name in METRICS else _COUNTS[name], tone="name" * (name in words.HEADLINES))

    def meaning(name: str) -> str:
        return words.explanation(name) if name in METRICS else ""

    def columns(heading: str, sample: Sample) -> list[Column[str]]:
        def cell(name: str) -> Cell:
            if name not in METRICS:
                return Cell((words.cutoff if name == "threshold" else words.count)(value(sample, name)))
            return widgets.value_cell(name, sample.numbers, sample.is_rough(name))

        own = Column(heading, heading, lambda name: value(sample, name), cell, numeric=True)

        def end(suffix: str) -> Column[str]:
            return replace(own, name=heading + suffix, title=None, value=lambda name: value(sample, name + suffix))

        return [own, end("_low"), end("_high")]

    rows = [name for name in _ROWS if any(value(sample, name) is not None for sample in samples.values())]
    every = [Column("metric", "Metric", str, title), *(each for item in samples.items() for each in columns(*item))]
    every.append(Column("meaning", "Meaning", meaning, lambda name: Cell(meaning(name), tone="aside")))
    return TableView(address, Table("sides", "Side by side", every, rows, page_size=len(rows), sortable=False))
