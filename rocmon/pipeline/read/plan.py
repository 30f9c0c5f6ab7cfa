"""Which days a pass reads, and in which batches."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from rocmon.parallel import WORKERS, batched_by
from rocmon.policy import WindowPolicy
from rocmon.sources.base import Extent
from rocmon.store.ledger import CheckedSpan
from rocmon.windows import DAY, Span, joined

RECENT = 2 * DAY
RECHECK_ROWS = 1_000_000
BATCH_ROWS = 2_000_000
_PROVISIONAL_URGENCY = 4
# Each span is one more condition in a query, and databases limit how many there can be.
_MOST_SPANS = 50


@dataclass(frozen=True)
class Batch:
    """What one query reads."""

    spans: Sequence[Span]
    expected_rows: int


def due(
    stretches: Sequence[CheckedSpan], policy: WindowPolicy, recheck: float | None, changed: Collection[int] = ()
) -> list[CheckedSpan]:
    """The stretches that must be read now, and those whose turn it is to be rechecked."""
    midnight, now = policy.settings.calendar.midnight, policy.now
    last_pass = max(stretch.checked_at or 0 for stretch in stretches)
    # Taken to be the time until the next pass as well.
    pause = min(now - last_pass, (recheck or 0) / 2)

    def is_urgent(stretch: CheckedSpan) -> bool:
        checked, start = stretch.checked_at, midnight(stretch.span.start)
        if checked is None or checked > now or checked < midnight(stretch.span.end) + RECENT:
            return True
        turning_final = start + policy.label_wait <= now and checked < midnight(stretch.span.end) + policy.label_wait
        overdue = recheck is not None and checked + recheck <= now + pause
        return turning_final or overdue or any(day in stretch.span for day in changed)

    def neglect(stretch: CheckedSpan) -> float:
        provisional = now < midnight(stretch.span.start + 1) + policy.label_wait
        return (now - (stretch.checked_at or 0) + 1) * (_PROVISIONAL_URGENCY if provisional else 1)

    chosen: list[CheckedSpan] = []
    waiting: list[CheckedSpan] = []
    for stretch in stretches:
        (chosen if is_urgent(stretch) else waiting).append(stretch)
    if recheck is not None:
        # Enough to get round in time, so that the work does not all come due at once.
        allowance = max(RECHECK_ROWS, sum(stretch.n for stretch in waiting) * pause / max(recheck, 1))
        for stretch in sorted(waiting, key=neglect, reverse=True):
            if allowance < 0:
                break
            chosen.append(stretch)
            allowance -= stretch.n
    return sorted(chosen, key=lambda stretch: stretch.span)


def is_unknown(stretch: CheckedSpan, policy: WindowPolicy) -> bool:
    """Whether a stretch may have filled up with far more rows than it had."""
    if stretch.checked_at is None:
        return True
    unseen = min(policy.now, policy.settings.calendar.midnight(stretch.span.end)) - stretch.checked_at
    return unseen > RECENT


def divide(span: Span, extent: Extent, size: int, measure: Callable[[Span], Extent]) -> list[CheckedSpan]:
    """Cut a span into stretches of about `size` rows. Counts one to see whether rows are spread evenly."""
    days = extent.days
    parts = min(math.ceil(extent.rows / _even_share(extent.rows, size)), len(days))
    if parts <= 1:
        return [CheckedSpan(span, extent.rows)]
    cuts = [days.start + len(days) * part // parts for part in range(1, parts)]
    pieces = [Span(*ends) for ends in pairwise([span.start, *cuts, span.end])]
    even = [CheckedSpan(piece, extent.rows * len(piece & days) // len(days)) for piece in pieces]
    if parts == len(days) or even[0].n / 3 < measure(pieces[0]).rows < even[0].n * 2:
        return even
    return [stretch for piece in pieces for stretch in divide(piece, measure(piece), size, measure)]


def batches(stretches: Sequence[CheckedSpan], size: int) -> Iterator[Batch]:
    share = _even_share(sum(stretch.n for stretch in stretches), size)
    for batch in batched_by(lambda stretch: stretch.n, share, stretches):
        rows = sum(stretch.n for stretch in batch)
        for spans in batched_by(lambda _: 1, _MOST_SPANS, joined(stretch.span for stretch in batch)):
            yield Batch(spans, rows)


def _even_share(rows: int, size: int) -> int:
    """A size no larger, which gives each worker as many batches, unless those would be too small to pay."""
    rounds = max(math.ceil(rows / size / WORKERS), 1)
    return max(math.ceil(rows / rounds / WORKERS), math.ceil(size / 4))
