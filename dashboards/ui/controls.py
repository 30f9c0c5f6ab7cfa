"""The heading and the choices that all pages about one model share."""

from collections.abc import Callable, Sequence, Sized
from functools import partial, wraps

from rocmon.dashboards.data.overview import health_of
from rocmon.dashboards.data.samples import why_unjudgeable
from rocmon.dashboards.data.scope import MOST_WINDOWS, Scope
from rocmon.dashboards.ui import widgets
from rocmon.dashboards.ui.specs import Content, Field, Option, Select, Spec
from rocmon.dashboards.view import NothingToShowError, View
from rocmon.metrics.catalog import METRICS
from rocmon.withheld import small_groups

Layout = Callable[[View], Content]


def about_a_model(question: str, *, by_value: bool = True, pools: bool = False) -> Callable[[Layout], Layout]:
    """Put a page under the model's name and the choices, which stay when the page has nothing to show.

    A page that `pools` its dates gets the switch for days that are not final.
    """

    def decorate(layout: Layout) -> Layout:
        @wraps(layout)
        def framed(view: View) -> Content:
            scope = view.scope
            is_configured = view.snapshot.monitors[scope.key.monitor].is_configured
            health = widgets.badge(
                widgets.health_cell(health_of(scope.healths, scope.whole.alerts, is_configured), scope.healths)
            )
            heading = widgets.title(scope.key.model, f"{question} Times are in {scope.settings.timezone}.", health)
            choices = [_models(view), _grains(view), *_dates(view), _values(view) if by_value else None]
            choices.append(_days(view) if pools else None)
            try:
                if not (windows := (scope if by_value else scope.whole).windows):
                    everything = view.here(**dict.fromkeys(("from", "to", "segment", "value", "window")))
                    advice = "This model has no predictions for these dates and this segment."
                    if by_value and not scope.key.is_whole and (min_cell := scope.settings.min_cell):
                        advice = f"This group has no published window on these dates. {small_groups(min_cell, True)}"
                    raise NothingToShowError("Nothing in this selection", advice, ("Show everything", everything))
                content = [*layout(view), too_many_windows(windows)]
            except NothingToShowError as reason:
                content = [widgets.nothing(reason)]
            return [widgets.row(heading, widgets.row(*choices, kind="choices"), kind="heading"), *content]

        return framed

    return decorate


def days_notice(view: View) -> Spec:
    """What became of the days that are not final."""
    text = view.scope.members.not_final
    return widgets.notice(text) if text else None


def unjudgeable_notice(scope: Scope) -> Spec:
    why = why_unjudgeable(scope)
    return widgets.notice(f"It cannot be judged. {why}", "warn") if why else None


def need_final_days(view: View) -> None:
    if not (members := view.scope.members).have_rates:
        raise NothingToShowError(
            "Its labels are not in", members.not_final or "", ("See its trends", view.link("trends"))
        )


def too_many_windows(windows: Sized) -> Spec:
    text = f"Charts show the newest {MOST_WINDOWS:,} windows. For others, choose dates or a coarser grain."
    return widgets.notice(text) if len(windows) == MOST_WINDOWS else None


def chosen_metric(view: View, metrics: Sequence[str]) -> str:
    return next(
        name for name in (view.choices.get("metric"), "sensitivity", "auc", *metrics) if name and name in metrics
    )


def metric_select(metrics: Sequence[str], chosen: str) -> Spec:
    return Select("Metric", [Option(METRICS[name].title, {"metric": name}, name == chosen) for name in metrics])


def need_scores(view: View) -> None:
    if not view.scope.settings.score:
        advice = "Curves and cut-offs need scores. If the table has them, add `score` to the monitor."
        raise NothingToShowError("This monitor logs only decisions", advice, ("See its trends", view.link("trends")))


def _models(view: View) -> Spec:
    own, options = view.scope.key.whole, []
    for key in view.snapshot.models:
        outdated = ("cutoff",) if key.monitor == own.monitor else ("cutoff", "segment", "value")
        changes = dict.fromkeys(outdated) | {"monitor": key.monitor, "model": key.model}
        options.append(Option(key.model, changes, key == own, key.monitor * (len(view.snapshot.monitors) > 1)))
    return Select("Model", options)


def _grains(view: View) -> Spec:
    grains = view.scope.settings.grains
    return Select("Grain", [Option(grain.title(), {"grain": grain}, grain == view.scope.grain) for grain in grains])


def _dates(view: View) -> list[Spec]:
    return [Field(name.title(), name, view.choices.get(name, ""), "date") for name in ("from", "to")]


def _days(view: View) -> Spec:
    names = {"Final only": None, "Provisional too": "yes"}
    return Select(
        "Days", [Option(name, {"provisional": own}, bool(own) == view.is_provisional) for name, own in names.items()]
    )


def _values(view: View) -> Spec:
    scope = view.scope
    options = [Option("All rows", {"segment": None, "value": None}, scope.key.is_whole)]
    for segment in scope.settings.segment_columns:
        read = partial(scope.store.windows.segment_values, scope.key.model, scope.settings.grains[-1], segment)
        for value in view.snapshot.cached((scope.edition, "values", scope.key.model, segment), read):
            chosen = (segment, value) == (scope.key.segment, scope.key.value)
            options.append(Option(f"{segment}: {value}", {"segment": segment, "value": value}, chosen, segment))
    return Select("Segment", options) if len(options) > 1 else None
