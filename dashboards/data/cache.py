"""Results that were costly to work out."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Cache:
    """Keeps what was used last, up to a number of results and a total size in bytes."""

    def __init__(self, most: int = 48, most_bytes: int = 200_000_000) -> None:
        self._most, self._most_bytes = most, most_bytes
        self._kept: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock = threading.Lock()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._kept

    def get(self, key: Hashable, compute: Callable[[], T], size: Callable[[T], int] = lambda _: 0) -> T:
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
                kept: T = self._kept[key][0]
                return kept
        value = compute()
        with self._lock:
            self._kept[key] = value, size(value)
            while len(self._kept) > self._most or sum(each for _, each in self._kept.values()) > self._most_bytes:
                self._kept.popitem(last=False)
        return value
