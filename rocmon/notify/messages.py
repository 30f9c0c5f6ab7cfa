"""Which channel is told what: one message for each model, of the alerts that began or ended."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from rocmon.alerts.alert import Alert
from rocmon.config import Config
from rocmon.errors import listing, printable
from rocmon.links import DEFAULT_URL, page_link
from rocmon.notify.channels import channels_of
from rocmon.notify.wording import trouble
from rocmon.store.tables.outbox import Message

_HEADINGS = {
    "firing": "",
    "resolved": "Resolved: ",
    "withdrawn": "Withdrawn, as the data or the settings no longer show it: ",
}
_MOST_LISTED = 12


def announce(
    config: Config, name: str, alerts: Iterable[Alert], is_news: Callable[[Alert], bool]
) -> tuple[list[Alert], list[Message]]:
    """The alerts with their `channels` brought up to date, and the messages that this takes.

    A channel that is added, or whose URL is corrected, hears of all that is still firing.
    """
    told: list[Alert] = []
    news: dict[tuple[str, str | None], list[Alert]] = defaultdict(list)
    going_on: dict[str | None, list[Alert]] = defaultdict(list)
    for alert in alerts:
        should_know = alert.state == "firing" and bool(alert.channels or is_news(alert))
        digests = [channel.digest for channel in channels_of(config, name)] if should_know or alert.channels else []
        for digest in digests:
            if (digest in alert.channels) != should_know:
                news[digest, alert.model].append(alert)
        channels = tuple(digests) if should_know else ()
        told.append(replace(alert, channels=channels, n_channels=max(alert.n_channels, len(channels))))
        if should_know:
            going_on[alert.model].append(alert)
    return told, [_message(config, name, digest, found, going_on[model]) for (digest, model), found in news.items()]


def _message(config: Config, name: str, channel: str, alerts: Sequence[Alert], firing: Sequence[Alert]) -> Message:
    alerts = sorted(alerts, key=lambda alert: (alert.state != "firing", alert.segment is not None))
    first = alerts[0]
    troubles = dict.fromkeys(trouble(alert) for alert in alerts if alert.state == first.state)
    about = name if first.model in {None, name} else f"{name}, {first.model}"
    title = printable(f"rocmon {'alert' if first.state == 'firing' else first.state}: {about}: {listing(troubles, 4)}")

    lines = [_HEADINGS[alert.state] + alert.message for alert in alerts[:_MOST_LISTED]]
    if more := len(alerts[_MOST_LISTED:]):
        lines.append(f"`rocmon alerts` lists {more:,} more.")
    if firing and first.state != "firing":
        lines.append(f"Still firing: {listing(dict.fromkeys(map(trouble, firing)))}.")
    link = page_link(
        config.dashboard.public_url or DEFAULT_URL,
        "trends",
        monitor=name,
        model=first.model,
        grain=first.grain,
        metric=first.metric,
        segment=first.segment,
        value=first.segment_value,
    )
    return Message(first.model, channel, title, "\n\n".join([*lines, link]), bool(firing))
