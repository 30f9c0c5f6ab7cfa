"""Whether the monitoring itself works."""

from collections.abc import Mapping, Sequence
from operator import attrgetter

from dash.development.base_component import Component

from rocmon.dashboards import words
from rocmon.dashboards.ui import widgets
from rocmon.dashboards.ui.controls import Content
from rocmon.dashboards.ui.tables import Cell, Column, Table, TableView, moment_column
from rocmon.dashboards.view import View
from rocmon.store.activity import Pass, read_passes

_OUTCOMES = {"ok": Cell("OK", tone="badge good"), "failed": Cell("Failed", tone="badge bad")}
_LATE_AFTER = 300


def layout(view: View) -> Content:
    passes = read_passes(view.snapshot.connection)
    latest = {each.monitor: each for each in reversed(passes)}
    errors = [widgets.notice(each.error, "bad") for each in latest.values() if each.error]
    return [
        widgets.title("Service", "Is the monitoring itself working, and is the data sound?"),
        *errors,
        widgets.card("Monitors", _monitors(view, latest)),
        widgets.card(
            "Data quality", _notes(view), about="What to know before trusting the numbers, as of the last pass."
        ),
        widgets.card("Passes", _passes(view, passes), about="Newest first."),
    ]


def _outcome(each: Pass | None) -> Cell:
    text = each.outcome if each else "none yet"
    return _OUTCOMES.get(text) or Cell(text.capitalize(), tone="badge")


def _when(view: View, monitor: str, seconds: int | None) -> Cell:
    if seconds is None:
        return Cell(words.NONE, tone="faint")
    return Cell(words.relative(seconds, view.now).capitalize(), words.moment(seconds, view.snapshot.zone(monitor)))


def _monitors(view: View, latest: Mapping[str, Pass]) -> Component:
    stored = view.snapshot.monitors

    def last(name: str) -> int | None:
        return latest[name].started_at if name in latest else None

    def due(name: str) -> int | None:
        return stored[name].next_run_at if name in stored else None

    def upcoming(name: str) -> Cell:
        if (at := due(name)) is None:
            return Cell("Not scheduled", "rocmon serve schedules passes", "faint")
        if at < view.now - _LATE_AFTER:
            return Cell(f"Was due {words.relative(at, view.now)}", "Is rocmon serve running?", "alarming")
        return _when(view, name, max(at, view.now + 1))

    columns: list[Column[str]] = [
        Column("monitor", "Monitor", str, lambda name: Cell(name, str(view.snapshot.zone(name)), "name")),
        Column(
            "outcome",
            "Last pass",
            lambda name: _outcome(latest.get(name)).text,
            lambda name: _outcome(latest.get(name)),
        ),
        moment_column("last_pass_at", "Started", last, lambda name: _when(view, name, last(name))),
        moment_column("next_pass_at", "Next pass", due, upcoming),
        Column("models", "Models", lambda name: len(stored[name].models) if name in stored else 0, numeric=True),
    ]
    empty = "No monitor has run yet. Start one with rocmon run, or with rocmon serve."
    return TableView(view, Table("monitors", "Monitors", columns, sorted({*stored, *latest}), empty))


def _notes(view: View) -> Component:
    rows = [{"monitor": name, **note} for name, monitor in view.snapshot.monitors.items() for note in monitor.notes]
    columns: list[Column[dict[str, str]]] = [
        Column("monitor", "Monitor", lambda note: note["monitor"]),
        Column("model", "Model", lambda note: note["model"]),
        Column("kind", None, lambda note: note["kind"]),
        Column("note", "Note", lambda note: note["text"], lambda note: Cell(note["text"], tone="prose")),
    ]
    empty = "Nothing to report: no rows were rejected or left out, and no window is held."
    return TableView(view, Table("notes", "Data quality", columns, rows, empty, 10))


def _passes(view: View, passes: Sequence[Pass]) -> Component:
    def started(each: Pass) -> Cell:
        return Cell(words.moment(each.started_at, view.snapshot.zone(each.monitor)))

    columns: list[Column[Pass]] = [
        moment_column("started_at", "Started", attrgetter("started_at"), started),
        Column("monitor", "Monitor", attrgetter("monitor")),
        Column("outcome", "Outcome", attrgetter("outcome"), _outcome),
        Column("duration_s", "Took", attrgetter("duration_s"), lambda each: Cell(f"{each.duration_s:,.2f} s"), True),
        Column("rows_read", "Rows read", attrgetter("rows_read"), numeric=True),
        Column("windows_written", "Windows written", attrgetter("windows_written"), numeric=True),
        Column("error", "Error", attrgetter("error"), lambda each: Cell(each.error or "", tone="prose")),
    ]
    return TableView(view, Table("passes", "Passes", columns, passes, "There has been no pass yet.", 15))
