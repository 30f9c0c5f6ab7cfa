import pytest

from rocmon.alerts.rates import rates_of
from rocmon.metrics.catalog import METRICS, WATCHABLE
from rocmon.metrics.inputs import Confusion
from tests.alerts.streams import days


@pytest.mark.parametrize("metric", [metric for metric in WATCHABLE if metric != "auc"])
def test_watched_rate_is_the_published_one(metric):
    series = days(5, seed=1)
    published = METRICS[metric].values(Confusion(series.tp, series.fp, series.fn, series.tn))[metric]
    assert rates_of(series, metric).value == pytest.approx(METRICS[metric].to_share(published))


def test_auc_counts_as_the_trials_that_give_delongs_variance():
    trials = rates_of(days(200, auc=0.85, auc_se=0.02), "auc").trials[-1]
    assert 0.85 * 0.15 / trials == pytest.approx(0.02**2, rel=0.01)
