"""An alert, and how it stays the same alert from one pass to the next."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from rocmon.keys import WHOLE, SeriesKey
from rocmon.windows import Moment, Period

Rule = Literal["degraded", "below_floor", "no_predictions", "no_labels", "run_failed"]
State = Literal["firing", "resolved", "withdrawn"]

OF_WINDOWS: tuple[Rule, ...] = ("degraded", "below_floor")
"""The rules that follow from the stored windows, so that the whole history can be judged again."""


@dataclass(frozen=True, kw_only=True)
class Alert:
    """A row of `rocmon_alerts`. `began_at` and `ended_at` are in the time of the predictions."""

    id: int | None = None
    monitor: str
    model: str | None = None
    segment: str | None = None
    segment_value: str | None = None
    grain: str | None = None
    rule: Rule
    metric: str | None = None
    window_start: Moment | None = None
    began_at: Moment
    ended_at: Moment | None = None
    raised_at: Moment
    value: float | None = None
    baseline: float | None = None
    state: State = "firing"
    resolved_at: Moment | None = None
    message: str
    channels: tuple[str, ...] = ()
    """The channels that were told that it is firing, and not yet that it is over."""
    n_channels: int = 0
    """How many were told, also once it is over."""

    @property
    def subject(self) -> tuple[str | None, ...]:
        return self.model, self.segment, self.segment_value, self.grain, self.rule, self.metric

    @property
    def series(self) -> SeriesKey | None:
        """None if it is about a monitor."""
        return (
            None
            if self.model is None
            else SeriesKey(self.monitor, self.model, self.segment or WHOLE, self.segment_value or WHOLE)
        )

    def touches(self, period: Period) -> bool:
        return self.began_at < period.end and period.start < (self.ended_at or math.inf)

    def overlaps(self, other: Alert) -> bool:
        return self.began_at < (other.ended_at or math.inf) and other.began_at < (self.ended_at or math.inf)


def fallen_since(alerts: Iterable[Alert]) -> dict[str, Moment]:
    """For each model whose baseline no longer holds, when the newest of its firing episodes began."""
    firing = (each for each in alerts if each.state == "firing" and each.rule in OF_WINDOWS and not each.segment)
    return {str(each.model): each.began_at for each in sorted(firing, key=lambda each: each.began_at)}


def reconcile(stored: Iterable[Alert], found: Iterable[Alert], now: Moment) -> Iterator[Alert]:
    """Every alert as it should be stored, given those on record and those that the rules find now.

    An episode that overlaps one on record is that one, however a correction has moved its ends.
    """
    on_record = defaultdict(list)
    for alert in stored:
        on_record[alert.subject].append(alert)
    for alert in sorted(found, key=lambda alert: alert.began_at):
        if same := [each for each in on_record[alert.subject] if each.overlaps(alert)]:
            # Where two episodes have merged, the one that people were told of goes on.
            former = min(same, key=lambda each: (each.state != alert.state, each.state == "withdrawn"))
            on_record[alert.subject].remove(former)
            yield _continued(former, alert, now)
        else:
            yield alert
    for left in on_record.values():
        yield from (_gone(alert, now) for alert in left)


def _continued(former: Alert, alert: Alert, now: Moment) -> Alert:
    resolved_at = None if alert.state == "firing" else former.resolved_at or now
    kept = {name: getattr(former, name) for name in ("id", "raised_at", "channels", "n_channels")}
    return replace(alert, resolved_at=resolved_at, **kept)


def _gone(alert: Alert, now: Moment) -> Alert:
    if alert.rule not in OF_WINDOWS:
        return replace(alert, state="resolved", resolved_at=now, ended_at=now)
    if alert.state == "withdrawn":
        return alert
    return replace(alert, state="withdrawn", resolved_at=alert.resolved_at or now, ended_at=alert.ended_at or now)
