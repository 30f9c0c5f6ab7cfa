"""Bringing the alerts in line with the results, in one transaction under the monitor's lease. Nothing is sent here."""

from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import batched

from rocmon.alerts.alert import OF_WINDOWS, Alert, fallen_since, reconcile
from rocmon.config import Config, Monitor
from rocmon.notify import wording
from rocmon.notify.messages import announce
from rocmon.pipeline.alerts.judging import Case, Judge
from rocmon.pipeline.alerts.watching import lineage, refreshed_watches, silences
from rocmon.policy import WindowPolicy
from rocmon.store import MonitorStore
from rocmon.store.tables.health import MetricHealth
from rocmon.store.tables.stale import Stale
from rocmon.store.tables.watches import Watch
from rocmon.windows import NO_TIME, Moment

FAILURES_TO_ALERT = 3
_MODELS_AT_ONCE = 100


def alert_on_results(config: Config, store: MonitorStore, now: Moment) -> int:
    """Judge the models that are marked for it, see which are silent, and count what fires."""
    monitor, before = config.monitors[store.monitor], store.watches.all()
    to_watch, to_judge = store.stale.marks("watch"), store.stale.marks("judge")
    watches = refreshed_watches(store, monitor, now, before, list(to_watch)) if monitor.alerts.enabled else {}
    firing, silent = store.alerts.all(state="firing"), list(silences(store.monitor, monitor, watches, now))
    former, gone = _cases(monitor, before, firing), before.keys() - watches.keys()
    cases = [
        case
        for model, case in _cases(monitor, watches, silent).items()
        if case != former.get(model) or any(each in to_judge for each in (model, *case.predecessors))
    ]
    policy = WindowPolicy(monitor, now, store.models.traits() if cases else {})
    episodes, healths = list[Alert](), list[MetricHealth]()
    for some in batched(cases, _MODELS_AT_ONCE):
        judge = Judge(store, monitor, policy, some)
        for found, own in map(judge.judge, some):
            episodes += found
            healths += own

    # Turning alerts off ends those that are firing, and leaves the past as it is.
    again = {*(case.model for case in cases), *gone} if monitor.alerts.enabled else set()
    others = [each for each in firing if each.rule not in OF_WINDOWS or each.model not in again]
    standing_still = [alert for alert in others if alert.rule in OF_WINDOWS and alert.model in watches]
    stored = others + [
        each for each in (store.alerts.all() if again else ()) if each.rule in OF_WINDOWS and each.model in again
    ]
    alerts = [*episodes, *standing_still, *silent]

    def is_news(alert: Alert) -> bool:
        return alert.model not in watches or watches[alert.model].is_live

    with store.transaction():
        _save(config, store, stored, alerts, now, is_news)
        store.health.replace({*again, *gone}, healths)
        store.watches.replace(
            [model for model in {*before, *watches} if before.get(model) != watches.get(model)], watches
        )
        moved = fallen_since(firing).items() ^ fallen_since(alerts).items()
        store.stale.mark("estimate", (Stale(model, NO_TIME) for model, _ in moved))
        if monitor.min_cell:  # What they say may be of groups that are no longer shown.
            store.alerts.remove_withdrawn()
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


def _cases(monitor: Monitor, watches: Mapping[str, Watch], firing: Iterable[Alert]) -> dict[str, Case]:
    versions, bare = lineage(monitor, watches), {alert.model for alert in firing if alert.rule == "no_labels"}
    return {
        model: Case(
            model, versions[: versions.index(model)] if versions else [], each.is_live, each.has_retired, model in bare
        )
        for model, each in sorted(watches.items())
    }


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
