"""Alerts, firing and past."""

from collections.abc import Sequence
from datetime import tzinfo
from operator import attrgetter

from rocmon.dashboards import words
from rocmon.dashboards.ui import widgets
from rocmon.dashboards.ui.components import field
from rocmon.dashboards.ui.controls import Content
from rocmon.dashboards.ui.tables import Cell, Column, Table, TableView, moment_column
from rocmon.dashboards.view import View
from rocmon.metrics.catalog import METRICS
from rocmon.store.activity import StoredAlert, Unsent, read_alerts, read_unsent


def layout(view: View) -> Content:
    alerts = read_alerts(view.snapshot.connection)
    columns = alert_columns(view, read_unsent(view.snapshot.connection))
    firing, past = ([alert for alert in alerts if (alert.state == "firing") == now] for now in (True, False))
    search = field(
        "Search",
        "search",
        view.choices.get("search", ""),
        "search",
        ["firing.page", "past.page"],
        placeholder="Model, metric or rule",
    )
    ongoing = [column for column in columns if column.name != "ended_at"]
    return [
        widgets.row(
            widgets.title("Alerts", "What went wrong, and who was told? Each alert leads to its chart."),
            widgets.row(search, kind="choices"),
            kind="heading",
        ),
        widgets.card(
            "Firing",
            TableView(
                view, Table("firing", "Firing alerts", ongoing, firing, "Nothing is firing.", 15, searched=_text)
            ),
        ),
        widgets.card(
            "Past",
            TableView(view, Table("past", "Past alerts", columns, past, "No alert has ended yet.", 15, searched=_text)),
        ),
    ]


def _what(alert: StoredAlert) -> str:
    rule = words.RULES[alert.rule]
    return f"{METRICS[alert.metric].title} {rule.lower()}" if alert.metric else rule


def _text(alert: StoredAlert) -> str:
    return " ".join(filter(None, (alert.monitor, alert.model, alert.segment, alert.segment_value, _what(alert))))


def _about(alert: StoredAlert, seconds: int | None, zone: tzinfo) -> str:
    """An episode's ends are known only to the window."""
    if seconds is None or alert.grain in (None, "hour"):
        return words.moment(seconds, zone)
    return words.window("day", seconds, zone)


def _delivery(alert: StoredAlert, unsent: Sequence[Unsent]) -> Cell:
    waiting = [
        message
        for message in unsent
        if (message.monitor, message.model) == (alert.monitor, alert.model)
        and alert.raised_at <= message.created_at <= (alert.resolved_at or message.created_at)
    ]
    if failed := next((message for message in waiting if message.attempts), None):
        return Cell(
            "Retrying", f"{words.counted(failed.attempts, 'attempt')} failed", "alarming", tip=failed.error or ""
        )
    if waiting:
        return Cell("Sending")
    if alert.n_channels:
        return Cell(f"Sent to {words.counted(alert.n_channels, 'channel')}")
    tip = "Alerts go to the channels in alerts.notify, if it has any, while they fire and the model is live."
    return Cell("Not sent", tone="faint", tip=tip)


def alert_columns(view: View, unsent: Sequence[Unsent]) -> list[Column[StoredAlert]]:
    def what(alert: StoredAlert) -> Cell:
        href = view.of_alert("trends", alert) if alert.model else view.fresh("service")
        return Cell(_what(alert), tone="name", href=href, tip=alert.message)

    def whose(alert: StoredAlert) -> Cell:
        group = f", {alert.segment}: {alert.segment_value}" if alert.segment else ""
        return Cell(alert.model or "All models", alert.monitor + group)

    def value(alert: StoredAlert) -> Cell:
        if not alert.metric:
            return Cell(words.NONE, tone="faint")
        limit = "floor" if alert.rule == "below_floor" else "baseline"
        return Cell(words.number(alert.metric, alert.value), f"{limit} {words.number(alert.metric, alert.baseline)}")

    def began(alert: StoredAlert) -> Cell:
        zone = view.snapshot.zone(alert.monitor)
        return Cell(_about(alert, alert.began_at, zone), f"raised {words.moment(alert.raised_at, zone)}")

    def ended(alert: StoredAlert) -> Cell:
        return Cell(_about(alert, alert.ended_at, view.snapshot.zone(alert.monitor)), alert.state)

    def delivery(alert: StoredAlert) -> Cell:
        return _delivery(alert, unsent)

    return [
        Column("alert", "Alert", _what, what),
        Column("model", "Model", attrgetter("model"), whose),
        Column("value", "Value", attrgetter("value"), value),
        moment_column("began_at", "Began", attrgetter("began_at"), began),
        moment_column("ended_at", "Ended", attrgetter("ended_at"), ended),
        Column("delivery", "Delivery", lambda alert: delivery(alert).text, delivery),
        *(
            Column(name, None, attrgetter(name))
            for name in ("id", "monitor", "segment", "segment_value", "baseline", "state", "message")
        ),
    ]
