"""Which days a pass reads, and in which queries."""

import math
import time
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, chain, pairwise

from rocmon.parallel import WORKERS, batched_by
from rocmon.policy import WindowPolicy
from rocmon.sources.base import Extent, Source
from rocmon.store.tables.checked_spans import CheckedSpan
from rocmon.windows import ALL_TIME, DAY, Day, Span, joined

RECENT = 2 * DAY
RECHECK_ROWS = 1_000_000
BATCH_ROWS = 2_000_000
_PROVISIONAL_URGENCY = 4
# Each span is one more condition in a query, and databases limit how many there can be.
_MOST_SPANS = 50
_PIECES = 4
# Counts are small whatever the rows, so batches only need to stay well within the timeout.
_BINNED_BATCH_FACTOR = 100
# Where measuring the source takes longer, it has no index, and each batch is another scan. So they grow with it.
_QUICK_SURVEY_SECONDS = 0.25


@dataclass(frozen=True)
class ReadRequest:
    """What one query reads."""

    spans: Sequence[Span]
    expected_rows: int


def due(
    checked: Sequence[CheckedSpan], policy: WindowPolicy, recheck: float | None, changed: Collection[Day] = ()
) -> list[CheckedSpan]:
    """The spans that must be read now, and those whose turn it is to be rechecked."""
    midnight, now = policy.settings.calendar.midnight, policy.now
    last_pass = max(each.checked_at or 0 for each in checked)
    # Taken to be the time until the next pass as well.
    pause = min(now - last_pass, (recheck or 0) / 2)

    pointed_to = {each.span for each in touching(checked, (Span(day, day + 1) for day in changed))}

    def is_urgent(each: CheckedSpan) -> bool:
        at, start = each.checked_at, midnight(each.span.start)
        if at is None or at > now or at < midnight(each.span.end) + RECENT:
            return True
        turning_final = start + policy.label_wait <= now and at < midnight(each.span.end) + policy.label_wait
        overdue = recheck is not None and at + recheck <= now + pause
        return turning_final or overdue or each.span in pointed_to

    def neglect(each: CheckedSpan) -> float:
        provisional = now < midnight(each.span.start + 1) + policy.label_wait
        return (now - (each.checked_at or 0) + 1) * (_PROVISIONAL_URGENCY if provisional else 1)

    chosen: list[CheckedSpan] = []
    waiting: list[CheckedSpan] = []
    for each in checked:
        (chosen if is_urgent(each) else waiting).append(each)
    if recheck is not None:
        # Enough to get round in time, so that the work does not all come due at once.
        allowance = max(RECHECK_ROWS, sum(each.n for each in waiting) * pause / max(recheck, 1))
        for each in sorted(waiting, key=neglect, reverse=True):
            if allowance < 0:
                break
            chosen.append(each)
            allowance -= each.n
    return sorted(chosen, key=lambda each: each.span)


def touching(checked: Sequence[CheckedSpan], spans: Iterable[Span]) -> list[CheckedSpan]:
    """Those that have any of these days. `checked` must cover all time."""
    places = (
        range(bisect_right(checked, span.start, key=_start) - 1, bisect_left(checked, span.end, key=_start))
        for span in joined(spans)
    )
    return [checked[place] for place in dict.fromkeys(chain.from_iterable(places))]


def _start(each: CheckedSpan) -> Day:
    return each.span.start


def requests_for(source: Source, chosen: Sequence[CheckedSpan], policy: WindowPolicy) -> list[ReadRequest]:
    settings = policy.settings
    if not source.sliceable:
        # Not knowing the size, expect it to be large.
        return [ReadRequest([ALL_TIME], sum(each.n for each in chosen) or BATCH_ROWS)]
    factor = 1 if settings.score_digits is None else _BINNED_BATCH_FACTOR
    size = usual_size = BATCH_ROWS * factor // max(len(settings.score), 1)

    def measure(span: Span) -> Extent:
        return source.extent(span) or Extent(span, 0)

    parts: list[CheckedSpan] = []
    for each in chosen:
        if _is_unknown(each, policy):
            started = time.monotonic()
            extent = measure(each.span)
            size = max(size, int(usual_size * (time.monotonic() - started) / _QUICK_SURVEY_SECONDS))
            parts += divide(each.span, extent, size, measure)
        else:
            parts.append(each)
    return list(requests(parts, size))


def _is_unknown(each: CheckedSpan, policy: WindowPolicy) -> bool:
    """Whether a span may have filled up with far more rows than it had."""
    if each.checked_at is None:
        return True
    unseen = min(policy.now, policy.settings.calendar.midnight(each.span.end)) - each.checked_at
    return unseen > RECENT


def divide(span: Span, extent: Extent, size: int, measure: Callable[[Span], Extent]) -> list[CheckedSpan]:
    """Cut a span into parts of about `size` rows. Counts one to see whether rows are spread evenly."""
    days = extent.days
    parts = min(math.ceil(extent.rows / _even_share(extent.rows, size)), len(days))
    if parts <= 1:
        return [CheckedSpan(span, extent.rows)]
    pieces = _cut(span, days, parts)
    even = [CheckedSpan(piece, extent.rows * len(piece & days) // len(days)) for piece in pieces]
    if parts == len(days) or even[0].n / 3 < measure(pieces[0]).rows < even[0].n * 2:
        return even
    return [each for piece in pieces for each in divide(piece, measure(piece), size, measure)]


def requests(checked: Sequence[CheckedSpan], size: int) -> Iterator[ReadRequest]:
    share = _even_share(sum(each.n for each in checked), size)
    for batch in batched_by(lambda each: each.n, share, checked):
        rows = sum(each.n for each in batch)
        for spans in batched(joined(each.span for each in batch), _MOST_SPANS):
            yield ReadRequest(spans, rows)


def split(request: ReadRequest, days: Span) -> list[ReadRequest]:
    """The same days in a few requests, cut evenly among the `days` that have rows. None if it cannot be cut."""
    pieces = _cut(ALL_TIME, days, _PIECES)
    found = list(filter(None, ([span & piece for span in request.spans if span & piece] for piece in pieces)))
    return [ReadRequest(spans, request.expected_rows // len(found)) for spans in found] if len(found) > 1 else []


def _cut(span: Span, days: Span, parts: int) -> list[Span]:
    """The span in at most so many parts, with even shares of the `days` within it."""
    cuts = sorted({days.start + len(days) * part // parts for part in range(1, parts)} - {days.start})
    return [Span(*ends) for ends in pairwise([span.start, *cuts, span.end])]


def _even_share(rows: int, size: int) -> int:
    """A size no larger, which gives each worker as many queries, unless those would be too small to pay."""
    rounds = max(math.ceil(rows / size / WORKERS), 1)
    return max(math.ceil(rows / rounds / WORKERS), math.ceil(size / 4))
