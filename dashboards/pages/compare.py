"""One model against others, or against itself in another period."""

from collections.abc import Sequence

from rocmon.comparison.compare import COMPARABLE, MOST_SIDES, Comparison
from rocmon.comparison.sides import POOLED, Subject, two_periods
from rocmon.comparison.verdict import VERDICT_CAVEAT
from rocmon.dashboards.data.compare import comparison_of
from rocmon.dashboards.figures.compare import difference_figure, sides_figure
from rocmon.dashboards.ui import sheets, widgets
from rocmon.dashboards.ui.controls import about_a_model, metric_select
from rocmon.dashboards.ui.specs import Chart, Content, Field, Option, Select, Spec, block
from rocmon.dashboards.view import NothingToShowError, View
from rocmon.errors import ConfigError
from rocmon.keys import SeriesKey
from rocmon.windows import Span

_SLOTS = ("against", *(f"against{place}" for place in range(2, MOST_SIDES)))
"""The choices that each name one other side, as MONITOR/MODEL."""
_ITSELF = "itself"
_SECOND_PERIOD = {"against_from": "Other period from", "against_to": "Other period to"}


@about_a_model("Is it better than another model, or than it was?", by_value=False, pools=True)
def layout(view: View) -> Content:
    scope = view.scope
    others = {key.path: key for key in view.snapshot.models if key != scope.key.whole}
    chosen = list(dict.fromkeys(name for slot in _SLOTS if (name := view.choices.get(slot, "")) in others))
    if not chosen and view.choices.get("against") != _ITSELF:
        chosen = [name for name, key in others.items() if key.monitor == scope.key.monitor][:1]
    choices = _against(view, others, chosen)
    if chosen:
        keys = [scope.key.whole, *(others[name] for name in chosen)]
        subjects = [Subject(key, scope.days, view.is_provisional) for key in keys]
    else:
        choices += [Field(label, name, view.choices.get(name, ""), "date") for name, label in _SECOND_PERIOD.items()]
        periods = two_periods(scope.tallies, scope.days, Span.between(*map(view.date, _SECOND_PERIOD)))
        subjects = [Subject(scope.key.whole, days, view.is_provisional) for days in periods]
    metrics = [name for name in COMPARABLE if name in scope.metrics]
    try:
        comparison = comparison_of(scope, subjects, next((m for m in metrics if m == view.choices.get("metric")), None))
    except ConfigError as error:
        reason = NothingToShowError(
            "Nothing to compare", f"{error} It takes two models or two periods, each with rows."
        )
        return [widgets.row(*choices, kind="choices"), widgets.nothing(reason)]
    choices.append(metric_select(metrics, comparison.metric.name))
    curves, over_time = sheets.overlay(comparison.samples), widgets.row(*_over_time(comparison), kind="stack")
    return [
        widgets.row(*choices, kind="choices"),
        _verdicts(comparison),
        *map(widgets.notice, comparison.notes),
        widgets.row(curves, over_time, kind="halves") if curves else over_time,
        widgets.card("Side by side", sheets.side_by_side(comparison.samples), about=POOLED),
    ]


def _against(view: View, others: dict[str, SeriesKey], chosen: Sequence[str]) -> list[Spec]:
    """A list for each other side, and one more to add a side with."""
    several = len(view.snapshot.monitors) > 1

    def changes(names: Sequence[str]) -> dict[str, str | None]:
        return dict.fromkeys(slot for slot in _SLOTS if slot in view.choices) | dict(zip(_SLOTS, names, strict=False))

    def choice(place: int) -> Spec:
        before, own, after = chosen[:place], chosen[place : place + 1], chosen[place + 1 :]
        if place:
            options = [Option("No other", changes([*before, *after]))]
        else:
            options = [Option("Itself, in another period", changes([_ITSELF]))]
        options += [
            Option(key.model, changes([*before, name, *after]), name in own, key.monitor * several)
            for name, key in others.items()
            if name in own or name not in chosen
        ]
        return Select("And" if place else "Against", options)

    return [choice(place) for place in range(max(min(len(chosen) + 1, len(others), len(_SLOTS)), 1))]


def _mark(comparison: Comparison) -> str:
    """Where thinning may have moved the metric that is compared."""
    return " ≈" * (comparison.metric.needs != "matrix" and any(side.sample.approximate for side in comparison.sides))


def _verdicts(comparison: Comparison) -> Spec:
    verdicts = [
        widgets.row(
            block("h3", each.headline), block("p", each.explanation), kind=f"verdict {'good' * bool(each.winner)}"
        )
        for each in comparison.verdicts.values()
    ]
    return widgets.card(
        f"Verdict{_mark(comparison)}", widgets.row(*verdicts, kind="verdicts"), widgets.footnote(VERDICT_CAVEAT)
    )


def _over_time(comparison: Comparison) -> Content:
    metric, grain = comparison.metric, comparison.trend.grain
    title = f"{metric.title} by {grain}{_mark(comparison)}"
    if not len(comparison.trend.days):
        return [widgets.nothing(NothingToShowError("No labels yet", "Choose earlier dates, or wait for labels."))]
    about = f"{metric.meaning} {str(metric.better).title()} is better."
    paired = any(verdict.paired for (first, _), verdict in comparison.verdicts.items() if first == 0)
    cards: list[Spec] = [widgets.card(title, Chart("sides", title, sides_figure(comparison, not paired)), about=about)]
    if paired:
        title = f"Difference by {grain}{_mark(comparison)}"
        about = f"Above zero, {comparison.sides[0].name} is higher."
        cards.append(widgets.card(title, Chart("difference", title, difference_figure(comparison)), about=about))
    return cards
