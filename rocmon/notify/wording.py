"""What an alert says. The sentences are stored with it, and shown and sent as they are."""

import math
from collections.abc import Mapping

from rocmon.alerts.alert import Alert
from rocmon.alerts.culprits import Mean, Shift
from rocmon.alerts.detector import Episode
from rocmon.config import Monitor
from rocmon.errors import printable
from rocmon.keys import SeriesKey
from rocmon.metrics.catalog import METRICS
from rocmon.windows import Moment, datetime_of

_TROUBLES = {
    "degraded": "{} fell",
    "below_floor": "{} under its floor",
    "no_predictions": "no predictions",
    "no_labels": "no labels",
    "run_failed": "passes fail",
}
_CULPRITS_NAMED = 3


def trouble(alert: Alert) -> str:
    """In a few words."""
    words = _TROUBLES[alert.rule].format(METRICS[alert.metric].title if alert.metric else "")
    return f"{words} in a segment" if alert.segment else words


def subject(key: SeriesKey) -> str:
    return printable(key.model) + ("" if key.is_whole else f", {segment(key.segment, key.value)}")


def segment(name: str, value: str) -> str:
    return printable(f"{name} = {value}")


def degraded(monitor: Monitor, episode: Episode, predecessor: str | None, shifts: Mapping[str, Shift]) -> str:
    before, after = _figures(episode.baseline, episode.value)
    source = f"{printable(predecessor)}'s baseline" if predecessor else "a baseline"
    text = f"{METRICS[episode.metric].title} fell to {after} from {source} of {before}, {_since(monitor, episode)}."
    if episode.fall_from_prevalence is not None:
        share = f"{episode.fall_from_prevalence / (episode.baseline - episode.value):.0%}"
        text += f" Lower prevalence explains {'none' if share == '0%' else share} of the fall."
    if falls := [f"{name} ({_from_to(episode.metric, shift)})" for name, shift in shifts.items()][:_CULPRITS_NAMED]:
        text += f" It fell most for {', '.join(falls)}."
    return text


def below_floor(monitor: Monitor, episode: Episode) -> str:
    _, value = _figures(episode.baseline, episode.value)
    title = METRICS[episode.metric].title
    return f"{title} fell to {value}, under its floor of {episode.baseline:g}, {_since(monitor, episode)}."


def lately(episode: Episode, mean: Mean) -> str:
    value = METRICS[episode.metric].from_share(mean.value)
    return "" if math.isnan(value) else f" In the latest windows it is {_figures(episode.baseline, value)[1]}."


def unrecovered(event: str) -> str:
    return f" It had not recovered when {event}."


def no_predictions(monitor: Monitor, model: str, since: Moment) -> str:
    return (
        f"{printable(model)}: No predictions since {_time(monitor, since, exact=True)}. "
        "Check the job that logs them, or list the model in alerts.retired."
    )


def no_labels(monitor: Monitor, model: str, first_bare_end: Moment) -> str:
    return (
        f"{printable(model)}: No labels for the predictions since {_time(monitor, first_bare_end - 1)}, so they "
        "cannot be judged. Check the job that adds them, or set label_delay if they take this long."
    )


def run_failed(times: int, error: str) -> str:
    return f"At least {times} passes in a row have failed. {printable(error)}"


def _from_to(metric: str, shift: Shift) -> str:
    return " to ".join(_figures(*(METRICS[metric].from_share(mean.value) for mean in (shift.before, shift.after))))


def _since(monitor: Monitor, episode: Episode) -> str:
    return f"starting about {_time(monitor, episode.began.start, exact=monitor.alert_grain == 'hour')}"


def _time(monitor: Monitor, moment: Moment, exact: bool = False) -> str:
    return datetime_of(moment).astimezone(monitor.calendar.zone).strftime("%Y-%m-%d %H:%M %Z" if exact else "%Y-%m-%d")


def _figures(before: float, after: float) -> tuple[str, str]:
    """Three decimals, or as many more as show a fall near 0 or 1."""
    digits = next((digits for digits in range(3, 7) if abs(before - after) >= 5 * 10**-digits), 3)
    return f"{before:.{digits}f}", f"{after:.{digits}f}"
