"""Keeping an eye on each model: whether it is at work, retired, or has fallen silent."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from rocmon.alerts.alert import Alert
from rocmon.alerts.rhythm import REMEMBERED, Feed, expect_labels, expect_predictions, guess_labels
from rocmon.config import Monitor
from rocmon.notify import wording
from rocmon.policy import WindowPolicy
from rocmon.store.alerts import AlertBook, Marks, Watch
from rocmon.windows import DAY

# A model that stopped longer ago than this, before rocmon ever saw it at work, belongs to history.
_RECENT = 30 * DAY


def refreshed(book: AlertBook, policy: WindowPolicy, monitor: Monitor, before: Mapping[str, Watch]) -> dict[str, Watch]:
    """The watches after the results or the settings have changed."""
    now, current = policy.now, {}
    last_pass = next((run.started_at for run in book.last_runs(1, ["ok"])), now)
    settings = f"{monitor.alerts.no_data_after} {monitor.publishing}"
    for model, marks in book.window_marks(monitor.alert_grain, now, book.ledger.state().version).items():
        marks, former = replace(marks, every=f"{marks.every} {settings}"), before.get(model)
        if former and former.marks == marks:
            current[model] = former
        elif watch := _watch(book, policy, monitor, model, marks, former, last_pass):
            current[model] = watch
    if any(not watch.predictions.is_overdue(now) for watch in current.values()):
        lately = [model for model, watch in current.items() if not watch.predictions.is_overdue(now - _RECENT)]
        current |= {model: replace(current[model], is_live=True) for model in lately}
    return current


def lineage(monitor: Monitor, watches: Mapping[str, Watch]) -> list[str]:
    """With `versions`, the models in the order in which they began."""
    return sorted(watches, key=lambda model: watches[model].marks.first_start) if monitor.alerts.versions else []


def retired(monitor: Monitor, watches: Mapping[str, Watch]) -> set[str]:
    """The models that may fall silent. After a rollback that includes the newest version."""
    versions = lineage(monitor, watches)
    by_last_prediction = sorted(versions, key=lambda model: watches[model].newest[0])
    return {*monitor.alerts.retired, *by_last_prediction[:-1]}


def silences(monitor: Monitor, watches: Mapping[str, Watch], now: int) -> Iterator[Alert]:
    excused = retired(monitor, watches)
    for model, watch in watches.items():
        if model in excused or not watch.is_live:
            continue
        if watch.predictions.is_overdue(now) and (since := watch.predictions.since):
            message = wording.no_predictions(monitor, model, since)
            yield Alert(rule="no_predictions", model=model, began_at=since, raised_at=now, message=message)
        if watch.labels.is_overdue(now) and (since := watch.labels.since):
            message = wording.no_labels(monitor, model, since)
            yield Alert(rule="no_labels", model=model, began_at=since, raised_at=now, message=message)


def _watch(
    book: AlertBook,
    policy: WindowPolicy,
    monitor: Monitor,
    model: str,
    marks: Marks,
    former: Watch | None,
    last_pass: int,
) -> Watch | None:
    now, limit = policy.now, monitor.alerts.no_data_after
    if not (activity := book.activity(model, monitor.hourly, now, REMEMBERED + policy.label_wait)):
        return None
    newest = [int(activity.start[-1]), int(activity.rows[-1])]
    if former is None:
        guess = guess_labels(activity) if monitor.label_delay is None else Feed()
        former = Watch(marks, Feed(), guess, newest, now, is_live=False)
    has_grown = newest > list(former.newest)
    grew_at = now if has_grown else former.grew_at

    # How late the rows of a finished data set were loaded says nothing of when the next are due.
    is_history = not former.is_live and now - activity.end[-1] > _RECENT
    predictions = expect_predictions(activity, Feed() if is_history else former.predictions, last_pass)
    wait = policy.label_wait
    if limit is not None:
        since = min(int(activity.end[-1]), grew_at)
        predictions, wait = Feed(since, since + int(limit)), int(limit + (monitor.label_delay or 0))
    labels = expect_labels(activity, former.labels, last_pass, wait, is_promised=limit is not None)
    # Rows that are loaded days late are never fresh, but they can be seen to come.
    is_live = former.is_live or limit is not None or (has_grown and not predictions.is_overdue(now - _RECENT))
    return Watch(marks, predictions, labels, newest, grew_at, is_live, former.judged)
