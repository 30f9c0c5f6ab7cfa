"""Each group against the rest."""

from dataclasses import replace
from functools import partial

from rocmon import withheld
from rocmon.comparison.groups import Breakdown, Contrast, Group
from rocmon.dashboards import words
from rocmon.dashboards.data.samples import sample_of_days
from rocmon.dashboards.data.segments import MOST_GROUPS, MOST_WINDOWS, breakdown_of, heat_of
from rocmon.dashboards.figures.segments import forest_figure, heat_figure
from rocmon.dashboards.ui import widgets
from rocmon.dashboards.ui.controls import about_a_model, chosen_metric, days_notice, metric_select, need_final_days
from rocmon.dashboards.ui.specs import Chart, Content, Option, Select, Spec, block
from rocmon.dashboards.ui.tables import Cell, Column, Table
from rocmon.dashboards.view import NothingToShowError, View
from rocmon.keys import FOLDED, WHOLE
from rocmon.metrics.catalog import METRICS, WATCHABLE, interval_columns
from rocmon.metrics.numbers import Numbers
from rocmon.metrics.sample import Sample

_TONES = {"lower": "badge bad", "higher": "badge good", None: "faint"}


@about_a_model("For whom does it work less well?", by_value=False, pools=True)
def layout(view: View) -> Content:
    if not (segments := list(view.scope.settings.segment_columns)):
        advice = 'Name the columns to break the metrics down by, like `segments = ["region"]`, in the monitor.'
        raise NothingToShowError("This monitor has no segments", advice)
    need_final_days(view)
    segment = next((name for name in segments if name == view.choices.get("segment")), segments[0])
    scope = view.scope.by(segment)
    metrics = [name for name in scope.metrics if name in WATCHABLE]
    metric, min_cell = chosen_metric(view, metrics), scope.settings.min_cell
    options = [Option(name, {"segment": name, "value": None}, name == segment) for name in segments]
    choices = widgets.row(Select("Break down by", options), metric_select(metrics, metric), kind="choices")
    folding = withheld.small_groups(min_cell, is_set=True) if min_cell else ""
    if not (whole := sample_of_days(scope.whole)) or not (breakdown := breakdown_of(scope, metric)):
        advice = f"These dates have no final rows for this segment. Choose other dates or another segment. {folding}"
        return [choices, widgets.nothing(NothingToShowError("Nothing to break down", advice))]

    newest = f" These are the newest {MOST_WINDOWS} windows." * (len(scope.whole.windows) > MOST_WINDOWS)
    leading = [group.value for group in breakdown.groups if group.value != FOLDED][:MOST_GROUPS]
    heat = scope.cached(("heat", metric, *leading), lambda: heat_figure(metric, heat_of(scope, metric, leading)))
    return [
        forest_card(breakdown, whole, choices),
        days_notice(view),
        widgets.notice(folding) if folding else None,
        widgets.card(
            f"Against the rest, by {scope.grain}",
            Chart("heat", f"{METRICS[metric].title} by group and {scope.grain}", heat),
            about=f"A cell has colour only where it differs from the rest of that {scope.grain} by more than chance, "
            f"allowing for the number of cells.{newest}",
        ),
        widgets.card(
            "Groups", groups_table(view, breakdown, whole), about="Those that differ first, then the largest."
        ),
    ]


def forest_card(breakdown: Breakdown, whole: Sample, choices: Spec = None, name: str = "groups") -> Spec:
    metric, title, groups = breakdown.metric.name, breakdown.metric.title, breakdown.groups
    overall, mark = whole.numbers[metric], "≈ " * whole.is_approximate(metric)
    shown = max(MOST_GROUPS, sum(each.contrast.call == "lower" for each in groups))
    figure = forest_figure(metric, {each.value: each.contrast for each in groups[:shown]}, overall)
    cut = f" These are the first {shown:,} of {len(groups):,} groups." * (len(groups) > shown)
    return widgets.card(
        f"{title} by {breakdown.segment}",
        widgets.row(block("h3", breakdown.headline), kind="verdict"),
        Chart(f"{name}-{breakdown.segment}", f"{title} of each group", figure),
        about=f"{words.explanation(metric)} Bars are 95% intervals for {words.days(groups[0].sample.days)}; "
        f"the dashed line is all rows, {mark}{words.number(metric, overall)}.{cut}",
        aside=choices,
    )


def groups_table(view: View, breakdown: Breakdown, whole: Sample) -> Table[Group]:
    segment, chosen = breakdown.segment, breakdown.metric.name
    rows = [Group(WHOLE, whole, Contrast(None, None, None, is_few=False)), *breakdown.groups]

    def numbers(group: Group) -> Numbers:
        """With the chosen metric's interval, even if it stores none."""
        interval = zip(interval_columns(chosen), group.contrast.interval or (), strict=False)
        return Numbers({**group.sample.numbers.values, **dict(interval)})

    def name(group: Group) -> Cell:
        href = view.link("trends", segment=group.value and segment, value=group.value, metric=chosen)
        days = words.days(group.sample.days) * (group.sample.days != whole.days)
        return Cell(group.value or "All rows", days, "name", href * (group.value != FOLDED))

    def call(group: Group) -> str | None:
        return group.contrast.words if group.value else None

    def badge(group: Group) -> Cell:
        return Cell(call(group) or "", tone=_TONES[group.contrast.call])

    def cell(metric: str, group: Group) -> Cell:
        found = widgets.metric_cell(view.scope, metric, numbers(group), approximate=group.sample.is_approximate(metric))
        return replace(found, tone="faint") if group.contrast.is_few and not group.contrast.call else found

    columns: list[Column[Group]] = [
        Column("segment_value", segment, lambda group: group.value or None, name),
        Column("against_all", f"{breakdown.metric.title} against the rest", call, badge),
        Column("n", "Predictions", lambda group: group.sample.numbers["n"], numeric=True),
        Column("positives", "Positives", lambda group: group.sample.numbers["positives"], numeric=True),
        Column("thinned", None, lambda group: group.sample.is_approximate("auc")),
    ]
    for metric in dict.fromkeys((*words.HEADLINES, chosen, "prevalence")):
        if metric in view.scope.metrics:
            columns += widgets.metric_columns(metric, numbers, partial(cell, metric), metric == chosen)
    return Table("groups", "Groups", columns, rows)
