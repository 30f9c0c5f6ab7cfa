"""The service's log: one line an event, as text or JSON, with secrets hidden."""

import logging
from datetime import UTC, datetime

import orjson

from rocmon.errors import printable, redact


class _Lines(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = f"{datetime.fromtimestamp(record.created, UTC):%Y-%m-%dT%H:%M:%SZ}"
        level, message = record.levelname.lower(), redact(super().format(record))
        if self._as_json:
            entry = {"time": time, "level": level, "message": message, **getattr(record, "fields", {})}
            return orjson.dumps(entry).decode()
        return f"{time} {level:<7} {message if record.levelno == logging.DEBUG else printable(message)}"


def configure_logging(as_json: bool = False, debug: bool = False) -> None:
    """For rocmon's own process. As a library, rocmon leaves logging to its host."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines(as_json))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("rocmon").setLevel(logging.DEBUG if debug else logging.INFO)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # A page asks for many files at once.
