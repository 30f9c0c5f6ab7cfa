"""Bringing the alerts in line with the results, in one transaction under the monitor's lease. Nothing is sent here."""

from collections.abc import Callable, Collection, Iterable, Mapping

from rocmon.alerts.alert import OF_WINDOWS, Alert, reconcile
from rocmon.config import Config, Monitor
from rocmon.notify import wording
from rocmon.notify.messages import announce
from rocmon.parallel import batched
from rocmon.pipeline.alerts.judging import Case, Judge
from rocmon.pipeline.alerts.watching import lineage, refreshed_watches, silences
from rocmon.store import MonitorStore
from rocmon.store.tables.health import MetricHealth
from rocmon.store.tables.watches import Watch
from rocmon.windows import Moment

FAILURES_TO_ALERT = 3
_MODELS_AT_ONCE = 100


def alert_on_results(config: Config, store: MonitorStore, now: Moment) -> int:
    """Judge the models that are marked for it, see which are silent, and count what fires."""
    monitor, before = config.monitors[store.monitor], store.watches.all()
    to_watch, to_judge = store.stale.marks("watch"), store.stale.marks("judge")
    watches = refreshed_watches(store, monitor, now, before, list(to_watch)) if monitor.alerts.enabled else {}
    cases, gone = _cases(monitor, before, watches, to_judge), before.keys() - watches.keys()
    episodes, healths = list[Alert](), list[MetricHealth]()
    for some in batched(cases, _MODELS_AT_ONCE):
        judge = Judge(store, monitor, now, some)
        for found, own in map(judge.judge, some):
            episodes += found
            healths += own

    # Turning alerts off ends those that are firing, and leaves the past as it is.
    again = {*(case.model for case in cases), *gone} if monitor.alerts.enabled else set()
    others = [
        each for each in store.alerts.all(state="firing") if each.rule not in OF_WINDOWS or each.model not in again
    ]
    standing_still = [alert for alert in others if alert.rule in OF_WINDOWS and alert.model in watches]
    stored = others + [
        each for each in (store.alerts.all() if again else ()) if each.rule in OF_WINDOWS and each.model in again
    ]
    alerts = [*episodes, *standing_still, *silences(store.monitor, monitor, watches, now)]

    def is_news(alert: Alert) -> bool:
        return alert.model not in watches or watches[alert.model].is_live

    with store.transaction():
        _save(config, store, stored, alerts, now, is_news)
        store.health.replace({*again, *gone}, healths)
        store.watches.replace(
            [model for model in {*before, *watches} if before.get(model) != watches.get(model)], watches
        )
        store.stale.clear("watch", to_watch)
        store.stale.clear("judge", to_judge)
    return sum(alert.state == "firing" for alert in alerts)


def alert_on_failure(config: Config, store: MonitorStore, now: Moment) -> None:
    """Raise `run_failed` if the recorded passes call for it. The next good pass resolves it."""
    failures = [each for each in store.passes.newest(FAILURES_TO_ALERT) if each.error]
    if len(failures) == FAILURES_TO_ALERT and config.monitors[store.monitor].alerts.enabled:
        stored = store.alerts.all(state="firing", rule="run_failed")
        began_at = stored[0].began_at if stored else failures[-1].started_at
        message = wording.run_failed(FAILURES_TO_ALERT, str(failures[0].error))
        found = Alert(monitor=store.monitor, rule="run_failed", began_at=began_at, raised_at=now, message=message)
        with store.transaction():
            _save(config, store, stored, [found], now, lambda _: True)


def _cases(
    monitor: Monitor, before: Mapping[str, Watch], watches: Mapping[str, Watch], marked: Collection[str]
) -> list[Case]:
    """The models for which anything that their episodes depend on has changed."""

    def cases_of(watches: Mapping[str, Watch]) -> dict[str, Case]:
        versions = lineage(monitor, watches)
        return {
            model: Case(model, versions[: versions.index(model)] if versions else [], each.is_live, each.has_retired)
            for model, each in sorted(watches.items())
        }

    former = cases_of(before)
    return [
        case
        for model, case in cases_of(watches).items()
        if case != former.get(model) or any(each in marked for each in (model, *case.predecessors))
    ]


def _save(
    config: Config,
    store: MonitorStore,
    stored: Collection[Alert],
    found: Iterable[Alert],
    now: Moment,
    is_news: Callable[[Alert], bool],
) -> None:
    alerts, messages = announce(config, store.monitor, reconcile(stored, found, now), is_news)
    unchanged = set(stored)
    for alert in alerts:
        if alert not in unchanged:
            store.alerts.save(alert)
    store.outbox.add(messages, now)
