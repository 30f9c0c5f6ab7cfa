"""Whether the monitoring itself works."""

from collections import Counter
from collections.abc import Mapping, Sequence
from operator import attrgetter

from rocmon.dashboards import words
from rocmon.dashboards.ui import widgets
from rocmon.dashboards.ui.specs import Content, Spec
from rocmon.dashboards.ui.tables import Cell, Column, Table, moment_column
from rocmon.dashboards.view import View
from rocmon.quality import DataWarning
from rocmon.store.tables.passes import Pass, PassStore, late_from
from rocmon.windows import Moment

_OUTCOMES = {"ok": Cell("OK", tone="badge good"), "failed": Cell("Failed", tone="badge bad")}


def layout(view: View) -> Content:
    passes = PassStore(view.snapshot.connection).newest()
    latest = {each.monitor: each for each in reversed(passes)}
    removed = [name for name, monitor in view.snapshot.monitors.items() if not monitor.is_configured]
    errors = [
        widgets.notice(each.error, "bad") for each in latest.values() if each.error and each.monitor not in removed
    ]
    return [
        widgets.title("Service", "Is the monitoring itself working, and is the data sound?"),
        *errors,
        *(
            widgets.notice(f"{name} is no longer configured. Its history stays until rocmon forget deletes it.")
            for name in removed
        ),
        widgets.card("Monitors", _monitors(view, passes, latest)),
        widgets.card(
            "Data quality", _warnings(view), about="What to know before trusting the numbers, as of the last pass."
        ),
        widgets.card("Passes", _passes(view, passes), about="Newest first."),
    ]


def _outcome(each: Pass | None) -> Cell:
    text = each.outcome if each else "none yet"
    return _OUTCOMES.get(text) or Cell(text.capitalize(), tone="badge")


def _when(view: View, monitor: str, seconds: Moment | None) -> Cell:
    if seconds is None:
        return Cell(words.NONE, tone="faint")
    return Cell(words.relative(seconds, view.now).capitalize(), words.moment(seconds, view.snapshot.zone(monitor)))


def _monitors(view: View, passes: Sequence[Pass], latest: Mapping[str, Pass]) -> Spec:
    stored, models = view.snapshot.monitors, Counter(key.monitor for key in view.snapshot.models)

    def last(name: str) -> Moment | None:
        return latest[name].started_at if name in latest else None

    def due(name: str) -> Moment | None:
        return stored[name].next_run_at if name in stored else None

    def upcoming(name: str) -> Cell:
        if name in stored and not stored[name].is_configured:
            return Cell("No longer configured", tone="faint")
        if (at := due(name)) is None:
            return Cell("Not scheduled", "rocmon serve schedules passes", "faint")
        if view.now > late_from(at, [each for each in passes if each.monitor == name]):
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
        Column("models", "Models", models.__getitem__, numeric=True),
    ]
    empty = "No monitor has run yet. Start one with rocmon run, or with rocmon serve."
    return Table("monitors", "Monitors", columns, sorted({*stored, *latest}), empty)


def _warnings(view: View) -> Spec:
    rows = [(name, each) for name, monitor in view.snapshot.monitors.items() for each in monitor.warnings]
    columns: list[Column[tuple[str, DataWarning]]] = [
        Column("monitor", "Monitor", lambda row: row[0]),
        Column("model", "Model", lambda row: row[1].model),
        Column("kind", None, lambda row: row[1].kind),
        Column("note", "Note", lambda row: row[1].text, lambda row: Cell(row[1].text, tone="prose")),
    ]
    empty = "Nothing to report: no rows were rejected or left out, and no window is held."
    return Table("notes", "Data quality", columns, rows, empty, 10)


def _passes(view: View, passes: Sequence[Pass]) -> Spec:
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
    return Table("passes", "Passes", columns, passes, "There has been no pass yet.", 15)
