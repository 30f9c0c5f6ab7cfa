import numpy as np
import pytest
from scipy import special, stats

import rocmon
from rocmon.metrics.catalog import measure
from rocmon.metrics.inputs import MetricInputs
from rocmon.metrics.intervals import wilson
from rocmon.metrics.student import t_quantile
from rocmon.metrics.tally import tally_rows


@pytest.mark.parametrize(("hits", "trials"), [(0, 1), (0, 20), (7, 20), (20, 20), (162, 268), (1, 10**7)])
def test_wilson_interval_agrees_with_scipy(hits, trials):
    interval = wilson(np.array([hits], float), np.array([trials], float))
    wanted = stats.binomtest(hits, trials).proportion_ci(method="wilson")
    assert (interval.low[0], interval.high[0]) == pytest.approx(wanted, abs=1e-13)


@pytest.mark.parametrize("probability", [0.8, 0.975, 0.9995])
def test_t_quantile_agrees_with_scipy(probability):
    freedoms = [*range(1, 40), 100, 399, 400, 401, 402, 10**4, 10**8]
    found = [t_quantile(probability, freedom) for freedom in freedoms]
    assert found == pytest.approx(stats.t.ppf(probability, freedoms), rel=1e-10)


def test_auc_interval_is_a_t_interval_on_the_logit_scale():
    result = rocmon.evaluate([1, 1, 1, 0, 0, 0, 0, 0], [0.9, 0.8, 0.4, 0.7, 0.6, 0.3, 0.2, 0.1])
    margin = stats.t.ppf(0.975, 2) * result.auc_se / (result.auc * (1 - result.auc))
    wanted = special.expit(special.logit(result.auc) + np.array([-margin, margin]))
    assert [result.auc_low, result.auc_high] == pytest.approx(wanted, abs=1e-12)


def test_perfect_auc_has_an_interval_with_width():
    result = rocmon.evaluate([1] * 5 + [0] * 50, [0.9] * 5 + [0.1] * 50)
    assert (result.auc, result.auc_high) == (1, 1)
    assert 0.5 < result.auc_low < 0.6


@pytest.mark.parametrize(("positives", "negatives"), [(5, 200), (20, 20), (100, 900)])
@pytest.mark.parametrize("auc", [0.7, 0.95])
def test_auc_interval_covers_the_true_value(auc, positives, negatives):
    windows, rng = 1500, np.random.default_rng(0)
    labels = np.tile(np.repeat(np.uint8([1, 0]), [positives, negatives]), windows)
    scores = rng.normal(labels * np.sqrt(2) * stats.norm.ppf(auc))
    measured = measure(
        MetricInputs(tally_rows(np.arange(windows).repeat(positives + negatives), windows, scores, labels))
    )
    assert np.mean((measured["auc_low"] <= auc) & (auc <= measured["auc_high"])) >= 0.93
