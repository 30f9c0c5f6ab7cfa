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
from rocmon.pipeline import watching
from rocmon.pipeline.judging import Case, Judge
from rocmon.rules import Rules
from rocmon.store import Store
from rocmon.store.alerts import AlertBook, Standing, Watch
from rocmon.store.database import transaction
from rocmon.store.ledger import Ledger
from rocmon.store.outbox import Message, Outbox

FAILURES_TO_ALERT = 3


def alert_on_results(config: Config, ledger: Ledger, now: int) -> None:
    """Judge the models whose final windows or settings have changed, and see which have fallen silent."""
    monitor, book = config.monitors[ledger.monitor], AlertBook(ledger)
    settings = _digest(monitor.alerts.model_dump_json(exclude={"notify"}), monitor.publishing)
    mark, before = f"{ledger.state().version} {settings}", book.watches()
    has_changed = not book.has_mark(mark)
    watches = dict(before) if monitor.alerts.enabled else {}
    if has_changed and monitor.alerts.enabled:
        watches = watching.refreshed(book, Rules(monitor, now), monitor, before)

    found = list(watching.silences(monitor, watches, now))
    standings: list[Standing] = []
    judged = list(before.keys() - watches.keys())
    for case, grounds in _cases(monitor, watches, settings, now):
        if grounds != watches[case.model].judged:
            episodes, standing = Judge(ledger, monitor, now).judge(case)
            found, standings = found + episodes, standings + standing
            judged.append(case.model)
            watches[case.model] = replace(watches[case.model], judged=grounds)

    firing = book.firing()
    # Turning alerts off ends those that are firing, and leaves the past as it is.
    again = set(judged) if monitor.alerts.enabled else set()
    stored = [alert for alert in firing if alert.rule not in OF_WINDOWS or alert.model not in again]
    found += [alert for alert in stored if alert.rule in OF_WINDOWS and alert.model in watches]
    stored += [alert for model in again for alert in book.episodes(model)]

    def is_news(alert: Alert) -> bool:
        return alert.model not in watches or watches[alert.model].is_live

    changed, messages = _changes(config, ledger.monitor, stored, found, now, is_news)
    moved = [model for model in before.keys() | watches.keys() if before.get(model) != watches.get(model)]
    if has_changed or moved or changed:
        with transaction(ledger.connection):
            _write(book, changed, messages, now)
            book.restate_health(judged, standings)
            book.restate_watches(moved, watches)
            book.set_mark(mark)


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


def _cases(monitor: Monitor, watches: Mapping[str, Watch], settings: str, now: int) -> list[tuple[Case, str]]:
    """Each model, with a digest of all that its episodes depend on."""
    versions, retired, cases = watching.lineage(monitor, watches), watching.retired(monitor, watches), []
    for model, watch in watches.items():
        predecessors = versions[: versions.index(model)] if versions else []
        # A model that is retired but still serves, as during a rollout, can still do harm.
        case = Case(model, predecessors, watch.is_live, model in retired and watch.predictions.is_overdue(now))
        cases.append((case, _digest(settings, case, [watches[each].marks.final for each in (model, *predecessors)])))
    return cases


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
