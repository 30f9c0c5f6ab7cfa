"""Whether each model is at work, has retired, or has fallen silent."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import batched

from rocmon.alerts.alert import Alert
from rocmon.alerts.rhythm import REMEMBERED, Activity, Feed, expect_labels, expect_predictions, guess_labels
from rocmon.config import Monitor
from rocmon.notify import wording
from rocmon.policy import WindowPolicy
from rocmon.store import MonitorStore
from rocmon.store.table import MOST_IN_LIST
from rocmon.store.tables.watches import Watch
from rocmon.windows import DAY, HOUR, Moment

# A model that stopped longer ago than this, before rocmon ever saw it at work, is a finished data set.
_RECENT = 30 * DAY


def refreshed_watches(
    store: MonitorStore, monitor: Monitor, now: Moment, before: Mapping[str, Watch], changed: Sequence[str]
) -> dict[str, Watch]:
    """The watches at this moment, given the models whose windows have changed."""
    policy, current = WindowPolicy(monitor, now), dict(before)
    last_pass = store.state.get().good_pass_at or now
    for some in batched(changed, MOST_IN_LIST):
        first_starts = store.windows.first_starts(some, monitor.alert_grain)
        activities = store.base_windows.activities(
            first_starts, HOUR if monitor.hourly else DAY, now, REMEMBERED + policy.label_wait
        )
        for model in some:
            former = current.pop(model, None)
            if model in activities:
                current[model] = _watch(policy, monitor, activities[model], first_starts[model], former, last_pass)
    if changed and any(not watch.predictions.is_overdue(now) for watch in current.values()):
        lately = [model for model, watch in current.items() if not watch.predictions.is_overdue(now - _RECENT)]
        current |= {model: replace(current[model], is_live=True) for model in lately}
    # A model that is retired but still serves, as during a rollout, can still do harm.
    excused = _may_be_silent(monitor, current)
    return {
        model: replace(watch, has_retired=model in excused and watch.predictions.is_overdue(now))
        for model, watch in sorted(current.items())
    }


def lineage(monitor: Monitor, watches: Mapping[str, Watch]) -> list[str]:
    """With `versions`, the models in the order in which they began."""
    return sorted(watches, key=lambda model: (watches[model].first_start, model)) if monitor.alerts.versions else []


def silences(name: str, monitor: Monitor, watches: Mapping[str, Watch], now: Moment) -> Iterator[Alert]:
    excused = _may_be_silent(monitor, watches)
    for model, watch in watches.items():
        if model in excused or not watch.is_live:
            continue
        alert = partial(Alert, monitor=name, model=model, raised_at=now)
        if watch.predictions.is_overdue(now) and (since := watch.predictions.since):
            yield alert(rule="no_predictions", began_at=since, message=wording.no_predictions(monitor, model, since))
        if watch.labels.is_overdue(now) and (since := watch.labels.since):
            yield alert(rule="no_labels", began_at=since, message=wording.no_labels(monitor, model, since))


def _may_be_silent(monitor: Monitor, watches: Mapping[str, Watch]) -> set[str]:
    """The models that may fall silent. After a rollback that includes the newest version."""
    by_last_prediction = sorted(lineage(monitor, watches), key=lambda model: watches[model].newest_start)
    return {*monitor.alerts.retired, *by_last_prediction[:-1]}


def _watch(
    policy: WindowPolicy,
    monitor: Monitor,
    activity: Activity,
    first_start: Moment,
    former: Watch | None,
    last_pass: Moment,
) -> Watch:
    now, limit = policy.now, monitor.alerts.no_data_after
    newest = Moment(activity.start[-1]), int(activity.rows[-1])
    if former is None:
        guess = guess_labels(activity) if monitor.label_delay is None else Feed()
        former = Watch(first_start, Feed(), guess, *newest, now, is_live=False)
    has_grown = newest > (former.newest_start, former.newest_rows)
    grew_at = now if has_grown else former.grew_at

    # How late the rows of a finished data set were loaded says nothing of when the next are due.
    is_finished = not former.is_live and now - activity.end[-1] > _RECENT
    predictions = expect_predictions(activity, Feed() if is_finished else former.predictions, last_pass)
    wait = policy.label_wait
    if limit is not None:
        since = min(Moment(activity.end[-1]), grew_at)
        predictions, wait = Feed(since, since + int(limit)), int(limit + (monitor.label_delay or 0))
    labels = expect_labels(activity, former.labels, last_pass, wait, is_promised=limit is not None)
    # Rows that are loaded days late are never fresh, but they can be seen to come.
    is_live = former.is_live or limit is not None or (has_grown and not predictions.is_overdue(now - _RECENT))
    return Watch(first_start, predictions, labels, *newest, grew_at, is_live)
