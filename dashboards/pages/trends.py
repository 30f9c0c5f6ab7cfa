"""A metric over time, and one window up close."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from operator import attrgetter

from rocmon.dashboards import words
from rocmon.dashboards.data.estimates import EstimateView
from rocmon.dashboards.data.scope import Scope
from rocmon.dashboards.data.trends import Trend, trend_of
from rocmon.dashboards.figures.trends import trend_figure
from rocmon.dashboards.pages.earlier_states import earlier_states
from rocmon.dashboards.ui import widgets
from rocmon.dashboards.ui.controls import about_a_model, chosen_metric, metric_select
from rocmon.dashboards.ui.specs import Chart, Content, Slider, Spec, Tiles
from rocmon.dashboards.ui.tables import Cell, Column, Table, moment_column
from rocmon.dashboards.view import View
from rocmon.metrics.catalog import CELLS, COUNTS, METRICS
from rocmon.metrics.numbers import Numbers
from rocmon.metrics.track_record import ESTIMATE_CAVEAT
from rocmon.store.tables.revisions import FORMER, Revision
from rocmon.store.tables.windows import StoredWindow
from rocmon.windows import iso
from rocmon.withheld import why_provisional

_STATUS = {
    "open": "Still open: more predictions may come.",
    "provisional": "Provisional: more labels may come.",
    "final": "Final.",
}
_HELD = " Held: it keeps rows, labels or values that the source no longer has."
_PSI = (
    "The population stability index: how far the scores have shifted from the baseline's. It needs no labels. "
    "Under 0.1 is commonly read as little, and over 0.25 as much."
)
_SPARK_WINDOWS = 120


@about_a_model("How has it done over time?")
def layout(view: View) -> Content:
    scope = view.scope
    metric, windows = chosen_metric(view, scope.metrics), scope.windows
    if (place := view.chosen_place) is None:
        place = max(range(len(windows)), key=lambda at: (_is_settled(windows[at]), at))
    trend, window = trend_of(scope, metric, _is_blind(view)), windows[place]
    title = f"{METRICS[metric].title} by {scope.grain}"
    reasons = [each.reason for each in scope.healths if each.metric == metric and each.reason]
    return [
        _headlines(view, window, metric),
        *(widgets.notice(f"It cannot be judged. {why}", "warn") for why in reasons),
        widgets.row(
            widgets.card(
                title,
                Chart("trend", title, trend_figure(trend, trend.points[place])),
                Slider("Window", "window", [(point.key, point.label) for point in trend.points], place),
                *_alerts(scope, window, metric),
                about=words.explanation(metric),
                aside=metric_select(scope.metrics, metric),
            ),
            widgets.row(_close_up(view, window, metric), _estimates(view, window, trend), kind="stack"),
            kind="wide-narrow",
        ),
        widgets.card(
            "Windows", _windows(view, metric, trend.estimated), about="Newest first. The download has every metric."
        ),
    ]


def _is_settled(window: StoredWindow) -> bool:
    return window.status == "final" and bool(window.numbers["n_labelled"])


def _alerts(scope: Scope, window: StoredWindow, metric: str) -> Iterator[Spec]:
    for alert in scope.alerts:
        if alert.metric in (metric, None) and (alert.state == "firing" or alert.touches(window)):
            yield widgets.notice(alert.message, "bad")


def _is_blind(view: View) -> bool:
    return view.choices.get("estimates") == "all"


def _estimates(view: View, window: StoredWindow, trend: Trend) -> Spec:
    metric, estimated, is_blind = trend.metric, trend.estimated, _is_blind(view)
    if not estimated.is_estimated:
        return None
    # The chosen window's, or else the newest.
    shown = (each for each in (window, *reversed(trend.windows)) if each.start in estimated.estimates)
    latest = None
    if each := next(shown, None):
        cell = widgets.value_cell(metric, estimated.estimates[each.start])
        latest = widgets.notice(f"{view.scope.label(each)}: estimated at {cell.text} ({cell.note}).", "warn")
    toggle = view.here(estimates=None if is_blind else "all")
    return widgets.card(
        "Estimates",
        latest,
        widgets.footnote(str(estimated.record or "No past estimate of this model can be checked against labels yet.")),
        widgets.footnote(ESTIMATE_CAVEAT),
        about="Dashed, as if without labels." if is_blind else "Dashed, until labels arrive.",
        aside=widgets.link(f"{'Hide' if is_blind else 'Show'} past ones", toggle),
        kind="close-up",
    )


def _headlines(view: View, window: StoredWindow, chosen: str) -> Spec:
    scope, cells, is_final = view.scope, {}, window.status == "final"
    for metric in (name for name in words.HEADLINES if name in scope.metrics):
        cell, baseline = widgets.metric_cell(scope, metric, window.numbers, window.status), scope.baselines.get(metric)
        tile = widgets.metric_tile(cell, metric, window.numbers, baseline if is_final else None, "from baseline")
        line = widgets.spark(scope.windows[-_SPARK_WINDOWS:], metric, baseline, scope.alerts)
        tone = tile.tone + " chosen" * (metric == chosen)
        cells[METRICS[metric].title] = replace(tile, tone=tone, href=view.here(metric=metric), spark=line)
    return Tiles("window", cells)


def _close_up(view: View, window: StoredWindow, metric: str) -> Spec:
    scope, numbers = view.scope, window.numbers
    about = _STATUS[window.status] + _HELD * window.held
    about += f" {why_provisional(scope.settings, scope.tallies.traits.arrival)}" * (window.status == "provisional")
    if scope.steps:
        changed = window.numbers["threshold"] is None
        about += " The threshold changed within it." if changed else f" Threshold {words.cutoff(numbers['threshold'])}."
    lacking = "There is no confusion matrix until the model has a threshold."
    return widgets.card(
        scope.label(window),
        widgets.notice(f"{METRICS[metric].title}: {scope.why_undefined(metric, numbers, window.status)}")
        if numbers[metric] is None
        else None,
        widgets.notice(lacking, action=("Choose one", view.link("threshold")))
        if numbers["tp"] is None
        else widgets.matrix(numbers),
        widgets.row_counts(numbers),
        *((_revisions(view, window), earlier_states(scope, window)) if scope.key.is_whole else ()),
        about=about,
        aside=widgets.link("ROC curve", view.link("roc", window=iso(window.start)))
        if numbers["auc"] is not None
        else None,
        kind="close-up",
    )


def _revisions(view: View, window: StoredWindow) -> Spec:
    columns, empty = revision_columns(view.scope), "This window has not been revised."
    found = view.scope.store.revisions.within(view.scope.range(window))
    return Table("revisions", "Revisions", columns, found, empty, 3, sortable=False)


def revision_columns(scope: Scope) -> list[Column[Revision]]:
    def when(revision: Revision) -> Cell:
        return Cell(revision.reason.capitalize(), words.moment(revision.revised_at, scope.calendar.zone))

    def former(name: str) -> Column[Revision]:
        title = "Before" if name == "n_labelled" else None
        return Column(name, title, lambda each: each.former[name], lambda each: revised_cell(each.former), True)

    return [
        moment_column("revised_at", "Revised", attrgetter("revised_at"), when),
        Column("reason", None, attrgetter("reason")),
        *map(former, FORMER),
    ]


def revised_cell(numbers: Numbers) -> Cell:
    """What a revision can change."""
    cells = ", ".join(f"{cell.upper()} {words.count(numbers[cell])}" for cell in CELLS)
    note = cells if numbers["auc"] is None else f"AUC {words.number('auc', numbers['auc'])}"
    return Cell(f"{words.count(numbers['n_labelled'])} labelled", note, tip=cells)


def _windows(view: View, chosen: str, estimated: EstimateView) -> Spec:
    scope = view.scope

    def name(window: StoredWindow) -> Cell:
        return Cell(scope.label(window), href=view.here(window=iso(window.start)))

    def status(window: StoredWindow) -> Cell:
        return Cell(window.status.title() + ", held" * window.held, tone="faint" * (window.status == "final"))

    def count(name: str) -> Column[StoredWindow]:
        title = {"n": "Predictions", "n_labelled": "Labelled"}.get(name)
        return Column(name, title, lambda window: window.numbers[name], numeric=True)

    def cell(metric: str, window: StoredWindow) -> Cell:
        return widgets.metric_cell(scope, metric, window.numbers, window.status)

    columns = [
        moment_column("window_start", "Window", attrgetter("start"), name),
        Column("status", "Status", attrgetter("status"), status),
        Column("held", None, attrgetter("held")),
        *map(count, ("threshold", *COUNTS, *CELLS)),
    ]
    shown = (*words.HEADLINES, chosen)
    for metric in dict.fromkeys(name for name in (*shown, *METRICS) if name in scope.metrics):
        columns += widgets.metric_columns(
            metric, attrgetter("numbers"), partial(cell, metric) if metric in shown else None
        )
    columns += _estimate_columns(chosen, estimated)
    return Table("windows", "Windows", columns, scope.windows[::-1], page_size=10)


def _estimate_columns(metric: str, estimated: EstimateView) -> Iterator[Column[StoredWindow]]:
    def estimate(window: StoredWindow) -> Numbers:
        return estimated.estimates.get(window.start, Numbers({metric: None}))

    def shift(window: StoredWindow) -> float | None:
        return estimated.psi.get(window.start)

    if estimated.estimates:
        value, *band = widgets.metric_columns(metric, estimate, lambda each: widgets.value_cell(metric, estimate(each)))
        for column in replace(value, title="Estimate", tip=ESTIMATE_CAVEAT), *band:
            yield replace(column, name=f"estimated_{column.name}")
    if estimated.psi:
        yield Column("psi", "PSI", shift, lambda window: Cell(words.decimal(shift(window))), True, _PSI)
