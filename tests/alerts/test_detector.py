from typing import get_args

import numpy as np
import pytest

from rocmon.alerts.detector import Health, SeriesPlace, below_floor, degradation
from rocmon.config.models import Watchable
from tests.alerts.streams import DAY, days, first, history

MILLION = 1_000_000


def weekly(weekday, weekend, count):
    return np.where(np.arange(count) % 7 < 5, weekday, weekend)


@pytest.mark.parametrize("metric", get_args(Watchable))
def test_fall_of_any_metric_is_one_episode(metric):
    series = history(days(40), days(60, sensitivity=0.5, specificity=0.6, auc=0.7), days(30))
    verdict = degradation(series, metric)
    (episode,) = verdict.episodes
    assert episode.began == SeriesPlace(40, 40 * DAY)
    assert episode.raised.index < 43
    assert 100 < episode.resolved.index < 114
    assert verdict.health is Health.HEALTHY


def test_episode_gives_the_baseline_and_the_value_since_the_fall():
    (episode,) = degradation(history(days(40), days(20, sensitivity=0.72)), "sensitivity").episodes
    assert (episode.baseline, episode.value) == pytest.approx((0.8, 0.72))
    assert episode.resolved is None


@pytest.mark.parametrize("metric", get_args(Watchable))
def test_improvement_never_alerts(metric):
    series = history(days(40), days(60, sensitivity=0.95, specificity=0.95, auc=0.99))
    assert degradation(series, metric).episodes == ()


def test_model_that_stops_flagging_anyone_alerts():
    series = history(days(40, seed=1), days(1, sensitivity=0, specificity=1))
    assert degradation(series, "sensitivity").episodes[0].value == 0


def test_metric_that_was_always_under_min_drop_can_still_alert():
    series = history(days(40, rows=MILLION, sensitivity=0.015), days(1, rows=MILLION, sensitivity=0))
    assert degradation(series, "sensitivity").health is Health.DEGRADED


def test_ten_times_the_false_alarms_alerts_near_one():
    series = history(days(40, specificity=0.999, seed=1), days(3, specificity=0.99, seed=2))
    assert degradation(series, "specificity").health is Health.DEGRADED


def test_one_miss_after_a_perfect_baseline_does_not_alert():
    series = history(days(40, sensitivity=1), days(1, sensitivity=0.99))
    assert degradation(series, "sensitivity").health is Health.HEALTHY


def test_fall_from_a_perfect_auc_alerts():
    series = history(days(40, auc=1, auc_se=0), days(2, auc=0.9))
    assert degradation(series, "auc").health is Health.DEGRADED


def test_unfinished_window_does_not_alert():
    series = history(days(40), days(1, sensitivity=0, final=False))
    assert degradation(series, "sensitivity").health is Health.HEALTHY


def test_prevalence_doubled_at_weekends_leaves_ppv_quiet():
    assert degradation(days(365, prevalence=weekly(0.1, 0.2, 365), seed=1), "ppv").episodes == ()


def test_small_weekends_that_always_differ_stay_quiet():
    series = days(365, rows=weekly(100_000, 2000, 365), specificity=weekly(0.8, 0.74, 365), seed=1)
    assert degradation(series, "specificity").episodes == ()


def test_ppv_episode_says_when_prevalence_is_the_cause():
    (episode,) = degradation(history(days(40), days(10, prevalence=0.05)), "ppv").episodes
    assert episode.fall_from_prevalence == pytest.approx(episode.baseline - episode.value)


@pytest.mark.parametrize(("min_drop", "health"), [(0.02, Health.HEALTHY), (0.01, Health.DEGRADED)])
def test_certain_fall_alerts_only_from_min_drop(min_drop, health):
    series = history(days(40, rows=MILLION), days(100, rows=MILLION, sensitivity=0.785))
    assert degradation(series, "sensitivity", min_drop=min_drop).health is health


def test_long_slight_fall_does_not_hide_a_larger_one():
    levels = np.repeat([0.8, 0.785, 0.77], [40, 300, 1])
    assert degradation(days(341, rows=MILLION, sensitivity=levels), "sensitivity").health is Health.DEGRADED


def test_fault_that_rests_at_weekends_is_one_episode():
    series = history(days(40, rows=MILLION), days(70, rows=MILLION, sensitivity=weekly(0.6, 0.8, 70)))
    assert len(degradation(series, "sensitivity").episodes) == 1


def test_fall_is_found_in_windows_of_one_positive():
    series = history(days(100, rows=10, seed=1), days(30, rows=10, sensitivity=0.1, seed=2))
    assert degradation(series, "sensitivity").health is Health.DEGRADED


def test_one_of_many_segments_needs_more_evidence():
    series = history(days(40), days(40, sensitivity=0.74))
    alone, among_many = (degradation(series, "sensitivity", segments=k).episodes[0] for k in (1, 20))
    assert alone.raised.index < among_many.raised.index


def test_replay_finds_what_live_use_did():
    series = history(days(40, seed=1), days(20, sensitivity=0.7, seed=2), days(20, seed=3))
    (replayed,) = degradation(series, "sensitivity").episodes
    assert degradation(first(series, replayed.raised.index), "sensitivity").episodes == ()
    (live,) = degradation(first(series, replayed.raised.index + 1), "sensitivity").episodes
    assert (live.began, live.raised, live.value) == (replayed.began, replayed.raised, replayed.value)


def test_floor_needs_no_baseline():
    (episode,) = below_floor(days(2, sensitivity=0.5), "sensitivity", 0.8)
    assert (episode.raised.index, episode.value, episode.baseline) == (0, 0.5, 0.8)


def test_floor_episode_ends_once_the_metric_is_back_over_it():
    (episode,) = below_floor(history(days(20, sensitivity=0.6), days(9, sensitivity=0.9)), "sensitivity", 0.8)
    assert episode.resolved is not None


def test_tiny_windows_that_dip_under_the_floor_by_chance_stay_quiet():
    assert below_floor(days(365, rows=30, sensitivity=0.85, seed=1), "sensitivity", 0.8) == ()


def test_tiny_windows_that_rise_over_the_floor_by_chance_do_not_end_its_episode():
    assert len(below_floor(days(365, rows=30, sensitivity=0.7, seed=1), "sensitivity", 0.8)) == 1


def test_floor_ignores_min_drop():
    assert len(below_floor(days(3, rows=MILLION, sensitivity=0.795), "sensitivity", 0.8)) == 1


@pytest.mark.parametrize("floor", [0, 1])
def test_perfect_model_is_under_no_floor(floor):
    assert below_floor(days(40, sensitivity=1), "sensitivity", floor) == ()
