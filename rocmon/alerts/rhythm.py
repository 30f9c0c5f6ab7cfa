"""When a model's predictions and labels are overdue, by what is usual for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rocmon.arrays import Ints
from rocmon.windows import DAY, HOUR, Moment

REMEMBERED = 100 * DAY
"""How much of a model's activity shows its rhythm."""

_MARGIN = 1.25
_SLACK = {HOUR: 6 * HOUR, DAY: 2 * DAY}
_WEEKEND, _FORTNIGHT, _MONTH = 2 * DAY, 14 * DAY, 31 * DAY
_REMEMBERED_WAITS = 30
# With rare labels, it takes this many missing ones before chance is no explanation.
_LABELS_MISSED = 7


@dataclass(frozen=True, eq=False)
class Activity:
    """A model's newest base windows in time order, each `length` seconds long."""

    start: Ints
    rows: Ints
    labels: Ints
    length: int

    @property
    def end(self) -> Ints:
        return self.start + self.length


@dataclass(frozen=True)
class Feed:
    """Where a model's predictions, or its labels, stand."""

    since: Moment | None = None
    """From when there are none."""
    due_at: Moment | None = None
    waits: Sequence[int] = ()
    """How long they had stayed away, each of the last times that passes saw them come."""

    def is_overdue(self, now: Moment) -> bool:
        return self.due_at is not None and now >= self.due_at

    def waits_after(self, since: Moment | None, last_pass: Moment) -> Sequence[int]:
        """`waits`, now that the gap begins at `since`. Only what a pass saw counts, not the time rocmon was down."""
        if self.since is None or (since is not None and since <= self.since):
            return self.waits
        return [*self.waits, max(last_pass - self.since, 0)][-_REMEMBERED_WAITS:]


def expect_predictions(activity: Activity, before: Feed, last_pass: Moment) -> Feed:
    """The gaps between windows show weekends and monthly scoring. The waits show rows that are loaded late."""
    since = Moment(activity.end[-1])
    gaps, waits = (activity.start[1:] - activity.end[:-1]).tolist(), before.waits_after(since, last_pass)
    not_ruled_out = _MONTH if not gaps else _WEEKEND if since - activity.start[0] < _FORTNIGHT else 0
    usual = max(usual_pause(gaps), usual_pause(waits), not_ruled_out)
    return Feed(since, since + int(_MARGIN * usual) + _SLACK[activity.length], waits)


def expect_labels(activity: Activity, before: Feed, last_pass: Moment, wait: int, *, is_promised: bool) -> Feed:
    """Labels are due `wait` after their window, or as much later as they usually come unless that `is_promised`."""
    labelled = np.flatnonzero(activity.labels)
    if not len(labelled):
        return replace(before, since=before.since or Moment(activity.end[0]))
    first_bare = int(labelled[-1]) + 1
    since = Moment(activity.end[first_bare]) if first_bare < len(activity.start) else None
    waits = before.waits_after(since, last_pass)

    # Some models have labels only now and then, so the run of bare windows must be an unusual one.
    share = activity.labels.sum() / activity.rows[:first_bare].sum()
    missed = share * activity.rows[first_bare:].cumsum()
    usual_run = int(_MARGIN * usual_pause((np.diff(labelled) - 1).tolist()))
    telling = first_bare + max(usual_run, int(missed.searchsorted(_LABELS_MISSED)))
    if telling >= len(activity.start):
        return Feed(since, None, waits)
    patience = wait if is_promised else max(wait, int(_MARGIN * usual_pause(waits))) + _SLACK[activity.length]
    return Feed(since, Moment(activity.end[telling]) + patience, waits)


def guess_labels(activity: Activity) -> Feed:
    """A first guess at how long labels take, without `label_delay`. If recent days have none, they may be monthly."""
    return Feed(waits=[] if activity.labels[activity.start >= activity.start[-1] - _WEEKEND].any() else [_MONTH])


def usual_pause(pauses: Sequence[int]) -> int:
    """The longest usual pause. Of three or more, the very longest may be an outage, and is left out."""
    return sorted(pauses)[-2] if len(pauses) > 2 else max(pauses, default=0)
