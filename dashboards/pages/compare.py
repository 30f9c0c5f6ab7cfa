"""One model against others, or against itself in another period."""

from collections.abc import Sequence

from dash import html
from dash.development.base_component import Component

from rocmon.comparison import CAVEAT, COMPARABLE, MOST_SIDES, POOLED, Subject
from rocmon.dashboards.data.compare import Rivals, periods_of, rivals_of
from rocmon.dashboards.figures.compare import difference_figure, sides_figure
from rocmon.dashboards.ui import sheets, widgets
from rocmon.dashboards.ui.components import Option, chart, field, select
from rocmon.dashboards.ui.controls import Content, about_a_model, metric_select
from rocmon.dashboards.view import NothingToShowError, View
from rocmon.errors import ConfigError
from rocmon.windows import Span

_SLOTS = ("against", *(f"against{place}" for place in range(2, MOST_SIDES)))
"""The choices that each name one other side, as MONITOR/MODEL."""
_ITSELF = "itself"
_SECOND_PERIOD = {"against_from": "Other period from", "against_to": "Other period to"}


@about_a_model("Is it better than another model, or than it was?", by_value=False)
def layout(view: View) -> Content:
    scope = view.scope
    stored = [(name, model) for name, monitor in view.snapshot.monitors.items() for model in monitor.models]
    others = {"/".join(key): key for key in stored if key != (scope.monitor, scope.model)}
    chosen = list(dict.fromkeys(name for slot in _SLOTS if (name := view.choices.get(slot, "")) in others))
    if not chosen and view.choices.get("against") != _ITSELF:
        chosen = [name for name, (monitor, _) in others.items() if monitor == scope.monitor][:1]
    choices = _against(view, others, chosen)
    if chosen:
        keys = [(scope.monitor, scope.model), *(others[name] for name in chosen)]
        subjects = [Subject(*key, scope.days) for key in keys]
    else:
        choices += [field(label, name, view.choices.get(name, ""), "date") for name, label in _SECOND_PERIOD.items()]
        periods = periods_of(scope, Span.between(*map(view.date, _SECOND_PERIOD)))
        subjects = [Subject(scope.monitor, scope.model, days) for days in periods]
    metrics = [name for name in COMPARABLE if name in scope.metrics]
    try:
        rivals = rivals_of(scope, subjects, next((m for m in metrics if m == view.choices.get("metric")), None))
    except ConfigError as error:
        reason = NothingToShowError(
            "Nothing to compare", f"{error} It takes two models or two periods, each with rows."
        )
        return [widgets.row(*choices, kind="choices"), widgets.nothing(reason)]
    choices.append(metric_select(metrics, rivals.comparison.metric.name))
    curves, over_time = sheets.overlay(rivals.samples), widgets.row(*_over_time(rivals), kind="stack")
    return [
        widgets.row(*choices, kind="choices"),
        _verdicts(rivals),
        widgets.row(curves, over_time, kind="halves") if curves else over_time,
        widgets.card("Side by side", sheets.side_by_side(view, rivals.samples), about=POOLED),
    ]


def _against(view: View, others: dict[str, tuple[str, str]], chosen: Sequence[str]) -> list[Component]:
    """A list for each other side, and one more to add a side with."""
    several = len(view.snapshot.monitors) > 1

    def changes(names: Sequence[str]) -> dict[str, str | None]:
        return dict.fromkeys(slot for slot in _SLOTS if slot in view.choices) | dict(zip(_SLOTS, names, strict=False))

    def choice(place: int) -> Component:
        before, own, after = chosen[:place], chosen[place : place + 1], chosen[place + 1 :]
        if place:
            options = [Option("No other", changes([*before, *after]))]
        else:
            options = [Option("Itself, in another period", changes([_ITSELF]))]
        options += [
            Option(model, changes([*before, name, *after]), name in own, monitor * several)
            for name, (monitor, model) in others.items()
            if name in own or name not in chosen
        ]
        return select("And" if place else "Against", options)

    return [choice(place) for place in range(max(min(len(chosen) + 1, len(others), len(_SLOTS)), 1))]


def _verdicts(rivals: Rivals) -> Component:
    verdicts = [
        widgets.row(html.H3(each.headline), html.P(each.explanation), kind=f"verdict {'good' * bool(each.winner)}")
        for each in rivals.comparison.verdicts.values()
    ]
    return widgets.card(
        f"Verdict{' ≈' * rivals.is_rough}", widgets.row(*verdicts, kind="verdicts"), widgets.footnote(CAVEAT)
    )


def _over_time(rivals: Rivals) -> Content:
    comparison = rivals.comparison
    metric, grain = comparison.metric, comparison.trend.grain
    title = f"{metric.title} by {grain}{' ≈' * rivals.is_rough}"
    if not len(comparison.trend.days):
        return [widgets.nothing(NothingToShowError("No labels yet", "Choose earlier dates, or wait for labels."))]
    about = f"{metric.meaning} {str(metric.better).title()} is better."
    paired = any(verdict.paired for (first, _), verdict in comparison.verdicts.items() if first == 0)
    cards: Content = [widgets.card(title, chart("sides", title, sides_figure(comparison, not paired)), about=about)]
    if paired:
        title = f"Difference by {grain}{' ≈' * rivals.is_rough}"
        about = f"Above zero, {comparison.sides[0].name} is higher."
        cards.append(widgets.card(title, chart("difference", title, difference_figure(comparison)), about=about))
    return cards
