"""Messages on their way out. Each is written with its alerts, and removed once it has been delivered."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Boolean, Integer, Text

from rocmon.store.table import MonitorTable, define, optional, required, serial
from rocmon.store.types import Timestamp
from rocmon.windows import Moment


@dataclass(frozen=True)
class Message:
    model: str | None
    channel: str
    """Its digest, since its URL is a secret."""
    title: str
    body: str
    is_firing: bool
    """Whether any alert of the model is."""


@dataclass(frozen=True)
class Unsent(Message):
    id: int
    monitor: str
    created_at: Moment
    attempts: int
    next_attempt_at: Moment
    error: str | None


class Outbox(MonitorTable):
    table = define(
        "rocmon_internal_outbox",
        serial(),
        required("monitor channel title body", Text),
        optional("model error", Text),
        required("is_firing", Boolean),
        required("created_at next_attempt_at", Timestamp),
        required("attempts", Integer),
    )

    def add(self, messages: Iterable[Message], now: Moment) -> None:
        self._add(vars(each) | {"created_at": now, "attempts": 0, "next_attempt_at": now} for each in messages)

    def all(self) -> list[Unsent]:
        """The oldest first."""
        return self._records(Unsent, self._fields(Unsent).order_by(self.c.id))

    def remove(self, message: Unsent) -> None:
        self.delete_by(id=[message.id])

    def postpone(self, message: Unsent, until: Moment, error: str) -> None:
        changes = {"attempts": message.attempts + 1, "next_attempt_at": until, "error": error}
        self.connection.execute(self.table.update().where(self.c.id == message.id), changes)
