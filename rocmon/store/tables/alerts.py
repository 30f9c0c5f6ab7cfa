"""The public record of alerts."""

from sqlalchemy import JSON, Double, Integer, Text

from rocmon.alerts.alert import Alert
from rocmon.store.table import MonitorTable, define, optional, required, serial
from rocmon.store.types import Timestamp


class AlertStore(MonitorTable):
    table = define(
        "rocmon_alerts",
        serial(),
        required("monitor rule state message", Text),
        optional("model segment segment_value grain metric", Text),
        optional("window_start began_at ended_at resolved_at", Timestamp),
        required("raised_at", Timestamp),
        optional("value baseline", Double),
        optional("channels", JSON),
        required("n_channels", Integer),
        indexes={"monitor model": None, "monitor state": None},
    )

    def all(self, **equal: str) -> list[Alert]:
        """In the order in which they were found, where the named columns have the given values."""
        rows = self._rows(self._fields(Alert, **equal).order_by(self.c.id))
        return [Alert(**row._asdict() | {"channels": tuple(row.channels or ())}) for row in rows]

    def by_beginning(self, **equal: str) -> list[Alert]:
        return sorted(self.all(**equal), key=lambda alert: alert.began_at)

    def remove_withdrawn(self) -> None:
        self.delete(self.c.state == "withdrawn")

    def save(self, alert: Alert) -> None:
        row = {name: value for name, value in vars(alert).items() if name != "id"}
        statement = self.table.insert() if alert.id is None else self.table.update().where(self.c.id == alert.id)
        self.connection.execute(statement, row)
