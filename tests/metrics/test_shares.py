import numpy as np
import pytest

from rocmon.metrics.catalog import METRICS, WATCHABLE
from rocmon.metrics.inputs import Confusion
from rocmon.metrics.shares import matrix_interval, trials_of


def matrices(random, positives, negatives, count=4000):
    tp, fp = (random.binomial(size, rate, count).astype(float) for size, rate in ((positives, 0.7), (negatives, 0.1)))
    return Confusion(tp=tp, fp=fp, fn=positives - tp, tn=negatives - fp)


def test_balanced_accuracy_is_worth_the_trials_that_give_its_textbook_variance():
    matrix = Confusion(*np.array([[7000.0], [9000.0], [3000.0], [81_000.0]]))
    variance = (0.7 * 0.3 / 10_000 + 0.1 * 0.9 / 90_000) / 4
    assert trials_of(METRICS["balanced_accuracy"], matrix) == pytest.approx(0.8 * 0.2 / variance, rel=1e-3)


@pytest.mark.parametrize("name", [name for name in WATCHABLE if not METRICS[name].has_interval])
@pytest.mark.parametrize(("positives", "negatives"), [(10, 30), (20, 2000), (500, 500)])
def test_interval_of_a_metric_that_stores_none_holds_the_truth(name, positives, negatives):
    metric, cells = METRICS[name], (0.7 * positives, 0.1 * negatives, 0.3 * positives, 0.9 * negatives)
    found, truth = (
        matrix_interval(metric, matrices(np.random.default_rng(0), positives, negatives)),
        metric.value(Confusion(*np.array(cells))),
    )
    assert ((found.low <= truth) & (truth <= found.high)).mean() > 0.92
