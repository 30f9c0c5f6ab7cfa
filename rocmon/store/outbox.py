"""Messages on their way out. Each is written with its alerts, and removed once it has been delivered."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

import sqlalchemy as sa

from rocmon.store.ledger import Ledger
from rocmon.store.schema import outbox


@dataclass(frozen=True)
class Message:
    model: str | None
    channel: str
    """Its digest."""
    title: str
    body: str
    is_firing: bool
    """Whether any alert of the model is."""


@dataclass(frozen=True)
class Waiting(Message):
    id: int
    attempts: int
    next_attempt_at: int


@dataclass(frozen=True)
class Outbox:
    ledger: Ledger

    def add(self, messages: Iterable[Message], now: int) -> None:
        same = {"monitor": self.ledger.monitor, "created_at": now, "attempts": 0, "next_attempt_at": now}
        for message in messages:
            self.ledger.connection.execute(outbox.insert(), vars(message) | same)

    def waiting(self) -> list[Waiting]:
        """The oldest first."""
        query = sa.select(*outbox.c[tuple(field.name for field in fields(Waiting))]).where(self.ledger.mine(outbox))
        return [Waiting(*row) for row in self.ledger.connection.execute(query.order_by(outbox.c.id))]

    def remove(self, message: Waiting) -> None:
        self.ledger.connection.execute(outbox.delete().where(outbox.c.id == message.id))

    def postpone(self, message: Waiting, until: int, error: str) -> None:
        changes = {"attempts": message.attempts + 1, "next_attempt_at": until, "error": error}
        self.ledger.connection.execute(outbox.update().where(outbox.c.id == message.id), changes)
