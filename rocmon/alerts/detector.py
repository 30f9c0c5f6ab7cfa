"""Judge a stored series: when did a metric fall from its baseline, or below a floor?

Both rules are pure functions of the whole history, so a replay finds what live use did.
"""

import math
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from rocmon.alerts.baseline import BASELINE_WINDOWS, Baseline, baseline_windows, fit
from rocmon.alerts.cusum import Cusum, Fall, log_likelihood_ratio
from rocmon.alerts.prevalence import ppv_fall_from_prevalence
from rocmon.alerts.rates import RateSeries, rates_of
from rocmon.alerts.series import Series
from rocmon.arrays import Floats
from rocmon.metrics.catalog import METRICS
from rocmon.windows import Moment, Period

DEFAULT_MIN_DROP = 0.02

_LIMIT = 5.0
# `min_drop` shrinks in proportion outside these levels. At its default, it is then a tripling of the
# errors near 1, and a halving of the metric near 0.
_NEAR_ZERO, _NEAR_ONE = 0.04, 0.99
# The SD of a window of two or three rows is so large that a test tuned to it would see only collapses.
_MIN_TUNING_TRIALS = 10.0
_MAX_RELATIVE_FALL = 0.9
_STALE_AFTER_WINDOWS = 7
_EDGE = 1e-6


class Health(StrEnum):
    """Where a metric stands after the newest window."""

    HEALTHY = "healthy"
    DEGRADED = "degraded"
    LEARNING = "still learning"
    UNJUDGEABLE = "cannot be judged"


@dataclass(frozen=True)
class SeriesPlace:
    """A window's place in its series, and its start."""

    index: int
    start: Moment


@dataclass(frozen=True)
class Episode:
    """One stretch of trouble, and so one alert.

    `value` is the metric from `began` to `raised`, and `baseline` the baseline or floor it fell from.
    For a degraded PPV, `fall_from_prevalence` is the part of the difference that rarer positives explain.
    """

    metric: str
    began: SeriesPlace
    raised: SeriesPlace
    resolved: SeriesPlace | None
    value: float
    baseline: float
    fall_from_prevalence: float | None = None


@dataclass(frozen=True)
class Judgement:
    """A metric's state now, what it was judged against, and all of its episodes in time order."""

    health: Health
    baseline: Baseline | None = None
    episodes: tuple[Episode, ...] = ()


def degradation(
    series: Series,
    metric: str,
    *,
    min_drop: float = DEFAULT_MIN_DROP,
    period: Period | None = None,
    reference: Series | None = None,
    segments: int = 1,
) -> Judgement:
    """Judge the windows that follow the baseline.

    The baseline is `period`, or else the first windows that can be judged. With `reference`, such as
    a model's first version, it is taken from there and all of `series` is judged. `segments` is how
    many segment values are watched along with this one; they share one allowance of false alerts.
    """
    rates = rates_of(series, metric)
    reference = series if reference is None else reference
    if reference is series:
        baseline = _own_baseline(series, rates, period)
        learnt_until = baseline.period.end if baseline else math.inf
        judged = rates[series.window_start[rates.index] >= learnt_until]
    else:
        # A predecessor may be retired before its baseline is complete, so what it has must do.
        baseline = fit(_baseline_windows(reference, rates_of(reference, metric), period), reference.window_start)
        judged = rates

    if baseline is None or not judged:
        no_baseline_to_come = reference is not series or _has_passed(period, series)
        stuck = _is_stale(series, rates) or (baseline is None and no_baseline_to_come)
        return Judgement(Health.UNJUDGEABLE if stuck else Health.LEARNING, baseline)

    worst, best = METRICS[metric].extremes
    falls = _baseline_cusum(judged, baseline, min_drop / (best - worst), segments).falls()
    episodes = tuple(_episode(series, metric, fall, METRICS[metric].from_share(baseline.value)) for fall in falls)
    if metric == "ppv":
        episodes = tuple(_with_prevalence(each, series, reference, baseline.period) for each in episodes)
    if episodes and episodes[-1].resolved is None:
        return Judgement(Health.DEGRADED, baseline, episodes)
    return Judgement(Health.UNJUDGEABLE if _is_stale(series, rates) else Health.HEALTHY, baseline, episodes)


