"""Handing one message to Apprise, which takes long to import and may log secrets."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from rocmon.errors import RocmonError
from rocmon.notify.channels import Channel

if TYPE_CHECKING:
    from apprise import Apprise

_LOGGERS = ("apprise", *(f"urllib3.{name}" for name in ("connection", "connectionpool", "poolmanager", "util.retry")))
_captured: ContextVar[list[str] | None] = ContextVar("captured", default=None)


class DeliveryError(RocmonError):
    """A channel did not take a message."""


def send(channel: Channel, title: str, body: str, *, incident: str, is_firing: bool) -> None:
    """Messages about one thing share an `incident`, which ends with the first that is not `is_firing`."""
    with _capturing_logs() as logged:
        apprise = _open(channel, incident)
        # Declared as text, it is escaped for channels that read HTML or Markdown.
        if not apprise.notify(body, title, "failure" if is_firing else "success", body_format="text"):
            raise DeliveryError(f"{channel.name}: {_reason(' '.join(logged))}")


def _open(channel: Channel, incident: str) -> Apprise:
    from apprise import Apprise, AppriseAsset

    # With no time limit Apprise stays on this thread, and so out of the pool that a hanging channel could fill.
    asset = AppriseAsset(
        app_id="rocmon", app_desc="rocmon", image_url_mask="", image_url_logo="", async_mode=False, service_timeout=0
    )
    apprise, url = Apprise(asset=asset), channel.url
    if url.startswith("pagerduty://") and "action=" not in url:
        # Otherwise the news that all is well again would page someone.
        url += f"{'&' if '?' in url else '?'}action=map" + f"&dedup={incident}" * ("dedup=" not in url)
    if not apprise.add(url):
        raise DeliveryError(
            f"{channel.name}: Apprise cannot use this URL. Compare it with its service's form at "
            "https://appriseit.com/services/, and try it with `rocmon alerts --test`."
        )
    return apprise


def _reason(logged: str) -> str:
    """In our own words, because Apprise's can hold parts of the URL."""
    if status := re.search(r"\berror=([1-5]\d\d)\b", logged):
        return f"the service answered with HTTP status {status[1]}. Check the URL, and that its token is still valid."
    if "connection error" in logged.lower():
        return "the connection failed, timed out or was turned down. Check the host, the port and the login."
    return "the message was not accepted. Check the URL, and its recipients."


@contextmanager
def _capturing_logs() -> Iterator[list[str]]:
    """Collect what the libraries log on this thread, and keep it from every handler."""
    for name in _LOGGERS:
        logging.getLogger(name).addFilter(_is_not_ours)
    logged: list[str] = []
    token = _captured.set(logged)
    try:
        yield logged
    finally:
        _captured.reset(token)


def _is_not_ours(record: logging.LogRecord) -> bool:
    if (logged := _captured.get()) is not None and record.levelno >= logging.WARNING:
        logged.append(record.getMessage())
    return logged is None
