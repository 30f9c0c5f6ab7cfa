"""The part of the Trends page that lists what a window's days or hours were before they were replaced."""

from dataclasses import dataclass
from operator import attrgetter
from shlex import quote

from rocmon.dashboards import words
from rocmon.dashboards.data.scope import Scope
from rocmon.dashboards.ui import widgets
from rocmon.dashboards.ui.specs import Spec, block
from rocmon.dashboards.ui.tables import Cell, Column, Table, moment_column
from rocmon.windows import Day, Moment, Period, date_of, iso


@dataclass(frozen=True)
class _State:
    start: Moment
    day: Day
    hourly: bool
    replaced_at: Moment
    reason: str
    n: int
    labels: int


def earlier_states(scope: Scope, window: Period) -> Spec:
    calendar, key = scope.calendar, scope.key
    found = scope.store.earlier_states.on(calendar.days(window), key.model)
    if not (found := found[window.holds(found.start)]):
        return None
    found = found[(-found.replaced_at).argsort(kind="stable")]
    states = list(map(_State, *(getattr(found, name).tolist() for name in _State.__match_args__), strict=True))

    def name(state: _State) -> Cell:
        label = words.window("hour" if state.hourly else "day", state.start, calendar.zone)
        return Cell(label, f"{words.count(state.n)} rows, {words.count(state.labels)} labelled")

    def until(state: _State) -> Cell:
        return Cell(state.reason.capitalize(), words.moment(state.replaced_at, calendar.zone))

    columns = [
        moment_column("window_start", "Earlier state", attrgetter("start"), name),
        moment_column("replaced_at", "Replaced", attrgetter("replaced_at"), until),
        *(Column(each, None, attrgetter(each)) for each in ("reason", "n", "labels")),
    ]
    newest, which = states[0], f"--monitor {quote(key.monitor)} --model {quote(key.model)}"
    dates = f"--from {date_of(newest.day)} --to {date_of(newest.day)} --as-of {iso(newest.replaced_at - 1)}"
    return widgets.row(
        Table("states", "Earlier states", columns, states, page_size=3, sortable=False),
        block("p", block("code", f"rocmon restore {which} {dates}"), " brings back the newest.", kind="footnote"),
        kind="stack",
    )
