"""The end of a pass: bring the alerts in line with the results, and put what is new in the outbox.

It all happens in one transaction under the monitor's lease. Nothing is sent from here.
"""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace

from rocmon.alerts.alert import OF_WINDOWS, Alert, reconcile
from rocmon.config import Config, Monitor
from rocmon.notify import wording
from rocmon.notify.messages import announce
from rocmon.pipeline.alerts import watching
from rocmon.pipeline.alerts.judging import Case, Judge
from rocmon.policy import WindowPolicy
from rocmon.store import Store
from rocmon.store.alerts import AlertBook, MetricHealth, Watch
from rocmon.store.database import transaction
from rocmon.store.ledger import Ledger
from rocmon.store.outbox import Message, Outbox

FAILURES_TO_ALERT = 3


def alert_on_results(config: Config, ledger: Ledger, now: int) -> int:
    """Judge the models whose final windows or settings have changed, see which are silent, and count what fires."""
    monitor, book = config.monitors[ledger.monitor], AlertBook(ledger)
    settings = _digest(monitor.alerts.model_dump_json(exclude={"notify"}), monitor.publishing)
    mark, before = f"{ledger.state().version} {settings}", book.watches()
    has_changed = not book.has_mark(mark)
    watches = dict(before) if monitor.alerts.enabled else {}
    if has_changed and monitor.alerts.enabled:
        watches = watching.refreshed(book, WindowPolicy(monitor, now), monitor, before)

    judged, episodes, standings = _judge_anew(ledger, monitor, watches, settings, now)
    watches |= judged
    gone = before.keys() - watches.keys()

    # Turning alerts off ends those that are firing, and leaves the past as it is.
    again = {*judged, *gone} if monitor.alerts.enabled else set()
    others = [alert for alert in book.firing() if alert.rule not in OF_WINDOWS or alert.model not in again]
    standing_still = [alert for alert in others if alert.rule in OF_WINDOWS and alert.model in watches]
    stored = others + [alert for model in sorted(again) for alert in book.episodes(model)]
    found = [*episodes, *standing_still, *watching.silences(monitor, watches, now)]

    def is_news(alert: Alert) -> bool:
        return alert.model not in watches or watches[alert.model].is_live

    changed, messages = _changes(config, ledger.monitor, stored, found, now, is_news)
    moved = [model for model in before.keys() | watches.keys() if before.get(model) != watches.get(model)]
    if has_changed or moved or changed:
        with transaction(ledger.connection):
            _write(book, changed, messages, now)
            book.restate_health({*judged, *gone}, standings)
            book.restate_watches(moved, watches)
            book.set_mark(mark)
    return sum(alert.state == "firing" for alert in found)


def alert_on_failure(config: Config, store: Store, name: str, now: int) -> None:
    """Raise `run_failed` if the recorded passes call for it. The next good pass resolves it."""
    if not config.monitors[name].alerts.enabled:
        return
    with store.lease(name) as connection:
        if connection is None:  # Whoever has it will succeed, or come here too.
            return
        book = AlertBook(Ledger(connection, name))
        failures = [run for run in book.last_runs(FAILURES_TO_ALERT, ["ok", "failed"]) if run.error]
        if len(failures) < FAILURES_TO_ALERT:
            return
        stored = [alert for alert in book.firing() if alert.rule == "run_failed"]
        began_at = stored[0].began_at if stored else failures[-1].started_at
        message = wording.run_failed(FAILURES_TO_ALERT, failures[0].error)
        found = [Alert(rule="run_failed", began_at=began_at, raised_at=now, message=message)]
        with transaction(connection):
            _write(book, *_changes(config, name, stored, found, now, lambda _: True), now)


def _judge_anew(
    ledger: Ledger, monitor: Monitor, watches: Mapping[str, Watch], settings: str, now: int
) -> tuple[dict[str, Watch], list[Alert], list[MetricHealth]]:
    """Of the models for which anything that their episodes depend on has changed."""
    versions, retired = watching.lineage(monitor, watches), watching.retired(monitor, watches)
    judged, episodes, standings = {}, [], []
    for model, watch in sorted(watches.items()):
        predecessors = versions[: versions.index(model)] if versions else []
        # A model that is retired but still serves, as during a rollout, can still do harm.
        case = Case(model, predecessors, watch.is_live, model in retired and watch.predictions.is_overdue(now))
        grounds = _digest(settings, case, [watches[each].marks.final for each in (model, *predecessors)])
        if grounds != watch.judged:
            found, standing = Judge(ledger, monitor, now).judge(case)
            judged[model] = replace(watch, judged=grounds)
            episodes += found
            standings += standing
    return judged, episodes, standings


def _changes(
    config: Config,
    name: str,
    stored: Collection[Alert],
    found: Iterable[Alert],
    now: int,
    is_news: Callable[[Alert], bool],
) -> tuple[list[Alert], list[Message]]:
    alerts, messages = announce(config, name, reconcile(stored, found, now), is_news)
    unchanged = set(stored)
    return [alert for alert in alerts if alert not in unchanged], messages


def _write(book: AlertBook, alerts: Iterable[Alert], messages: Iterable[Message], now: int) -> None:
    for alert in alerts:
        book.save(alert)
    Outbox(book.ledger).add(messages, now)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
