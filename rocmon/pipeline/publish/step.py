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
    marks = store.stale.marks("publish")
    before = store.models.probabilities() if marks else {}
    progress.begin("Computing", len(marks))
    for lot in lots(store, marks):
        flags = {model: size.probabilities for model, size in lot.items() if size.base_windows}
        # Whether its scores are probabilities decides a model's default threshold, and which metrics it has.
        own = {model: marks[model] + [Stale(model)] * (flags.get(model) != before.get(model)) for model in lot}
        policy = WindowPolicy(monitor, now, {model for model in flags if flags[model]})
        with store.transaction():
            written = _replace_windows(store, policy, own, before, monitor.alert_grain, progress)
            store.models.replace(lot, flags)
            store.stale.clear("publish", lot)
            store.stale.mark("estimate", chain(*own.values()))
            store.stale.mark("watch", map(Stale, lot))
            store.state.next_edition()
            store.state.set_published(monitor, now)
        progress.windows_written += written
    if not marks:
        store.state.set_published(monitor, now)


def _replace_windows(
    store: MonitorStore,
    policy: WindowPolicy,
    marks: Mapping[str, Sequence[Stale]],
    known: Collection[str],
    judged: Grain,
    progress: Progress,
) -> int:
    """Returns how many were written. `known` has the models that were published before."""
    segments, stale = (WHOLE, *policy.settings.segments), StaleWindows.of(store, policy.settings, marks)
    _check_size(stale)
    restated = [model for model, own in marks.items() if any(each.is_everything for each in own)]
    former = [replace(each, models=some) for each in stale.ranges if (some := [m for m in each.models if m in known])]
    before = store.windows.figures(former, FORMER, final=True)
    for table in store.windows, store.curves, store.sketches, store.estimates:
        table.delete_by(model=restated)
        for each in former:
            table.delete_range(each, segments)

    jobs = (
        partial(measure_windows, windows, segment, StoredTallies.fetch(store, policy, base, segment))
        for _, windows, base in stale.jobs(stale.base.entries + _WEIGHT_OF_A_BASE_WINDOW, _JOB_WEIGHT)
        for segment in segments
    )
    written, changed = 0, {*restated, *(model for model, grain, _ in before if grain == judged)}
    for rows in in_parallel(call, jobs):
        store.windows.insert(rows.windows)
        store.curves.insert(rows.curves)
        store.sketches.insert(rows.sketches)
        written += len(rows.windows["model"])
        changed.update(rows.windows["model"][(rows.windows["status"] == "final") & (rows.windows["grain"] == judged)])
        progress.advance(len(marks) * rows.measured / len(stale.windows) / len(segments))
    after = store.windows.figures(former, FORMER) if before else {}
    store.revisions.add(find_revisions(before, after, marks, policy.now))
    store.stale.mark("judge", map(Stale, changed))
    return written


def _check_size(stale: StaleWindows) -> None:
    windows = stale.windows[stale.windows.sums(stale.base.entries) > limits.SCORES_IN_WINDOW]
    if windows:
        raise SourceError(
            f'the {windows.grain[0]} from {date_of(Day(windows.day[0]))} of "{windows.model[0]}" has over '
            f"{limits.SCORES_IN_WINDOW:,} distinct scores. Set score_digits, or leave that grain out.",
            "grains",
        )
