"""The alert settings applied to a model's stored windows: its episodes, and the health of its metrics."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import batched, pairwise

from rocmon import withheld
from rocmon.alerts.alert import Alert, Rule
from rocmon.alerts.culprits import Shift, excess_falls, mean_during
from rocmon.alerts.detector import Episode, Health, Judgement, below_floor, degradation, readiness
from rocmon.alerts.series import Series
from rocmon.config import Monitor
from rocmon.keys import SeriesKey
from rocmon.metrics.catalog import METRICS
from rocmon.notify import wording
from rocmon.policy import WindowPolicy
from rocmon.store import MonitorStore
from rocmon.store.table import MOST_IN_LIST
from rocmon.store.tables.health import MetricHealth
from rocmon.windows import Day, Moment, Period, day_of

_LATEST_WINDOWS = 7
_GONE_AFTER_WINDOWS = 28


@dataclass(frozen=True)
class Case:
    """A model to judge."""

    model: str
    predecessors: Sequence[str]
    """With `versions`, the models before it, the first one first."""
    is_live: bool
    has_retired: bool
    lacks_labels: bool
    """Whether they have stopped."""


@dataclass(frozen=True)
class _Era:
    """The windows under one threshold."""

    series: Series
    is_last: bool


class Judge:
    def __init__(self, store: MonitorStore, monitor: Monitor, policy: WindowPolicy, cases: Sequence[Case]) -> None:
        self._store, self._monitor, self._policy, self._now = store, monitor, policy, policy.now
        self._settings, self._calendar, self._grain = monitor.alerts, monitor.calendar, monitor.alert_grain
        models = {model for case in cases for model in (case.model, *case.predecessors)}
        self._series: dict[SeriesKey, Series] = {}
        for some in batched(models, MOST_IN_LIST):
            self._series |= store.windows.series(some, self._grain)
        self._segment_keys = cache(self._load_segment)

    def judge(self, case: Case) -> tuple[list[Alert], list[MetricHealth]]:
        settings, whole, alerts, healths = self._settings, SeriesKey(self._store.monitor, case.model), [], []
        segments = self._monitor.segment_columns if settings.segments else ()
        values = [key for segment in segments for key in self._segment_keys(case.model, segment)]
        for key in whole, *values:
            for metric in dict.fromkeys([*settings.metrics, *settings.floor]):
                found, judgement, reference = self._judge_metric(case, key, metric, 1 if key.is_whole else len(values))
                alerts += found
                if key.is_whole:
                    healths.append(self._health(case, metric, found, judgement, reference))
        return alerts, healths

    def _judge_metric(self, case: Case, key: SeriesKey, metric: str, among: int) -> tuple[list[Alert], Judgement, str]:
        """The alerts, the judgement under the present threshold, and the model that its baseline is from."""
        settings, series = self._settings, self._series[key]
        alerts, reference, judgement = [], case.model, None
        for since, era in self._eras(key, metric).items() if metric in settings.metrics else ():
            reference, windows = self._reference(case, key, metric, since) or (case.model, era.series)
            judgement = degradation(
                era.series,
                metric,
                min_drop=settings.min_drop,
                period=self._period(since),
                reference=windows,
                segments=among,
            )
            for episode in judgement.episodes:
                shifts = self._shifts(case.model, reference, judgement, episode) if key.is_whole else {}
                text = wording.degraded(self._monitor, episode, reference if reference != case.model else None, shifts)
                alerts.append(self._alert("degraded", case, key, era, episode, text))
        if metric in settings.floor:
            for episode in below_floor(series, metric, settings.floor[metric], segments=among):
                text = wording.below_floor(self._monitor, episode)
                alerts.append(self._alert("below_floor", case, key, _Era(series, is_last=True), episode, text))
        return alerts, judgement or Judgement(readiness(series, metric)), reference

    def _load_segment(self, model: str, segment: str) -> list[SeriesKey]:
        self._series |= (found := self._store.windows.series([model], self._grain, segment))
        return list(found)

    def _series_of(self, key: SeriesKey) -> Series | None:
        if not key.is_whole:
            self._segment_keys(key.model, key.segment)
        return self._series.get(key)

    def _eras(self, key: SeriesKey, metric: str) -> dict[Day | None, _Era]:
        """By the day on which each threshold came in. A window that holds a change belongs to neither side.

        A new threshold trades one rate for another on purpose, so the rates learn a new baseline under it.
        """
        if not (series := self._series_of(key)):
            return {}
        steps = self._policy.steps(key.model) if METRICS[metric].needs == "matrix" else ()
        eras = {}
        for first, after in pairwise([None, *(day_of(step.start) for step in steps if step.start), None]):
            start = -math.inf if first is None else self._calendar.midnight(first)
            end = math.inf if after is None else self._calendar.window(self._grain, after).start
            if windows := series.between(start, end):
                eras[first] = _Era(windows, is_last=end > series.window_start[-1])
        return eras

    def _reference(self, case: Case, key: SeriesKey, metric: str, since: Day | None) -> tuple[str, Series] | None:
        """The first version that ran under the same threshold and in any given period, if that is not this one."""
        period = self._period(since)
        for model in case.predecessors:
            era = self._eras(replace(key, model=model), metric).get(since)
            if era and (period is None or period.holds(era.series.window_start).any()):
                return model, era.series
        return None

    def _period(self, since: Day | None) -> Period | None:
        """The configured baseline, unless the threshold has changed after it."""
        period = self._monitor.baseline_period
        return period if period and (since is None or self._calendar.midnight(since) < period.end) else None

    def _shifts(self, model: str, reference: str, judgement: Judgement, episode: Episode) -> dict[str, Shift]:
        """The segment values that stand out in an episode of the whole model, worst first."""
        metric, during, found = episode.metric, Period(episode.began.start, episode.raised.start + 1), []
        for segment in self._monitor.segment_columns:
            shifts = {
                key.value: Shift(
                    mean_during(former, metric, baseline.period), mean_during(self._series[key], metric, during)
                )
                for key in self._segment_keys(model, segment)
                if (baseline := judgement.baseline) and (former := self._series_of(replace(key, model=reference)))
            }
            excess = excess_falls(shifts)
            found += [(excess[value], wording.segment(segment, value), shifts[value]) for value in excess]
        return {name: shift for _, name, shift in sorted(found, key=lambda each: -each[0])}

    def _alert(self, rule: Rule, case: Case, key: SeriesKey, era: _Era, episode: Episode, text: str) -> Alert:
        starts, end_of = era.series.window_start, partial(self._calendar.window_end, self._grain)
        last = episode.resolved.start if episode.resolved else Moment(starts[-1])
        cut_short = None if episode.resolved else self._cut_short(case, key, era)
        is_over = bool(episode.resolved or cut_short)
        if cut_short:
            text += wording.unrecovered(cut_short)
        elif not is_over and len(later := starts[era.series.judgeable & (starts > episode.raised.start)]):
            lately = Period(Moment(later[-_LATEST_WINDOWS:][0]), last + 1)
            text += wording.lately(episode, mean_during(era.series, episode.metric, lately))
        alert = Alert(
            monitor=key.monitor,
            model=key.model,
            segment=None if key.is_whole else key.segment,
            segment_value=None if key.is_whole else key.value,
            rule=rule,
            grain=self._grain,
            metric=episode.metric,
            window_start=episode.raised.start,
            began_at=episode.began.start,
            raised_at=self._now if case.is_live and not is_over else end_of(episode.raised.start),
            value=episode.value,
            baseline=episode.baseline,
            message=f"{wording.subject(key)}: {text}",
        )
        end = end_of(last)
        return replace(alert, state="resolved", ended_at=end, resolved_at=min(end, self._now)) if is_over else alert

    def _cut_short(self, case: Case, key: SeriesKey, era: _Era) -> str | None:
        """What has happened, if no window is to come that could resolve an open episode."""
        whole = self._series[key.whole]
        if not era.is_last:
            return "the threshold changed"
        if whole.final[whole.window_start > era.series.window_start[-1]].sum() >= _GONE_AFTER_WINDOWS:
            return "the segment's rows stopped"
        return "the model retired" if case.has_retired else None

    def _health(
        self, case: Case, metric: str, found: Sequence[Alert], judgement: Judgement, reference: str
    ) -> MetricHealth:
        is_firing = any(alert.state == "firing" for alert in found)
        # The judgement is from before the newest threshold if the only window since is the one that holds the change.
        health: Health = Health.LEARNING if judgement.health is Health.DEGRADED else judgement.health
        reason = None if is_firing or case.has_retired else self._why_unjudgeable(case, metric, judgement)
        health = Health.DEGRADED if is_firing else Health.UNJUDGEABLE if reason else health
        name = "retired" if case.has_retired else health.name.lower()
        about = self._store.monitor, case.model, metric, self._grain, name, reason
        if not (baseline := judgement.baseline):
            return MetricHealth(*about)
        start, end = baseline.period.start, self._calendar.window_end(self._grain, baseline.period.end - 1)
        return MetricHealth(*about, METRICS[metric].from_share(baseline.value), reference, start, end)

    def _why_unjudgeable(self, case: Case, metric: str, judgement: Judgement) -> str | None:
        traits, needs = self._policy.traits(case.model), METRICS[metric].needs
        if reason := withheld.why_selective(traits.selective, metric) or withheld.why_unsettled(
            self._monitor, traits.arrival
        ):
            return reason
        if case.lacks_labels:
            return withheld.NO_LABELS
        if judgement.health is not Health.UNJUDGEABLE:
            return None
        if needs == "matrix" and not (self._monitor.prediction or self._policy.steps(case.model)):
            return withheld.NO_THRESHOLD
        if needs == "scores" and not self._monitor.score:
            return withheld.NO_SCORES
        return withheld.NO_BASELINE if self._settings.baseline and not judgement.baseline else withheld.TOO_FEW
