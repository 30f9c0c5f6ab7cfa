"""Alerts, firing and past."""

from collections.abc import Sequence
from datetime import tzinfo
from operator import attrgetter

from rocmon.alerts.alert import Alert
from rocmon.dashboards import words
from rocmon.dashboards.ui import widgets
from rocmon.dashboards.ui.specs import Content
from rocmon.dashboards.ui.tables import Cell, Column, Table, moment_column
from rocmon.dashboards.view import View
from rocmon.metrics.catalog import METRICS
from rocmon.store.tables.alerts import AlertStore
from rocmon.store.tables.outbox import Outbox, Unsent
from rocmon.windows import Moment


def layout(view: View) -> Content:
    alerts = AlertStore(view.snapshot.connection).by_beginning()[::-1]
    columns = alert_columns(view, Outbox(view.snapshot.connection).all())
    firing, past = ([alert for alert in alerts if (alert.state == "firing") == now] for now in (True, False))
    search = widgets.search(view, "Model, metric or rule", "firing", "past")
    ongoing = [column for column in columns if column.name != "ended_at"]
    return [
        widgets.row(
            widgets.title("Alerts", "What went wrong, and who was told? Each alert leads to its chart."),
            widgets.row(search, kind="choices"),
            kind="heading",
        ),
        widgets.card(
            "Firing",
            Table("firing", "Firing alerts", ongoing, firing, "Nothing is firing.", 15, searched=_text),
        ),
        widgets.card(
            "Past",
            Table("past", "Past alerts", columns, past, "No alert has ended yet.", 15, searched=_text),
        ),
    ]


def _what(alert: Alert) -> str:
    rule = words.RULES[alert.rule]
    return f"{METRICS[alert.metric].title} {rule.lower()}" if alert.metric else rule


def _text(alert: Alert) -> str:
    return " ".join(filter(None, (alert.monitor, alert.model, alert.segment, alert.segment_value, _what(alert))))


def _about(alert: Alert, seconds: Moment | None, zone: tzinfo) -> str:
    """An episode's ends are known only to the window."""
    if seconds is None or alert.grain in (None, "hour"):
        return words.moment(seconds, zone)
    return words.window("day", seconds, zone)


def _delivery(alert: Alert, unsent: Sequence[Unsent]) -> Cell:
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


def alert_columns(view: View, unsent: Sequence[Unsent]) -> list[Column[Alert]]:
    def what(alert: Alert) -> Cell:
        href = view.of_alert("trends", alert) if alert.model else view.fresh("service")
        return Cell(_what(alert), tone="name", href=href, tip=alert.message)

    def whose(alert: Alert) -> Cell:
        group = f", {alert.segment}: {alert.segment_value}" if alert.segment else ""
        return Cell(alert.model or "All models", alert.monitor + group)

    def value(alert: Alert) -> Cell:
        if not alert.metric:
            return Cell(words.NONE, tone="faint")
        limit = "floor" if alert.rule == "below_floor" else "baseline"
        return Cell(words.number(alert.metric, alert.value), f"{limit} {words.number(alert.metric, alert.baseline)}")

    def began(alert: Alert) -> Cell:
        zone = view.snapshot.zone(alert.monitor)
        return Cell(_about(alert, alert.began_at, zone), f"raised {words.moment(alert.raised_at, zone)}")

    def ended(alert: Alert) -> Cell:
        return Cell(_about(alert, alert.ended_at, view.snapshot.zone(alert.monitor)), alert.state)

    def delivery(alert: Alert) -> Cell:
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
