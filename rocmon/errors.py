"""Errors that users can act on, and the redaction that keeps secrets out of them."""

import difflib
import re
from collections.abc import Iterable
from urllib.parse import quote, quote_plus

_secrets: set[str] = set()
_URL_PASSWORD = re.compile(r"(://[^:/@\s]*:)\S+@")


def conceal(secret: str) -> None:
    """Have `redact` hide this text from now on, also in its percent-encoded spellings."""
    if secret:
        _secrets.update({secret, quote(secret, safe=""), quote_plus(secret)})


def redact(text: str) -> str:
    """Hide every known secret, and the password of anything that looks like a URL."""
    for secret in sorted(_secrets, key=len, reverse=True):
        # A short password such as "sql" would otherwise eat parts of ordinary words.
        edge = r"(?<![A-Za-z0-9]){}(?![A-Za-z0-9])" if len(secret) < 12 else "{}"
        text = re.sub(edge.format(re.escape(secret)), "***", text)
    return _URL_PASSWORD.sub(r"\1***@", text)


class RocmonError(Exception):
    """A failure whose message names the cause and the fix, and is safe to show."""

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class ConfigError(RocmonError):
    """The configuration or the command line is wrong."""


class SourceError(RocmonError):
    """A monitor's source cannot be read as configured."""

    def __init__(self, message: str, key: str = "source") -> None:
        super().__init__(message)
        self.key = key


class TooMuchError(SourceError):
    """A read met a limit that a read of fewer days might stay within."""


class StoreError(RocmonError):
    """The store cannot be opened, read or written."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest known name, or nothing if none is near."""
    spellings = {candidate.lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.lower(), spellings, n=1, cutoff=0.5)
    return f' Did you mean "{spellings[nearest[0]]}"?' if nearest else ""


def listing(values: Iterable[object], most: int = 30) -> str:
    """Values for a message, cut short when there are many."""
    texts = [str(value) for value in values]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def cause(error: BaseException) -> str:
    """The first line of what a driver said, without the SQL that SQLAlchemy appends."""
    original = getattr(error, "orig", None) or error
    lines = str(original).strip().splitlines() or [type(original).__name__]
    return lines[0][:500].rstrip(". ")


def printable(text: str) -> str:
    """Text from the data on one line, with nothing that a terminal would act on."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text)
