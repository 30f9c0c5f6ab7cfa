"""Each group against the whole."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from rocmon.dashboards import words
from rocmon.dashboards.data.samples import sample_of_days
from rocmon.dashboards.data.segments import MOST_GROUPS, MOST_WINDOWS, contrasts, groups_of, heat_of
from rocmon.dashboards.figures.segments import forest_figure, heat_figure
from rocmon.dashboards.ui import widgets
from rocmon.dashboards.ui.controls import about_a_model, chosen_metric, metric_select
from rocmon.dashboards.ui.specs import Chart, Content, Option, Select, Spec
from rocmon.dashboards.ui.tables import Cell, Column, Table
from rocmon.dashboards.view import NothingToShowError, View
from rocmon.metrics.catalog import METRICS, WATCHABLE, interval_columns
from rocmon.metrics.numbers import Numbers
from rocmon.metrics.sample import Sample

Group = tuple[str | None, Sample]
"""A segment value, or None for the whole model, with its rows."""


@about_a_model("For whom does it work less well?", by_value=False)
def layout(view: View) -> Content:
    if not (segments := view.scope.settings.segments):
        advice = 'Name the columns to break the metrics down by, like `segments = ["region"]`, in the monitor.'
        raise NothingToShowError("This monitor has no segments", advice)
    segment = next((name for name in segments if name == view.choices.get("segment")), segments[0])
    scope = view.scope.by(segment)
    metrics = [name for name in scope.metrics if name in WATCHABLE]
    metric = chosen_metric(view, metrics)
    options = [Option(name, {"segment": name, "value": None}, name == segment) for name in segments]
    choices = widgets.row(Select("Break down by", options), metric_select(metrics, metric), kind="choices")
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
            Chart("heat", f"{METRICS[metric].title} by group and {scope.grain}", heat),
            about=f"A cell has colour only as far as its interval is clear of that {scope.grain}'s overall value, "
            f"so small groups stay grey.{newest}",
        ),
        widgets.card("Groups", table, about="Largest first, with 95% intervals."),
    ]


def forest_card(segment: str, metric: str, whole: Sample, groups: Mapping[str, Sample], choices: Spec = None) -> Spec:
    title, overall, mark = METRICS[metric].title, whole.numbers[metric], "≈ " * whole.is_approximate(metric)
    names = list(groups)[:MOST_GROUPS]
    largest = dict(zip(names, contrasts(metric, [groups[name].numbers for name in names], overall), strict=True))
    cut = f" These are the {MOST_GROUPS} largest groups." * (len(groups) > MOST_GROUPS)
    return widgets.card(
        f"{title} by {segment}",
        Chart(f"groups-{segment}", f"{title} of each group", forest_figure(metric, largest, overall)),
        about=f"{words.explanation(metric)} Bars are 95% intervals for {words.days(whole.days)}; "
        f"the dashed line is all rows, {mark}{words.number(metric, overall)}.{cut}",
        aside=choices,
    )


def groups_table(view: View, segment: str, chosen: str, whole: Sample, groups: Mapping[str, Sample]) -> Table[Group]:
    rows: list[Group] = [(None, whole), *groups.items()]
    found = contrasts(chosen, [sample.numbers for _, sample in rows], whole.numbers[chosen])
    calls = {value: each for (value, _), each in zip(rows, found, strict=True)}

    def numbers(group: Group) -> Numbers:
        """With the chosen metric's interval, even if it stores none."""
        interval = calls[group[0]].interval or (None, None, None)
        return Numbers({**group[1].numbers.values, **dict(zip(interval_columns(chosen), interval, strict=True))})

    def name(group: Group) -> Cell:
        href = view.link("trends", segment=group[0] and segment, value=group[0], metric=chosen)
        return Cell(group[0] or "All rows", tone="name", href=href)

    def call(group: Group) -> str | None:
        return group[0] and calls[group[0]].call

    def badge(group: Group) -> Cell:
        text = call(group) or ""
        return Cell(text, tone={"Lower": "badge bad", "Higher": "badge good"}.get(text, "faint"))

    def cell(metric: str, group: Group) -> Cell:
        found = widgets.metric_cell(view.scope, metric, numbers(group), approximate=group[1].is_approximate(metric))
        is_few = metric in WATCHABLE and contrasts(metric, [group[1].numbers], 0)[0].few
        return replace(found, tone="faint") if is_few else found

    columns: list[Column[Group]] = [
        Column("segment_value", segment, lambda group: group[0], name),
        Column("against_all", f"{METRICS[chosen].title} against all", call, badge),
        Column("n", "Predictions", lambda group: group[1].numbers["n"], numeric=True),
        Column("positives", "Positives", lambda group: group[1].numbers["positives"], numeric=True),
        Column("thinned", None, lambda group: group[1].is_approximate("auc")),
    ]
    for metric in dict.fromkeys((*words.HEADLINES, chosen, "prevalence")):
        if metric in view.scope.metrics:
            columns += widgets.metric_columns(metric, numbers, partial(cell, metric), metric == chosen)
    return Table("groups", "Groups", columns, rows)
