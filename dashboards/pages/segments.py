"""Each group against the whole."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import islice

from dash.development.base_component import Component

from rocmon.dashboards import words
from rocmon.dashboards.data.samples import Sample, sample_of_days
from rocmon.dashboards.data.segments import MOST_GROUPS, MOST_WINDOWS, Contrast, groups_of, heat_of
from rocmon.dashboards.figures.segments import forest_figure, heat_figure, verdict
from rocmon.dashboards.ui import widgets
from rocmon.dashboards.ui.components import Option, chart, select
from rocmon.dashboards.ui.controls import Content, about_a_model, chosen_metric, metric_select
from rocmon.dashboards.ui.tables import Cell, Column, Table, TableView
from rocmon.dashboards.view import NothingToShowError, View
from rocmon.metrics.catalog import METRICS
from rocmon.store.schema import WHOLE

Group = tuple[str | None, Sample]
"""A segment value, or None for the whole model, with its rows."""


@about_a_model("For whom does it work less well?", by_value=False)
def layout(view: View) -> Content:
    if not (segments := view.scope.settings.segments):
        advice = 'Name the columns to break the metrics down by, like `segments = ["region"]`, in the monitor.'
        raise NothingToShowError("This monitor has no segments", advice)
    segment = next((name for name in segments if name == view.choices.get("segment")), segments[0])
    scope = replace(view.scope, segment=segment, value=WHOLE)
    metrics = [name for name in scope.metrics if METRICS[name].has_interval]
    metric = chosen_metric(view, metrics)
    options = [Option(name, {"segment": name, "value": None}, name == segment) for name in segments]
    choices = widgets.row(select("Break down by", options), metric_select(metrics, metric), kind="choices")
    if not (whole := sample_of_days(scope.whole)) or not (groups := groups_of(scope)):
        advice = "These dates have no settled rows for this segment. Choose other dates or another segment."
        return [choices, widgets.nothing(NothingToShowError("Nothing to break down", advice))]

    newest = f" These are the newest {MOST_WINDOWS} windows." * (len(scope.whole.windows) > MOST_WINDOWS)
    largest = list(groups)[:MOST_GROUPS]
    heat = scope.cached(("heat", metric), lambda: heat_figure(metric, heat_of(scope, metric, largest)))
    table = groups_table(view, segment, metric, whole, groups)
    return [
        forest_card(segment, metric, whole, groups, choices),
        widgets.card(
            f"Against all rows, by {scope.grain}",
            chart("heat", f"{METRICS[metric].title} by group and {scope.grain}", heat),
            about=f"A cell has colour only as far as its interval is clear of that {scope.grain}'s overall value, "
            f"so small groups stay grey.{newest}",
        ),
        widgets.card("Groups", TableView(view, table), about="Largest first, with 95% intervals."),
    ]


def forest_card(
    segment: str, metric: str, whole: Sample, groups: Mapping[str, Sample], choices: Component | None = None
) -> Component:
    title, overall, mark = METRICS[metric].title, whole.numbers[metric], "≈ " * whole.is_rough(metric)
    largest = {value: Contrast.of(metric, each.numbers, overall) for value, each in islice(groups.items(), MOST_GROUPS)}
    cut = f" These are the {MOST_GROUPS} largest groups." * (len(groups) > MOST_GROUPS)
    return widgets.card(
        f"{title} by {segment}",
        chart(f"groups-{segment}", f"{title} of each group", forest_figure(metric, largest, overall)),
        about=f"{words.explanation(metric)} Bars are 95% intervals for {words.days(whole.days)}; "
        f"the dashed line is all rows, {mark}{words.number(metric, overall)}.{cut}",
        aside=choices,
    )


def groups_table(view: View, segment: str, chosen: str, whole: Sample, groups: Mapping[str, Sample]) -> Table[Group]:
    def name(group: Group) -> Cell:
        href = view.link("trends", segment=group[0] and segment, value=group[0], metric=chosen)
        return Cell(group[0] or "All rows", tone="name", href=href)

    def standing(group: Group) -> str | None:
        return group[0] and verdict(Contrast.of(chosen, group[1].numbers, whole.numbers[chosen]))

    def badge(group: Group) -> Cell:
        text = standing(group) or ""
        return Cell(text, tone={"Lower": "badge bad", "Higher": "badge good"}.get(text, "faint"))

    def cell(metric: str, group: Group) -> Cell:
        found = widgets.metric_cell(view.scope, metric, group[1].numbers, rough=group[1].is_rough(metric))
        is_few = METRICS[metric].has_interval and Contrast.of(metric, group[1].numbers, 0).few
        return replace(found, tone="faint") if is_few else found

    columns: list[Column[Group]] = [
        Column("segment_value", segment, lambda group: group[0], name),
        Column("against_all", f"{METRICS[chosen].title} against all", standing, badge),
        Column("n", "Predictions", lambda group: round(group[1].numbers["n"]), numeric=True),
        Column("positives", "Positives", lambda group: round(group[1].numbers["positives"]), numeric=True),
        Column("thinned", None, lambda group: group[1].is_rough("auc")),
    ]
    for metric in dict.fromkeys((*words.HEADLINES, chosen, "prevalence")):
        if metric in view.scope.metrics:
            columns += widgets.metric_columns(metric, lambda group: group[1].numbers, partial(cell, metric))
    return Table("groups", "Groups", columns, [(None, whole), *groups.items()])
