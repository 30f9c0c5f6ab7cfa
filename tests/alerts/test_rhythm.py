import numpy as np
import pytest

from rocmon.alerts.rhythm import Activity, Feed, expect_labels, expect_predictions
from rocmon.windows import DAY, HOUR


def activity(starts, labels=None, length=DAY):
    rows = np.full(len(starts), 100)
    return Activity(np.array(starts) * length, rows, rows if labels is None else np.array(labels), length)


@pytest.mark.parametrize(
    ("starts", "length", "days_allowed"),
    [
        pytest.param(range(60), DAY, 2, id="every day"),
        pytest.param([day for day in range(61) if day % 7 < 5], DAY, 4.5, id="weekdays"),
        pytest.param(range(5), DAY, 4.5, id="before the first weekend"),
        pytest.param([0, 31, 62, 93], DAY, 39.5, id="monthly"),
        pytest.param([*range(20), *range(40, 60)], DAY, 2, id="after one outage"),
        pytest.param(range(500), HOUR, 0.25, id="every hour"),
    ],
)
def test_predictions_may_pause_as_long_as_they_usually_do(starts, length, days_allowed):
    feed = expect_predictions(activity(starts, length=length), Feed(), 0)
    assert feed.due_at - feed.since == days_allowed * DAY


def test_labels_of_one_day_a_week_are_due_only_after_a_longer_run_without():
    def due_at(bare_days):
        labels = [100, 0, 0, 0, 0, 0, 0] * 4 + [100] + [0] * bare_days
        return expect_labels(activity(range(len(labels)), labels), Feed(), 0, DAY, is_promised=False).due_at

    assert due_at(6) is None
    assert due_at(8) is not None


def test_wait_for_a_new_models_first_labels_becomes_its_usual_one():
    waiting = expect_labels(activity(range(31), [0] * 31), Feed(), 0, DAY, is_promised=False)
    feed = expect_labels(activity(range(32), [100] * 31 + [0]), waiting, 31 * DAY, DAY, is_promised=False)
    assert feed.due_at - feed.since > 31 * DAY


def test_model_that_never_had_a_label_waits_for_none():
    assert expect_labels(activity(range(50), [0] * 50), Feed(), 0, DAY, is_promised=False).due_at is None
