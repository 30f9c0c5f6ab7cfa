"""One model over some dates, for a review board."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib import metadata
from operator import attrgetter, itemgetter

from rocmon import withheld
from rocmon.comparison.groups import Breakdown
from rocmon.dashboards import words
from rocmon.dashboards.data.samples import baseline_sample, sample_of_days, sample_of_every_day
from rocmon.dashboards.data.scope import Scope
from rocmon.dashboards.data.segments import breakdown_of
from rocmon.dashboards.data.trends import trend_of
from rocmon.dashboards.figures.trends import trend_figure
from rocmon.dashboards.pages import roc, segments, trends
from rocmon.dashboards.pages.alerts import alert_columns
from rocmon.dashboards.reports.document import document
from rocmon.dashboards.reports.facts import facts_of
from rocmon.dashboards.ui import sheets, widgets
from rocmon.dashboards.ui.controls import days_notice, too_many_windows, unjudgeable_notice
from rocmon.dashboards.ui.specs import Chart, Content, Spec
from rocmon.dashboards.ui.tables import Cell, Column, Table
from rocmon.dashboards.view import View
from rocmon.errors import ConfigError
from rocmon.keys import FOLDED
from rocmon.metrics.catalog import METRICS
from rocmon.metrics.sample import Sample
from rocmon.metrics.track_record import ESTIMATE_CAVEAT
from rocmon.store.tables.revisions import Revision
from rocmon.windows import Period

_MOST_WINDOWS = 120
"""More would not be told apart on paper."""
_MIN_CELL = 11
"""Unless the monitor sets its own."""


def report_document(view: View) -> str:
    if not view.choices.get("grain"):
        view = replace(view, choices={**view.choices, "grain": view.scope.coarsened(_MOST_WINDOWS).grain})
    scope = view.scope
    if not (sample := sample_of_days(scope)):
        if why := scope.members.not_final:
            raise ConfigError(f'"{scope.key.model}" cannot be judged on those days. {why}')
        raise ConfigError(f'"{scope.key.model}" has no predictions on those days. Choose other dates.')
    breakdowns = _breakdowns(scope)
    dates, written = words.days(sample.days), words.moment(view.now, scope.calendar.zone)
    content: Content = [
        widgets.title(
            scope.key.model, f"Performance from {dates}" if len(sample.days) > 1 else f"Performance on {dates}"
        ),
        roc.headlines(scope, sample),
        unjudgeable_notice(scope),
        days_notice(view),
        roc.overlap_notice(scope, sample),
        *(_calls(own) for own in breakdowns.values() if own and not own[0].withheld),
        _facts(view),
        _counts(view, sample),
        _metrics(view, sample),
        too_many_windows(scope.windows),
        *_over_time(view),
        *_curves(view, sample),
        *_segments(view, sample, breakdowns),
        _alerts(view, breakdowns),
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
    held = sum(window.held for window in scope.windows)
    about = "Unlabelled and rejected rows are left out of the matrix and its rates."
    if (
        (every := sample_of_every_day(scope))
        and every.numbers["n"] != numbers["n"]
        and every.numbers["flag_rate"] is not None
    ):
        rows, rate = words.count(every.numbers["n"]), words.percent(every.numbers["flag_rate"])
        about += f" With the days that are not final there are {rows} predictions, and {rate} are flagged."
    about += f" Held, because the source has since lost rows: {words.counted(held, scope.grain)}." * bool(held)
    if scope.policy.assumes_negative:
        about += f" {words.count(numbers['n_assumed'])} rows without a label count as negative."
    warnings = [
        each.text
        for each in scope.store.state.get().warnings
        if each.model in (None, scope.key.model) and each.kind not in ("label_bias", "unsettled")
    ]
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
    about += f" The baseline period is {words.days(baseline.days)}." if baseline else ""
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


def _breakdowns(scope: Scope) -> dict[str, list[Breakdown]]:
    """By segment. Any that has a group that differs comes first."""
    metrics = [name for name in ("auc", "sensitivity") if name in scope.metrics]
    found = {
        segment: sorted(
            filter(None, (breakdown_of(scope.by(segment), name, _MIN_CELL) for name in metrics)),
            key=lambda each: not each.has_calls,
        )
        for segment in scope.settings.segment_columns
    }
    return dict(sorted(found.items(), key=lambda item: not any(each.has_calls for each in item[1])))


def _calls(own: Sequence[Breakdown]) -> Spec:
    return widgets.notice(f"By {own[0].segment}: {' '.join(each.headline for each in own)}", "warn" * own[0].has_calls)


def _segments(view: View, whole: Sample, breakdowns: Mapping[str, Sequence[Breakdown]]) -> Iterator[Spec]:
    min_cell = view.scope.settings.min_cell
    for segment, own in breakdowns.items():
        yield from (segments.forest_card(each, whole, name=f"groups-{each.metric.name}") for each in own)
        if own:
            table = segments.groups_table(view, own[0], whole)
            # A sheet of paper is too narrow for it all.
            columns = [column for column in table.columns if column.name != "prevalence"]
            yield replace(table, name=f"groups-{segment}", columns=columns)
    if min_cell != 0 and any(not own or FOLDED in own[0].values for own in breakdowns.values()):
        yield widgets.footnote(withheld.small_groups(min_cell or _MIN_CELL, is_set=bool(min_cell)))


def _alerts(view: View, breakdowns: Mapping[str, Sequence[Breakdown]]) -> Spec:
    scope = view.scope
    period = scope.calendar.period(scope.days)
    shown = {
        (None, None),
        *((each.segment, value) for own in breakdowns.values() for each in own for value in each.values),
    }
    found = [
        alert
        for alert in scope.store.alerts.by_beginning()
        if alert.model in (None, scope.key.model)
        and alert.touches(period)
        and (alert.segment, alert.segment_value) in shown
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
