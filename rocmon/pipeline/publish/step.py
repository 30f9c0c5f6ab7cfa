"""Replacing the stale windows. A model's are replaced in one transaction, so its days and weeks always agree."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from operator import call

from rocmon import limits
from rocmon.config import Monitor
from rocmon.errors import SourceError
from rocmon.keys import WHOLE
from rocmon.parallel import in_parallel
from rocmon.pipeline.progress import Progress
from rocmon.pipeline.publish.measuring import measure_windows
from rocmon.pipeline.publish.revisions import find_revisions
from rocmon.pipeline.publish.small_groups import Disclosure, decided_with, mark_other_models, only_shown
from rocmon.pipeline.publish.traits import learn_traits, mark_later_steps, outdated, with_selection
from rocmon.pipeline.staleness import StaleWindows, lots
from rocmon.policy import WindowPolicy
from rocmon.pooling.stored import StoredTallies
from rocmon.store import MonitorStore
from rocmon.store.tables.revisions import FORMER
from rocmon.store.tables.stale import Stale
from rocmon.windows import Day, Grain, Moment, date_of

# Work is weighed in distinct scores. Jobs of this weight stay in the processor's cache.
_JOB_WEIGHT, _WEIGHT_OF_A_BASE_WINDOW = 300_000, 5


def publish(store: MonitorStore, monitor: Monitor, now: Moment, progress: Progress) -> None:
    if disclosure := Disclosure(store, monitor) if monitor.min_cell and monitor.segments else None:
        mark_other_models(store, monitor)
    marks = store.stale.marks("publish")
    before = store.models.traits() if marks else {}
    progress.begin("Computing", len(marks))
    for lot in lots(store, marks):
        traits = learn_traits(store, monitor, lot, before)
        own = {model: [*marks[model], *outdated(model, before.get(model), traits.get(model))] for model in lot}
        policy = WindowPolicy(monitor, now, traits)
        with store.transaction():
            changed = _replace_windows(store, policy, own, before, disclosure, progress)
            traits = with_selection(store, monitor, traits, changed[monitor.main_grain])
            store.models.replace(lot, traits)
            store.stale.clear("publish", lot)
            store.stale.mark("watch", map(Stale, lot))
            store.stale.mark("judge", map(Stale, changed[monitor.alert_grain] | changed[monitor.main_grain]))
            store.stale.mark("estimate", chain(*own.values()))
            mark_later_steps(store, policy, before)
            store.state.next_edition()
            store.state.set_published(monitor, now)
    if not marks:
        store.state.set_published(monitor, now)


def _replace_windows(
    store: MonitorStore,
    policy: WindowPolicy,
    marks: Mapping[str, Sequence[Stale]],
    known: Collection[str],
    disclosure: Disclosure | None,
    progress: Progress,
) -> dict[Grain, set[str]]:
    """Returns by grain the models whose final windows may have changed. `known` has those published before."""
    settings = policy.settings
    if disclosure:
        marks = {model: [decided_with(settings, each) for each in own] for model, own in marks.items()}
    segments, stale = (WHOLE, *settings.segment_columns), StaleWindows.of(store, settings, marks)
    _check_size(stale)
    shown = disclosure.shown_windows(policy, stale) if disclosure else set()
    restated = [model for model, own in marks.items() if any(each.is_everything for each in own)]
    former = [replace(each, models=some) for each in stale.ranges if (some := [m for m in each.models if m in known])]
    before = store.windows.figures(former, FORMER, final=True)
    store.estimates.delete_by(model=restated)
    for table in store.windows, store.curves, store.sketches:
        table.delete_by(model=restated)
        for each in former:
            table.delete_range(each, segments)

    jobs = (
        partial(measure_windows, windows, segment, StoredTallies.fetch(store, policy, base, segment))
        for _, windows, base in stale.jobs(stale.base.entries + _WEIGHT_OF_A_BASE_WINDOW, _JOB_WEIGHT)
        for segment in segments
    )
    changed = {grain: {*restated, *(key[0] for key in before if key[1] == grain)} for grain in policy.settings.grains}
    for rows in in_parallel(call, jobs):
        store.windows.insert(windows := only_shown(rows.windows, shown) if disclosure else rows.windows)
        store.curves.insert(rows.curves)
        store.sketches.insert(rows.sketches)
        progress.windows_written += len(windows["model"])
        is_final = rows.windows["status"] == "final"
        for grain, models in changed.items():
            models.update(rows.windows["model"][is_final & (rows.windows["grain"] == grain)])
        progress.advance(len(marks) * rows.measured / len(stale.windows) / len(segments))
    after = store.windows.figures(former, FORMER) if before else {}
    store.revisions.add(find_revisions(before, after, marks, policy.now))
    return changed


def _check_size(stale: StaleWindows) -> None:
    windows = stale.windows[stale.windows.sums(stale.base.entries) > limits.SCORES_IN_WINDOW]
    if windows:
        raise SourceError(
            f'the {windows.grain[0]} from {date_of(Day(windows.day[0]))} of "{windows.model[0]}" has over '
            f"{limits.SCORES_IN_WINDOW:,} distinct scores. Set score_digits, or leave that grain out.",
            "grains",
        )
