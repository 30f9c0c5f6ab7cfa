"""What a trial pass has learnt of the labels, and the settings under which nothing could be judged."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import batched

from rocmon.alerts.baseline import BASELINE_WINDOWS
from rocmon.config import Monitor
from rocmon.errors import listing
from rocmon.keys import SeriesKey
from rocmon.labelling.arrival import Arrival, learn_arrival
from rocmon.metrics.catalog import METRICS
from rocmon.store import MonitorStore
from rocmon.store.table import MOST_IN_LIST
from rocmon.windows import DAY
from rocmon.withheld import small_groups, why_provisional

_SLOW_GRAINS = ("month", "quarter", "year")
_MOST_NAMED, _MOST_LINES = 3, 12


def outlook(store: MonitorStore, monitor: Monitor) -> list[str]:
    """Models of which the same can be said share a line."""
    models = defaultdict(list)
    for model, text in _findings(store, monitor):
        models[text].append(model)
    lines = [
        f"{listing(own, _MOST_NAMED)}: {text}" for text, own in sorted(models.items(), key=lambda each: -len(each[1]))
    ]
    return lines[:_MOST_LINES] + [f"There are {len(lines) - _MOST_LINES:,} more such lines."] * (
        len(lines) > _MOST_LINES
    )


def _findings(store: MonitorStore, monitor: Monitor) -> Iterator[tuple[str, str]]:
    traits = store.models.traits()
    for some in batched(sorted(traits), MOST_IN_LIST):
        counts, series = store.base_windows.label_counts(some), store.windows.series(some, monitor.alert_grain)
        for model in some:
            if monitor.missing_label != "negative":
                yield (
                    model,
                    _delay(monitor, learn_arrival(counts[model], has_delay=False) if model in counts else Arrival()),
                )
            why = why_provisional(monitor, traits[model].arrival)
            if (own := series.get(SeriesKey(store.monitor, model))) is None or not own.final.any():
                yield (
                    model,
                    f"Nothing can be judged, since no {monitor.alert_grain} is final. {why}",
                )
            elif (
                monitor.alerts.enabled
                and not monitor.alerts.baseline
                and monitor.alert_grain in _SLOW_GRAINS
                and own.final.sum() < BASELINE_WINDOWS
            ):
                yield (
                    model,
                    (
                        f"Nothing can be judged until {BASELINE_WINDOWS} {monitor.alert_grain}s are final. "
                        "Set alerts.baseline, or add a finer grain."
                    ),
                )
            for segment in monitor.segment_columns if monitor.min_cell else ():
                if not any(store.windows.segment_values(model, grain, segment) for grain in monitor.grains):
                    yield (
                        model,
                        f"No value of {segment} can be shown. {small_groups(monitor.min_cell or 0, is_set=True)}",
                    )
    unjudgeable = defaultdict(list)
    for each in store.health.all():
        # A warning of the pass has said as much.
        if each.reason and not traits[each.model].selective and traits[each.model].arrival.level is not None:
            unjudgeable[each.model, each.reason].append(METRICS[each.metric].title)
    for (model, reason), titles in unjudgeable.items():
        yield model, f"{listing(titles)} cannot be judged. {reason}"


def _delay(monitor: Monitor, arrival: Arrival) -> str:
    if arrival.level is None:
        return f"How long labels take cannot be told yet. It may be over {arrival.delay:,} days."
    settle = f"days settle at {arrival.level:.0%} labelled"
    if not arrival.delay:
        return f"Labels show no delay, and {settle}."
    text = f"Labels take about {arrival.delay:,} day{'s' * (arrival.delay > 1)}, and {settle}."
    text += f" The {arrival.sooner} get theirs sooner." * bool(arrival.sooner)
    if monitor.label_delay is not None and monitor.label_delay < (arrival.delay - 1) * DAY:
        text += f' label_delay is shorter, so windows would turn final too soon. Set it to "{arrival.delay}d".'
    return text
