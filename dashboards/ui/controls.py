"""The heading and the choices that all pages about one model share."""

from collections.abc import Callable, Sequence, Sized
from functools import partial, wraps

from dash.development.base_component import Component

from rocmon.dashboards.data.overview import health_of
from rocmon.dashboards.data.scope import MOST_WINDOWS
from rocmon.dashboards.ui import widgets
from rocmon.dashboards.ui.components import Option, field, select
from rocmon.dashboards.view import NothingToShowError, View
from rocmon.metrics.catalog import METRICS
from rocmon.store.schema import WHOLE

Content = list[Component | None]
Layout = Callable[[View], Content]


def about_a_model(question: str, *, by_value: bool = True) -> Callable[[Layout], Layout]:
    """Put a page under the model's name and the choices, which stay when the page has nothing to show."""

    def decorate(layout: Layout) -> Layout:
        @wraps(layout)
        def framed(view: View) -> Content:
            scope = view.scope
            health = widgets.badge(widgets.HEALTH[health_of(scope.standings, scope.whole.alerts)])
            heading = widgets.title(scope.model, f"{question} Times are in {scope.settings.timezone}.", health)
            choices = [_models(view), _grains(view), *_dates(view), _values(view) if by_value else None]
            try:
                if not (windows := (scope if by_value else scope.whole).windows):
                    everything = view.here(**dict.fromkeys(("from", "to", "segment", "value", "window")))
                    advice = "This model has no predictions for these dates and this segment."
                    raise NothingToShowError("Nothing in this selection", advice, ("Show everything", everything))
                content = [*layout(view), too_many_windows(windows)]
            except NothingToShowError as reason:
                content = [widgets.nothing(reason)]
            return [widgets.row(heading, widgets.row(*choices, kind="choices"), kind="heading"), *content]

        return framed

    return decorate


def too_many_windows(windows: Sized) -> Component | None:
    text = f"Charts show the newest {MOST_WINDOWS:,} windows. For others, choose dates or a coarser grain."
    return widgets.notice(text) if len(windows) == MOST_WINDOWS else None


def chosen_metric(view: View, metrics: Sequence[str]) -> str:
    return next(
        name for name in (view.choices.get("metric"), "sensitivity", "auc", *metrics) if name and name in metrics
    )


def metric_select(metrics: Sequence[str], chosen: str) -> Component:
    return select("Metric", [Option(METRICS[name].title, {"metric": name}, name == chosen) for name in metrics])


def need_scores(view: View) -> None:
    if not view.scope.settings.score:
        advice = "Curves and cut-offs need scores. If the table has them, add `score` to the monitor."
        raise NothingToShowError("This monitor logs only decisions", advice, ("See its trends", view.link("trends")))


def _models(view: View) -> Component:
    scope, monitors, options = view.scope, view.snapshot.monitors, []
    for name, monitor in monitors.items():
        stale = ("cutoff",) if name == scope.monitor else ("cutoff", "segment", "value")
        for model in monitor.models:
            changes = dict.fromkeys(stale) | {"monitor": name, "model": model}
            options.append(
                Option(model, changes, (name, model) == (scope.monitor, scope.model), name * (len(monitors) > 1))
            )
    return select("Model", options)


def _grains(view: View) -> Component:
    grains = view.scope.settings.grains
    return select("Grain", [Option(grain.title(), {"grain": grain}, grain == view.scope.grain) for grain in grains])


def _dates(view: View) -> list[Component]:
    return [field(name.title(), name, view.choices.get(name, ""), "date") for name in ("from", "to")]


def _values(view: View) -> Component | None:
    scope = view.scope
    options = [Option("All rows", {"segment": None, "value": None}, scope.segment == WHOLE)]
    for segment in scope.settings.segments:
        read = partial(scope.shelf.segment_values, scope.settings.grains[-1], segment)
        for value in view.snapshot.cached(scope.monitor, ("values", scope.model, segment), read):
            chosen = (segment, value) == (scope.segment, scope.value)
            options.append(Option(f"{segment}: {value}", {"segment": segment, "value": value}, chosen, segment))
    return select("Segment", options) if len(options) > 1 else None
