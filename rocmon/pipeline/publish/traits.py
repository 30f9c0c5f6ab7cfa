"""Learning each model's traits, and what a change to them makes stale."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from rocmon.config import Settings
from rocmon.labelling.arrival import Arrival, learn_arrival
from rocmon.labelling.selection import selection_in
from rocmon.policy import ModelTraits, WindowPolicy
from rocmon.store import MonitorStore
from rocmon.store.tables.base_windows import ModelSize
from rocmon.store.tables.stale import Stale
from rocmon.windows import ALL_TIME, Span
from rocmon.withheld import why_unsettled


def learn_traits(
    store: MonitorStore, settings: Settings, sizes: Mapping[str, ModelSize], before: Mapping[str, ModelTraits]
) -> dict[str, ModelTraits]:
    """Those that windows are published under, for the models that have any."""
    counts = {} if settings.missing_label == "negative" else store.base_windows.label_counts(list(sizes))
    return {
        model: replace(
            before.get(model, ModelTraits()),
            probabilities=size.probabilities,
            arrival=learn_arrival(counts[model], settings.label_delay is not None) if model in counts else Arrival(),
        )
        for model, size in sizes.items()
        if size.base_windows
    }


def outdated(model: str, before: ModelTraits | None, after: ModelTraits | None) -> Iterator[Stale]:
    """Whether its scores are probabilities decides a model's default threshold, and which metrics it has."""
    if not before or not after or before.probabilities != after.probabilities:
        yield Stale(model)
    else:
        yield from (Stale(model, days) for days in after.arrival.differences(before.arrival))


def mark_later_steps(store: MonitorStore, policy: WindowPolicy, before: Mapping[str, ModelTraits]) -> None:
    """Estimates use early labels unless one class's come sooner, and health says when none settle."""
    settings, young = policy.settings, policy.settings.calendar.day_at(policy.now - policy.label_wait) - 1
    for model in policy.models.keys() & before.keys():
        old, new = before[model].arrival, policy.models[model].arrival
        if bool(old.sooner) != bool(new.sooner):
            first = min([young, *(each.start for each in new.waits)])
            store.stale.mark("estimate", [Stale(model, Span(first, ALL_TIME.end))])
        if why_unsettled(settings, old) != why_unsettled(settings, new):
            store.stale.mark("judge", [Stale(model)])


def with_selection(
    store: MonitorStore, settings: Settings, traits: Mapping[str, ModelTraits], changed: Collection[str]
) -> dict[str, ModelTraits]:
    """Once the windows are published. `changed` has the models whose final ones have changed."""
    counts = store.windows.selection_counts(list(changed), settings.main_grain) if changed else {}
    return {
        model: replace(each, selective=selection_in(counts[model]) if model in counts else None)
        if model in changed
        else each
        for model, each in traits.items()
    }
