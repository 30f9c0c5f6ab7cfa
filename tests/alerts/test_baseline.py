from dataclasses import replace

import numpy as np
import pytest

from rocmon.alerts.detector import Health, degradation
from rocmon.windows import Period
from tests.alerts.streams import DAY, days, history


def test_baseline_is_the_first_28_windows():
    baseline = degradation(history(days(28), days(30, sensitivity=0.9)), "sensitivity").baseline
    assert baseline.value == pytest.approx(0.8)


def test_baseline_skips_an_undefined_window():
    series = history(days(10), days(1, prevalence=0), days(30))
    baseline = degradation(series, "sensitivity").baseline
    assert baseline.value == pytest.approx(0.8)
    assert baseline.period.holds(series.window_start).sum() == 29


def test_given_period_is_the_baseline_and_only_later_windows_are_judged():
    series = history(days(10, sensitivity=0.3), days(10, sensitivity=0.9), days(5))
    verdict = degradation(series, "sensitivity", period=Period(10 * DAY, 20 * DAY))
    assert verdict.baseline.value == pytest.approx(0.9)
    assert [episode.began.index for episode in verdict.episodes] == [20]


@pytest.mark.parametrize("count", [0, 1, 28])
def test_model_is_learning_until_a_window_after_its_baseline_is_judged(count):
    assert degradation(days(count), "auc").health is Health.LEARNING


def test_model_is_learning_while_the_given_period_lasts():
    assert degradation(days(40), "auc", period=Period(0, 50 * DAY)).health is Health.LEARNING


def test_given_period_without_windows_cannot_be_judged():
    assert degradation(days(40), "auc", period=Period(-9 * DAY, 0)).health is Health.UNJUDGEABLE


def test_model_without_a_threshold_is_judged_on_auc_alone():
    series = replace(days(40), **dict.fromkeys(["tp", "fp", "fn", "tn"], np.full(40, np.nan)))
    assert degradation(series, "sensitivity").health is Health.UNJUDGEABLE
    assert degradation(series, "auc").health is Health.HEALTHY


def test_model_whose_labels_stopped_is_no_longer_called_healthy():
    series = history(days(40), days(7, rows=0, unlabelled=1000))
    assert degradation(series, "auc").health is Health.UNJUDGEABLE


def test_worse_version_alerts_without_a_baseline_of_its_own():
    verdict = degradation(days(3, auc=0.75), "auc", reference=days(40))
    assert verdict.health is Health.DEGRADED
    assert verdict.episodes[0].baseline == pytest.approx(0.85)


def test_version_is_judged_against_a_predecessor_that_lived_under_28_windows():
    assert degradation(days(3, auc=0.75), "auc", reference=days(10)).health is Health.DEGRADED


def test_equal_version_is_healthy():
    assert degradation(days(3), "auc", reference=days(40)).health is Health.HEALTHY
