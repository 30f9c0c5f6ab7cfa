"""Work spread over threads. numpy, zstd and the database drivers all release the interpreter's lock."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future

# Each worker holds a connection to the source and a batch in memory, so more cores must not mean many more.
WORKERS = min(max(os.cpu_count() or 1, 2), 4)


def in_background[T, R](function: Callable[[T], R], item: T) -> Future[R]:
    """Start a call on a thread that, unlike those of an executor, does not keep the process from exiting."""
    future: Future[R] = Future()

    def work() -> None:
        try:
            future.set_result(function(item))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


def in_parallel[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`, but a few calls ahead. Items are drawn on the caller's thread."""
    running: deque[Future[R]] = deque()
    for item in items:
        done = [running.popleft().result()] if len(running) == WORKERS else []
        running.append(in_background(function, item))
        while done:
            yield done.pop()
    while running:
        yield running.popleft().result()


def batched_by[T](weight: Callable[[T], float], limit: float, items: Iterable[T]) -> Iterator[list[T]]:
    """Consecutive items in groups that weigh no more than the limit, unless one item alone does."""
    batch: list[T] = []
    total = 0.0
    for item in items:
        size = weight(item)
        if batch and total + size > limit:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size
    if batch:
        yield batch
