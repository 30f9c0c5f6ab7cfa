"""The pieces that pages are put together from."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from dash import html
from dash.development.base_component import Component

from rocmon.alerts.alert import Alert
from rocmon.dashboards import words
from rocmon.dashboards.data.scope import Scope
from rocmon.dashboards.ui.components import Own, as_json
from rocmon.dashboards.ui.tables import Cell, Column, Row, Spark, Table, TableView
from rocmon.dashboards.view import Address, NothingToShowError
from rocmon.metrics.catalog import METRICS, REJECTIONS
from rocmon.store.browsing import Numbers, StoredWindow

HEALTH = {
    "degraded": Cell("Degraded", tone="badge bad", tip="A watched metric is clearly below its baseline."),
    "alerting": Cell("Alerting", tone="badge bad", tip="An alert is firing."),
    "unjudgeable": Cell("Cannot judge", tone="badge warn", tip="A watched metric has too little to go on."),
    "learning": Cell("Learning", tone="badge", tip="It does not have enough final windows for a baseline yet."),
    "unwatched": Cell("Not watched", tone="badge", tip="Alerts are off, or no pass has judged it yet."),
    "healthy": Cell("Healthy", tone="badge good", tip="No watched metric is clearly below its baseline."),
    "retired": Cell("Retired", tone="badge", tip="It is no longer expected to predict."),
}
_NOTICEABLE = 0.02


def card(title: str, *content: Any, about: str = "", aside: Any = None, kind: str = "") -> Component:
    heading = html.Div([html.H2(title), html.P(about) if about else None])
    return html.Section([html.Header([heading, aside]), *content], className=f"card {kind}")


def row(*content: Any, kind: str) -> Component:
    return html.Div(list(content), className=kind)


def title(text: str, about: str, *beside: Any) -> Component:
    return html.Div([html.H1(text), *beside, html.P(about)], className="title")


def badge(cell: Cell) -> Component:
    tip: dict[str, Any] = {"data-tip": cell.tip}
    return html.Span(cell.text, className=cell.tone, tabIndex=0, **tip)


def notice(text: str, tone: str = "", link: tuple[str, str] | None = None) -> Component:
    return html.P([text, " ", html.A(link[0], href=link[1])] if link else text, className=f"notice {tone}")


def footnote(*parts: Any) -> Component:
    return html.P(list(parts), className="footnote")


def nothing(reason: NothingToShowError) -> Component:
    # Messages mark commands with backticks.
    advice = [html.Code(part) if place % 2 else part for place, part in enumerate(reason.advice.split("`"))]
    action = reason.action and html.A(reason.action[0], href=reason.action[1], className="button")
    return html.Section([html.H2(reason.title), html.P(advice), action], className="card nothing", role="status")


def tiles(name: str, cells: Mapping[str, Cell]) -> Component:
    """Headline numbers, by their titles."""
    return Own("Tiles", id=f"tiles-{name}", tiles=as_json(list(cells.items())))


def metric_cell(scope: Scope, metric: str, numbers: Numbers, status: str = "final", rough: bool = False) -> Cell:
    """A value above its interval, or why there is none."""
    if numbers[metric] is None:
        return Cell(words.NONE, "undefined", "faint", tip=scope.why_undefined(metric, numbers, status))
    return value_cell(metric, numbers, rough)


def value_cell(metric: str, numbers: Numbers, rough: bool = False) -> Cell:
    mark = "≈ " * (rough and numbers[metric] is not None)
    return Cell(mark + words.number(metric, numbers[metric]), words.interval(metric, numbers))


def metric_tile(cell: Cell, metric: str, numbers: Numbers, reference: float | None, against: str) -> Cell:
    """A metric's cell as a tile that explains itself, and says how far it is from a reference."""
    if numbers[metric] is None:
        return Cell(cell.text, cell.tip, cell.tone, tip=words.explanation(metric))
    tip = f"{words.explanation(metric)} 95% interval: {cell.note}."
    if reference is None:
        return replace(cell, tip=tip)
    note = f"{words.change(metric, numbers[metric] - reference)} {against}"
    return Cell(cell.text, note, change_tone(metric, numbers, reference), tip=tip)


def change_tone(metric: str, numbers: Numbers, reference: float) -> str:
    """A change has a colour only if it is of some size, and more than chance explains."""
    if abs(numbers[metric] - reference) < _NOTICEABLE:
        return ""
    return "worse" if numbers[f"{metric}_high"] < reference else "better" * (numbers[f"{metric}_low"] > reference)


def spark(windows: Sequence[StoredWindow], metric: str, baseline: float | None, alerts: Sequence[Alert]) -> Spark:
    episodes = [(a.began_at, a.ended_at or math.inf) for a in alerts if a.metric == metric]
    values: list[float | None] = []
    alerting: list[bool] = []
    for before, window in zip([*windows[:1], *windows], windows, strict=False):
        value, gap = window.numbers[metric] if window.status == "final" else None, before.end < window.start
        values += [None] * gap + [value and round(value, 3)]
        alerting += [False] * gap + [any(start < window.end and window.start < end for start, end in episodes)]
    return Spark(values, baseline, alerting)


def metric_columns(
    metric: str, numbers: Callable[[Row], Numbers], cell: Callable[[Row], Cell] | None
) -> list[Column[Row]]:
    """A metric's column, and for the download its interval's. Without `cell` it is only in the download."""

    def column(name: str) -> Column[Row]:
        heading = METRICS[metric].title if cell and name == metric else None
        return Column(name, heading, lambda row: numbers(row).get(name), cell, True, words.explanation(metric))

    return list(map(column, METRICS[metric].columns))


def row_counts(address: Address, numbers: Numbers) -> Component:
    """What became of the rows."""
    names = {"n": "Predictions", "n_labelled": "Labelled", "n_unlabelled": "Unlabelled"}
    rejected = {name: f"Rejected: {reason}" for name, reason in REJECTIONS.items() if numbers[name]}
    names |= rejected or {"n_rejected": "Rejected"}
    columns: list[Column[str]] = [
        Column("rows", "Rows", names.get),
        Column("count", "Count", lambda name: round(numbers[name]), numeric=True),
    ]
    return TableView(address, Table("rows", "Rows", columns, list(names), sortable=False))


def matrix(address: Address, numbers: Numbers, rough: bool = False) -> Component:
    names = {"tp": "true positives", "fn": "misses", "fp": "false alarms", "tn": "true negatives"}

    def column(name: str, heading: str, place: int) -> Column[tuple[str, str, str]]:
        def cell(line: tuple[str, str, str]) -> Cell:
            key = line[place]
            return Cell("≈ " * rough + words.count(numbers[key]), names[key], "right" if key[0] == "t" else "wrong")

        return Column(name, heading, lambda line: round(numbers[line[place]]), cell)

    columns = [Column("actual", "Actually", lambda line: line[0]), column("flagged", "Flagged", 1)]
    columns.append(column("not_flagged", "Not flagged", 2))
    lines = [("Positive", "tp", "fn"), ("Negative", "fp", "tn")]
    return TableView(address, Table("matrix", "Confusion matrix", columns, lines, sortable=False))
