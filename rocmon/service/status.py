"""One line on how all is going, in the form of the Monitoring Plugins guidelines."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from rocmon.alerts.detector import Health
from rocmon.config.values import spoken
from rocmon.errors import listing, printable
from rocmon.notify.wording import trouble
from rocmon.service.summary import MonitorSummary
from rocmon.windows import Moment

_DELIVERY_PATIENCE = 300
_MOST_NAMED = 5


class Level(IntEnum):
    """The value is the exit code."""

    OK = 0
    WARNING = 1
    CRITICAL = 2
    UNKNOWN = 3


_WORST_FIRST = (Level.CRITICAL, Level.WARNING, Level.UNKNOWN, Level.OK)


@dataclass(frozen=True)
class PluginStatus:
    level: Level
    text: str
    perfdata: str = ""

    def __str__(self) -> str:
        # A bar would begin the perfdata.
        text = printable(self.text).replace("|", "¦")
        return f"ROCMON {self.level.name} - {text}" + (f" | {self.perfdata}" if self.perfdata else "")


def assess(summaries: Sequence[MonitorSummary], now: Moment) -> PluginStatus:
    found = ((level, f"{each.monitor}: {text}") for each in summaries for level, text in _findings(each, now))
    findings = sorted(dict.fromkeys(found), key=lambda finding: _WORST_FIRST.index(finding[0]))
    level = findings[0][0] if findings else Level.OK
    texts = ["no alert is firing"] * (level is Level.OK) + [text for _, text in findings]
    if more := len(texts[_MOST_NAMED:]):
        texts[_MOST_NAMED:] = [f"and {more:,} more"]

    good = [each.last_good_pass_at for each in summaries if each.last_good_pass_at]
    figures = {
        "firing": sum(len(each.firing) for each in summaries),
        "failing": sum(bool(each.error) for each in summaries),
        "undelivered": sum(len(each.unsent) for each in summaries),
        "last_good_pass": f"{max(now - min(good), 0)}s" if len(good) == len(summaries) else "U",
    }
    return PluginStatus(level, "; ".join(texts), " ".join(f"{name}={value};;;0" for name, value in figures.items()))


def unjudged(summary: MonitorSummary) -> Iterator[tuple[Level, str]]:
    """Which models no alert could be raised for, and why: having none is then no sign of health."""
    by_model = defaultdict(list)
    for each in summary.healths:
        by_model[each.model].append(each)
    for health, level in (Health.UNJUDGEABLE, Level.WARNING), (Health.LEARNING, Level.OK):
        for model, healths in sorted(by_model.items()):
            own = [each for each in healths if each.health == health.name.lower()]
            metrics = [each.metric for each in own]
            why = next((f". {each.reason.rstrip('.')}" for each in own if each.reason), "")
            if len(metrics) == len(healths):
                yield level, f"{model} {_phrase(health)}{why}"
            elif metrics:  # Such as the rates of a model that is meant to have no threshold.
                yield Level.OK, f"{model} {_phrase(health)} for {listing(sorted(metrics))}{why}"


def _phrase(health: Health) -> str:
    return "is still learning its baseline" if health is Health.LEARNING else health.value


def _findings(summary: MonitorSummary, now: Moment) -> Iterator[tuple[Level, str]]:
    if summary.last_pass_at is None:
        yield Level.UNKNOWN, "no pass has ended yet"
    elif summary.is_late(now):
        yield Level.CRITICAL, f"no pass for {spoken(now - summary.last_pass_at)}, so rocmon seems to have stopped"
    for alert in summary.firing:
        level = Level.WARNING if alert.segment or alert.rule == "no_labels" else Level.CRITICAL
        yield level, trouble(alert) + (f" for {alert.model}" if alert.model else "")
    if summary.error:
        yield Level.WARNING, f"the last pass failed: {summary.error.rstrip('.')}"
    error = max((each.error or "" for each in summary.unsent), default="")
    if error or any(now - each.created_at > _DELIVERY_PATIENCE for each in summary.unsent):
        why = f": {error.rstrip('.')}" if error else ""
        yield Level.WARNING, f"a message is not delivered{why}"
    yield from unjudged(summary)
