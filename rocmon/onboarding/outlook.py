"""What a trial pass has learnt of the labels, and the settings under which nothing could be judged."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import batched

from rocmon.alerts.baseline import BASELINE_WINDOWS
from rocmon.config import Monitor
from rocmon.errors import listing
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
    commonest = sorted(models.items(), key=lambda each: -len(each[1]))
    lines = [f"{listing(own, _MOST_NAMED)}: {text}" for text, own in commonest[:_MOST_LINES]]
    return lines + [f"There are {len(models) - len(lines):,} more such lines."] * (len(models) > len(lines))


def _findings(store: MonitorStore, monitor: Monitor) -> Iterator[tuple[str, str]]:
    traits = store.models.traits()
    for some in batched(sorted(traits), MOST_IN_LIST):
        counts, series = store.base_windows.label_counts(some), store.windows.series(some, monitor.alert_grain)
        finals = {key.model: int(each.final.sum()) for key, each in series.items()}
        for model in some:
            if monitor.missing_label != "negative":
                learnt = learn_arrival(counts[model], has_delay=False) if model in counts else Arrival()
                yield model, _delay(monitor, learnt)
            if text := _lack_of_windows(monitor, finals.get(model, 0), traits[model].arrival):
                yield model, text
            yield from ((model, text) for text in _hidden_segments(store, monitor, model))
    unjudgeable = defaultdict(list)
    for each in store.health.all():
        # A warning of the pass has said as much.
        if each.reason and not traits[each.model].selective and traits[each.model].arrival.level is not None:
            unjudgeable[each.model, each.reason].append(METRICS[each.metric].title)
    for (model, reason), titles in unjudgeable.items():
        yield model, f"{listing(titles)} cannot be judged. {reason}"


def _lack_of_windows(monitor: Monitor, final_windows: int, arrival: Arrival) -> str | None:
    grain, alerts = monitor.alert_grain, monitor.alerts
    if not final_windows:
        return f"Nothing can be judged, since no {grain} is final. {why_provisional(monitor, arrival)}"
    if alerts.enabled and not alerts.baseline and grain in _SLOW_GRAINS and final_windows < BASELINE_WINDOWS:
        return (
            f"Nothing can be judged until {BASELINE_WINDOWS} {grain}s are final. Set alerts.baseline, or a finer grain."
        )
    return None


def _hidden_segments(store: MonitorStore, monitor: Monitor, model: str) -> Iterator[str]:
    if min_cell := monitor.min_cell:
        for segment in monitor.segment_columns:
            if not any(store.windows.segment_values(model, grain, segment) for grain in monitor.grains):
                yield f"No value of {segment} can be shown. {small_groups(min_cell, is_set=True)}"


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
