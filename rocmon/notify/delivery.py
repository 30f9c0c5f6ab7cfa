"""Emptying the outbox. Each channel has a thread and a lease of its own, so that none waits for another."""

import hashlib
import logging
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass

from rocmon.config import Config
from rocmon.errors import RocmonError
from rocmon.notify.channels import Channel, channels_of
from rocmon.notify.sending import DeliveryError, send
from rocmon.parallel import in_background
from rocmon.store import Store
from rocmon.store.tables.outbox import Outbox, Unsent
from rocmon.windows import Moment, current_moment

_FIRST_PAUSE, _LONGEST_PAUSE = 30, 3600

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OutboxSender:
    """Delivers one monitor's messages. One leaves the outbox only after it was sent, so a crash loses none."""

    config: Config
    store: Store
    monitor: str
    fixed_now: Moment | None = None

    def start(self) -> list[Future[None]]:
        """Begin to send what is due, and return at once. Failures are logged, not raised."""
        try:
            with self.store.connect() as connection:
                outbox = Outbox(connection, self.monitor)
                if not (waiting := outbox.all()):
                    return []
                channels = {channel.digest: channel for channel in channels_of(self.config, self.monitor)}
                for message in waiting:
                    if message.channel not in channels:
                        outbox.remove(message)
                        log.warning('Dropped "%s", since its channel is no longer configured.', message.title)
        except RocmonError as error:
            log.debug("The outbox could not be read. %s", error)  # The pass says so too.
            return []
        return [in_background(self._drain, channel) for channel in channels.values() if self._next(waiting, channel)]

    def _drain(self, channel: Channel) -> None:
        try:
            with self.store.lease(f"{self.monitor} to {channel.digest}") as connection:
                if connection is not None:
                    outbox = Outbox(connection, self.monitor)
                    while message := self._next(outbox.all(), channel):
                        self._attempt(outbox, channel, message)
        except RocmonError as error:
            log.warning("A message is not delivered yet, and will be tried again. %s", error)
        except Exception as error:  # Nobody waits for this thread, and the error's own words may hold the URL.
            log.error("%s: unexpected %s while sending.", channel.name, type(error).__name__)

    def _attempt(self, outbox: Outbox, channel: Channel, message: Unsent) -> None:
        incident = hashlib.sha256(repr((self.monitor, message.model)).encode()).hexdigest()
        try:
            send(channel, message.title, message.body, incident=incident, is_firing=message.is_firing)
        except DeliveryError as error:
            outbox.postpone(message, self._now() + min(_FIRST_PAUSE << message.attempts, _LONGEST_PAUSE), str(error))
            raise
        outbox.remove(message)
        log.info('Sent "%s" to %s.', message.title, channel.name)

    def _next(self, waiting: Sequence[Unsent], channel: Channel) -> Unsent | None:
        """A model's messages go in order. One that keeps being refused does not hold up those of other models."""
        oldest = {message.model: message for message in reversed(waiting) if message.channel == channel.digest}
        due = [message for message in oldest.values() if message.next_attempt_at <= self._now()]
        return min(due, key=lambda message: (message.attempts, message.id), default=None)

    def _now(self) -> Moment:
        return self.fixed_now or current_moment()
