"""The alert settings applied to a model's stored windows: its episodes, and where it stands."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

from rocmon.alerts.alert import Alert, Rule
from rocmon.alerts.baseline import Period
from rocmon.alerts.culprits import Shift, excess_falls, mean_during
from rocmon.alerts.detector import Episode, Health, Judgement, below_floor, degradation, readiness
from rocmon.alerts.rates import Watchable
from rocmon.alerts.series import Series
from rocmon.config import Monitor
from rocmon.notify import wording
from rocmon.policy import WindowPolicy
from rocmon.store.alerts import MetricHealth
from rocmon.store.ledger import Ledger
from rocmon.store.schema import WHOLE
from rocmon.store.series import load_series
from rocmon.windows import Span, Window, day_of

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


@dataclass(frozen=True)
class _Part:
    """A whole model, or one value of a segment."""

    segment: str = WHOLE
    value: str = WHOLE
    among: int = 1


@dataclass(frozen=True)
class _Era:
    """The windows under one threshold."""

    series: Series
    is_last: bool


class Judge:
    def __init__(self, ledger: Ledger, monitor: Monitor, now: int) -> None:
        self._ledger, self._monitor, self._now = ledger, monitor, now
        self._settings, self._calendar, self._grain = monitor.alerts, monitor.calendar, monitor.alert_grain
        self._series = cache(self._load)

    def judge(self, case: Case) -> tuple[list[Alert], list[MetricHealth]]:
        settings, alerts, standings = self._settings, [], []
        for part in _Part(), *(self._segments(case.model) if settings.segments else ()):
            for metric in dict.fromkeys([*settings.metrics, *settings.floor]):
                found, judgement, reference = self._judge_metric(case, part, metric)
                alerts += found
                if part.segment == WHOLE:
                    standings.append(self._standing(case, metric, found, judgement, reference))
        return alerts, standings

    def _judge_metric(self, case: Case, part: _Part, metric: Watchable) -> tuple[list[Alert], Judgement, str]:
        """The alerts, the judgement under the present threshold, and the model that its baseline is from."""
        settings, whole = self._settings, self._series(case.model, part.segment)[part.value]
        alerts, reference = [], case.model
        judgement = Judgement(readiness(whole, metric))
        for key, era in self._eras(case.model, part, metric).items() if metric in settings.metrics else ():
            reference, windows = self._reference(case, part, metric, key) or (case.model, era.series)
            period = self._period(key)
            judgement = degradation(
                era.series, metric, min_drop=settings.min_drop, period=period, reference=windows, segments=part.among
            )
            for episode in judgement.episodes:
                shifts = self._shifts(case.model, reference, judgement, episode) if part.segment == WHOLE else {}
                text = wording.degraded(self._monitor, episode, reference if reference != case.model else None, shifts)
                alerts.append(self._alert("degraded", case, part, era, episode, text))
        if metric in settings.floor:
            for episode in below_floor(whole, metric, settings.floor[metric], segments=part.among):
                text = wording.below_floor(self._monitor, episode)
                alerts.append(self._alert("below_floor", case, part, _Era(whole, is_last=True), episode, text))
        return alerts, judgement, reference

    def _load(self, model: str, segment: str) -> dict[str, Series]:
        found = load_series(self._ledger, self._grain, segment, [model])
        return {value: series for (_, value), series in found.items()}

    def _segments(self, model: str) -> list[_Part]:
        values = [(segment, value) for segment in self._monitor.segments for value in self._series(model, segment)]
        return [_Part(segment, value, len(values)) for segment, value in values]

    def _eras(self, model: str, part: _Part, metric: Watchable) -> dict[int | None, _Era]:
        """By the day on which each threshold came in. A window that holds a change belongs to neither side.

        A new threshold trades one rate for another on purpose, so the rates learn a new baseline under it.
        """
        if not (series := self._series(model, part.segment).get(part.value)):
            return {}
        steps = () if metric == "auc" else WindowPolicy(self._monitor, self._now).steps(model, probabilities=True)
        eras = {}
        for first, after in pairwise([None, *(day_of(step.start) for step in steps if step.start), None]):
            start = -math.inf if first is None else self._calendar.midnight(first)
            end = math.inf if after is None else self._window_at(self._calendar.midnight(after)).start
            if windows := series.between(start, end):
                eras[first] = _Era(windows, is_last=end > series.window_start[-1])
        return eras

    def _reference(self, case: Case, part: _Part, metric: Watchable, key: int | None) -> tuple[str, Series] | None:
        """The first version that ran under the same threshold and in any given period, if that is not this one."""
        period = self._period(key)
        for model in case.predecessors:
            era = self._eras(model, part, metric).get(key)
            if era and (period is None or period.holds(era.series.window_start).any()):
                return model, era.series
        return None

    def _period(self, key: int | None) -> Period | None:
        """The configured baseline, unless the threshold has changed since."""
        if not (given := self._settings.baseline):
            return None
        days = Span.between(given.first, given.last)
        if key is not None and key >= days.end:
            return None
        return Period(self._calendar.midnight(days.start), self._calendar.midnight(days.end))

    def _shifts(self, model: str, reference: str, judgement: Judgement, episode: Episode) -> dict[str, Shift]:
        """The segment values that stand out in an episode of the whole model, worst first."""
        metric, during, found = episode.metric, Period(episode.began.start, episode.raised.start + 1), []
        for segment in self._monitor.segments:
            former = self._series(reference, segment)
            shifts = {
                value: Shift(mean_during(former[value], metric, baseline.period), mean_during(own, metric, during))
                for value, own in self._series(model, segment).items()
                if (baseline := judgement.baseline) and value in former
            }
            excess = excess_falls(shifts)
            found += [(excess[value], wording.segment(segment, value), shifts[value]) for value in excess]
        return {name: shift for _, name, shift in sorted(found, key=lambda each: -each[0])}

    def _alert(self, rule: Rule, case: Case, part: _Part, era: _Era, episode: Episode, text: str) -> Alert:
        starts = era.series.window_start
        last = episode.resolved.start if episode.resolved else int(starts[-1])
        cut_short = None if episode.resolved else self._cut_short(case, era)
        is_over = bool(episode.resolved or cut_short)
        if cut_short:
            text += wording.unrecovered(cut_short)
        elif not is_over and len(later := starts[era.series.judgeable & (starts > episode.raised.start)]):
            lately = Period(int(later[-_LATEST_WINDOWS:][0]), last + 1)
            text += wording.lately(mean_during(era.series, episode.metric, lately).value, episode.baseline)
        alert = Alert(
            rule=rule,
            model=case.model,
            segment=part.segment or None,
            segment_value=part.value if part.segment else None,
            grain=self._grain,
            metric=episode.metric,
            window_start=episode.raised.start,
            began_at=episode.began.start,
            raised_at=self._now if case.is_live and not is_over else self._window_at(episode.raised.start).end,
            value=episode.value,
            baseline=episode.baseline,
            message=f"{wording.subject(case.model, part.segment, part.value)}: {text}",
        )
        end = self._window_at(last).end
        return replace(alert, state="resolved", ended_at=end, resolved_at=min(end, self._now)) if is_over else alert

    def _cut_short(self, case: Case, era: _Era) -> str | None:
        """What has happened, if no window is to come that could resolve an open episode."""
        whole = self._series(case.model, WHOLE)[WHOLE]
        if not era.is_last:
            return "the threshold changed"
        if whole.final[whole.window_start > era.series.window_start[-1]].sum() >= _GONE_AFTER_WINDOWS:
            return "the segment's rows stopped"
        return "the model retired" if case.has_retired else None

    def _standing(
        self, case: Case, metric: str, found: Sequence[Alert], judgement: Judgement, reference: str
    ) -> MetricHealth:
        is_firing = any(alert.state == "firing" for alert in found)
        # The judgement is from before the newest threshold if the only window since is the one that holds the change.
        health = Health.LEARNING if judgement.health is Health.DEGRADED else judgement.health
        name = "retired" if case.has_retired else (Health.DEGRADED if is_firing else health).name.lower()
        if not (baseline := judgement.baseline):
            return MetricHealth(case.model, metric, self._grain, name)
        start, end = baseline.period.start, self._window_at(baseline.period.end - 1).end
        return MetricHealth(case.model, metric, self._grain, name, baseline.value, reference, start, end)

    def _window_at(self, moment: int) -> Window:
        return self._calendar.window(self._grain, self._calendar.day_at(moment), moment)
