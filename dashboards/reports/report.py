"""One model over some dates, for a review board."""

from collections.abc import Iterator
from dataclasses import replace
from importlib import metadata
from operator import attrgetter, itemgetter

from rocmon.dashboards import words
from rocmon.dashboards.data.samples import baseline_sample, sample_of_days
from rocmon.dashboards.data.segments import groups_of
from rocmon.dashboards.data.trends import trend_of
from rocmon.dashboards.figures.trends import trend_figure
from rocmon.dashboards.pages import roc, segments, trends
from rocmon.dashboards.pages.alerts import alert_columns
from rocmon.dashboards.reports.document import document
from rocmon.dashboards.reports.facts import facts_of
from rocmon.dashboards.ui import sheets, widgets
from rocmon.dashboards.ui.controls import too_many_windows
from rocmon.dashboards.ui.specs import Chart, Content, Spec
from rocmon.dashboards.ui.tables import Cell, Column, Table
from rocmon.dashboards.view import View
from rocmon.errors import ConfigError
from rocmon.metrics.catalog import METRICS
from rocmon.metrics.sample import Sample
from rocmon.metrics.track_record import ESTIMATE_CAVEAT
from rocmon.store.tables.revisions import Revision
from rocmon.windows import Period

_MOST_WINDOWS = 120
"""More would not be told apart on paper."""


def report_document(view: View) -> str:
    if not view.choices.get("grain"):
        view = replace(view, choices={**view.choices, "grain": view.scope.coarsened(_MOST_WINDOWS).grain})
    scope = view.scope
    if not (sample := sample_of_days(scope)):
        young = ", other than those that are younger than label_delay" * scope.policy.assumes_negative
        raise ConfigError(f'"{scope.key.model}" has no predictions on those days{young}. Choose other dates.')
    dates, written = words.days(sample.days), words.moment(view.now, scope.calendar.zone)
    content: Content = [
        widgets.title(
            scope.key.model, f"Performance from {dates}" if len(sample.days) > 1 else f"Performance on {dates}"
        ),
        roc.headlines(scope, sample),
        _facts(view),
        _counts(view, sample),
        _metrics(view, sample),
        too_many_windows(scope.windows),
        *_over_time(view),
        *_curves(view, sample),
        *_segments(view, sample),
        _alerts(view),
        _revisions(view),
        widgets.footnote(f"Written by rocmon {metadata.version('rocmon')} on {written}."),
    ]
    return document(f"{scope.key.model} · {dates} · rocmon report", content)


def _facts(view: View) -> Spec:
    columns: list[Column[tuple[str, str]]] = [
        Column("about", "About", itemgetter(0)),
        Column("fact", "Fact", itemgetter(1), lambda fact: Cell(fact[1], tone="prose")),
    ]
    return widgets.card("What was monitored", Table("facts", "Facts", columns, list(facts_of(view.scope))))


def _counts(view: View, sample: Sample) -> Spec:
    scope, numbers = view.scope, sample.numbers
    unfinished, held = sum(w.status != "final" for w in scope.windows), sum(w.held for w in scope.windows)
    about = "Unlabelled and rejected rows are left out of the matrix and its rates."
    about += f" Not final yet, so the numbers may change: {words.counted(unfinished, scope.grain)}." * bool(unfinished)
    about += f" Held, because the source has since lost rows: {words.counted(held, scope.grain)}." * bool(held)
    if scope.policy.assumes_negative:
        about += f" {words.count(numbers['n_assumed'])} rows without a label count as negative."
        about += " Days younger than the wait for labels are left out."
    warnings = [each.text for each in scope.store.state.get().warnings if each.model in (None, scope.key.model)]
    matrix = None if numbers["tp"] is None else widgets.matrix(numbers)
    return widgets.card(
        "Counts and exclusions",
        widgets.row(widgets.row_counts(numbers), matrix, kind="halves"),
        *(widgets.notice(f"Over all history: {text}", "warn") for text in warnings),
        about=about,
    )


def _metrics(view: View, sample: Sample) -> Spec:
    samples = {"These dates": sample}
    if baseline := baseline_sample(view.scope):
        samples["Baseline period"] = baseline
    about = "All rows are pooled. The 95% intervals leave out the variation between days."
    if any(each.is_approximate("auc") for each in samples.values()):
        about += " Values marked ≈ come from thinned tallies, whose AUC is within 0.001."
    return widgets.card("Metrics", sheets.side_by_side(samples), about=about)


def _over_time(view: View) -> Iterator[Spec]:
    scope = view.scope
    for place, metric in enumerate(name for name in words.HEADLINES if name in scope.metrics):
        title, trend = f"{METRICS[metric].title} by {scope.grain}", trend_of(scope, metric)
        about = f"The first and the last {scope.grain} are whole, and may reach beyond the dates." * (place == 0)
        if place == 0 and trend.baseline is not None:
            about += f" A baseline here is that of a typical {scope.healths[0].grain}, which alerts are judged by."
        if trend.estimated.estimates:
            about += f" {ESTIMATE_CAVEAT * (place == 0)} {trend.estimated.record or ''}"
        yield widgets.card(title, Chart(metric, title, trend_figure(trend, context=place == 0)), about=about)


def _curves(view: View, sample: Sample) -> Iterator[Spec]:
    if sample.has_curve:
        yield roc.roc_card(view.scope, "These dates", sample)
        yield widgets.row(*roc.beside(view.scope, sample), kind="halves")


def _segments(view: View, whole: Sample) -> Iterator[Spec]:
    metric = "sensitivity" if view.scope.has_matrix else "auc"
    for segment in view.scope.settings.segments:
        if groups := groups_of(view.scope.by(segment)):
            yield segments.forest_card(segment, metric, whole, groups)
            table = segments.groups_table(view, segment, metric, whole, groups)
            # The chart above says as much, and a sheet of paper is too narrow for it all.
            columns = [column for column in table.columns if column.name not in ("against_all", "prevalence")]
            yield replace(table, name=f"groups-{segment}", columns=columns)


def _alerts(view: View) -> Spec:
    scope = view.scope
    period = scope.calendar.period(scope.days)
    found = [
        alert
        for alert in scope.store.alerts.by_beginning()
        if alert.model in (None, scope.key.model) and alert.touches(period)
    ]
    columns = [column for column in alert_columns(view, ()) if column.name != "delivery"]
    table = Table("alerts", "Alerts", columns, found, "There was no alert on these dates.")
    return widgets.card("Alerts", table, about="Those whose episode touches these dates.")


def _revisions(view: View) -> Spec:
    # A day can be revised while its week is not yet final, so the charts' grain would miss some.
    scope = replace(view.scope, grain=view.scope.settings.main_grain)
    windows = {window.start: window for window in scope.windows}

    def name(revision: Revision) -> Cell:
        return Cell(words.window(scope.grain, revision.window_start, scope.calendar.zone))

    def now(revision: Revision) -> Cell:
        window = windows.get(revision.window_start)
        return trends.revised_cell(window.numbers) if window else Cell("No rows", tone="faint")

    start = attrgetter("window_start")
    columns = [
        Column("window", "Window", start, name),
        *trends.revision_columns(scope),
        Column("now", "Now", start, now, True),
    ]
    found = scope.store.revisions.within(
        scope.range(Period(scope.windows[0].start, scope.calendar.midnight(scope.days.end)))
    )
    table = Table("revisions", "Revisions", columns, found, f"No final {scope.grain} has been revised.")
    return widgets.card("Revisions", table, about="Changes to windows that were final, newest first.")
