"""The places that a monitor's messages go to."""

import hashlib
import re
from dataclasses import dataclass, field
from functools import cache

from rocmon.config import Config


@dataclass(frozen=True)
class Channel:
    url: str = field(repr=False)
    name: str
    """Says which one it is, and nothing secret."""

    @property
    def digest(self) -> str:
        return _digest(self.url)


def channels_of(config: Config, monitor: str) -> list[Channel]:
    urls = dict.fromkeys(url.get_secret_value() for url in config.monitors[monitor].alerts.notify)
    return [
        Channel(url, f"monitors.{monitor}.alerts.notify, entry {place}{_kind(url)}")
        for place, url in enumerate(urls, 1)
    ]


def _kind(url: str) -> str:
    return f" ({found[0]})" if (found := re.match(r"[a-z0-9]{1,20}(?=://)", url)) else ""


@cache
def _digest(url: str) -> str:
    """Slow on purpose: the store's readers see it, and the URL may hold a password that could be guessed."""
    return hashlib.scrypt(url.encode(), salt=b"rocmon channel", n=2**13, r=8, p=1, dklen=8).hex()