def below_floor(series: Series, metric: str, floor: float, *, segments: int = 1) -> tuple[Episode, ...]:
    """The episodes in which the metric was under `floor` by more than chance. It needs no baseline."""
    rates, share = rates_of(series, metric), METRICS[metric].to_share(floor)
    level = min(max(share, _EDGE), 1 - _EDGE)
    step = np.minimum(_tuning_sd(level, rates.trials), level * _MAX_RELATIVE_FALL)
    above = level + np.minimum(step, 1 - level) / 2
    # An episode ends on evidence of being over the floor, not on mere doubt of being under it. A model
    # that hovers there would otherwise flap.
    cusum = Cusum(
        rates,
        to_raise=log_likelihood_ratio(rates, level, level - step),
        to_resolve=log_likelihood_ratio(rates, above, level - step / 2),
        limit=_limit(segments),
        healthy=share,
        must_be_below=share,
    )
    return tuple(_episode(series, metric, fall, floor) for fall in cusum.falls())


def readiness(series: Series, metric: str) -> Health:
    """Where a metric that has only a floor stands while it is not under it."""
    rates = rates_of(series, metric)
    return Health.UNJUDGEABLE if _is_stale(series, rates) else Health.HEALTHY if rates else Health.LEARNING


def _baseline_windows(series: Series, rates: RateSeries, period: Period | None) -> RateSeries:
    return rates[baseline_windows(series.window_start[rates.index], rates.trials.cumsum(), period)]


def _own_baseline(series: Series, rates: RateSeries, period: Period | None) -> Baseline | None:
    complete = _has_passed(period, series) if period else len(rates) >= BASELINE_WINDOWS
    return fit(_baseline_windows(series, rates, period), series.window_start) if complete else None


def _has_passed(period: Period | None, series: Series) -> bool:
    return period is not None and bool((series.window_start[series.final] >= period.end).any())


def _is_stale(series: Series, rates: RateSeries) -> bool:
    """Whether there are final windows, and none of the latest could be judged."""
    latest = np.flatnonzero(series.final)[-_STALE_AFTER_WINDOWS:]
    return len(latest) > 0 and not (rates.index >= latest[0]).any()


def _limit(segments: int) -> float:
    """False alerts thin out as exp(-limit), so ln k more keeps k series to about the rate of one."""
    return _LIMIT + math.log(segments)


def _tuning_sd(level: float, trials: Floats) -> Floats:
    return np.sqrt(level * (1 - level) / np.maximum(trials, _MIN_TUNING_TRIALS))


def _baseline_cusum(rates: RateSeries, baseline: Baseline, min_drop: float, segments: int) -> Cusum:
    """A CUSUM tuned to a fall of `min_drop` or one typical SD, whichever is larger."""
    level = baseline.level
    drop = min_drop * min(1, level / _NEAR_ZERO, (1 - level) / (1 - _NEAR_ONE))
    typical_sd = _tuning_sd(level, baseline.effective_trials(np.array([baseline.typical_trials]))).item()
    # A lucky baseline would make every later window look like a fall, and the luckiest of many is luckier.
    luck = baseline.standard_error * math.sqrt(1 + math.log(segments) / 2)
    healthy = max(level - luck, level / 2)
    fallen = healthy - min(max(drop, typical_sd), healthy * _MAX_RELATIVE_FALL)
    rates = replace(rates, trials=baseline.effective_trials(rates.trials))
    weights = log_likelihood_ratio(rates, healthy, fallen)
    return Cusum(
        rates,
        to_raise=weights,
        to_resolve=weights,
        limit=_limit(segments),
        healthy=level,
        must_be_below=baseline.value - drop,
    )


def _episode(series: Series, metric: str, fall: Fall, baseline: float) -> Episode:
    def window(index: int) -> SeriesPlace:
        return SeriesPlace(index, Moment(series.window_start[index]))

    resolved = None if fall.resolved is None else window(fall.resolved)
    return Episode(
        metric, window(fall.began), window(fall.raised), resolved, METRICS[metric].from_share(fall.value), baseline
    )


def _with_prevalence(episode: Episode, series: Series, reference: Series, period: Period) -> Episode:
    explained = ppv_fall_from_prevalence(
        baseline_ppv=episode.baseline,
        ppv=episode.value,
        baseline_prevalence=_prevalence(reference, period),
        prevalence=_prevalence(series, Period(episode.began.start, episode.raised.start + 1)),
    )
    return replace(episode, fall_from_prevalence=explained)


def _prevalence(series: Series, period: Period) -> float:
    windows = series.judgeable & period.holds(series.window_start)
    return float(series.positives[windows].sum() / series.n_labelled[windows].sum())
