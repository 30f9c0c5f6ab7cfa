"""The published and hand-worked cases, and agreement with scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rocmon
from rocmon.metrics.catalog import METRICS, measure
from rocmon.metrics.inputs import MetricInputs
from rocmon.metrics.tally import tally_rows
from tests.support import oracle
from tests.support.oracle import assert_agrees

pytestmark = pytest.mark.filterwarnings("ignore:The AUC is")


def from_matrix(tp, fp, fn, tn):
    counts = [tp, fp, fn, tn]
    return rocmon.evaluate(np.repeat([1, 0, 1, 0], counts), predictions=np.repeat([1, 1, 0, 0], counts))


def test_glucose_rule_for_diabetes_gives_its_published_rates():
    result = from_matrix(tp=162, fp=96, fn=106, tn=404)
    percent = {name: round(100 * result[name], 1) for name in ("sensitivity", "specificity", "ppv", "fpr", "accuracy")}
    assert percent == {"sensitivity": 60.4, "specificity": 80.8, "ppv": 62.8, "fpr": 19.2, "accuracy": 73.7}


def test_textbook_matrix_gives_its_published_rates():
    result = from_matrix(tp=100, fp=10, fn=5, tn=50)
    assert (round(result.sensitivity, 3), round(result.specificity, 3)) == (0.952, 0.833)


def test_wfns_grade_gives_the_auc_and_delong_variance_of_proc():
    grades = np.repeat([1, 2, 3, 4, 5] * 2, [2, 12, 1, 8, 18, 37, 20, 3, 8, 4])
    result = rocmon.evaluate([1] * 41 + [0] * 72, grades)
    assert result.auc == pytest.approx(0.823678861788618, abs=1e-14)
    assert result.auc_se**2 == pytest.approx(0.00146991470882363, abs=1e-16)


@pytest.mark.parametrize(
    ("labels", "scores", "threshold", "wanted"),
    [
        ([1, 0], [0.6, 0.4], 0, {"sensitivity": 1, "specificity": 0}),
        ([1, 0], [0.6, 0.4], 1, {"sensitivity": 0, "specificity": 1, "ppv": None}),
        (
            [0, 0, 0],
            [0.1, 0.2, 0.8],
            None,
            {"fp": 1, "tn": 2, "specificity": 2 / 3, "ppv": 0, "sensitivity": None, "auc": None},
        ),
        ([1, 0, 1, 0, 0], [0.6, 0.6, 0.8, 0.3, 0.6], None, {"auc": 5 / 6}),
        ([0, 0, 1, 0, 1], [0.6, 0.3, 0.8, 0.6, 0.6], None, {"auc": 5 / 6}),
        ([0, 0, 1, 1], [1e-9, 3e-9, 2e-9, 4e-9], None, {"auc": 0.75}),
        ([1], np.float32([0.7]), 0.7, {"tp": 1}),
        ([1], [0.69999999], 0.7, {"fn": 1}),
        ([1, 0], [-0.0, 0.0], None, {"auc": 0.5}),
        ([1, 0], [3.0, -2.0], None, {"auc": 1, "tp": None, "threshold": None, "brier": None, "prevalence": 0.5}),
        ([], [], None, {"n": 0, "auc": None, "accuracy": None}),
    ],
)
def test_hand_worked_case(labels, scores, threshold, wanted):
    assert_agrees(rocmon.evaluate(labels, scores, threshold=threshold), wanted)


def test_auc_below_chance_is_kept_and_comes_with_a_hint():
    with pytest.warns(UserWarning, match="may be inverted"):
        assert rocmon.evaluate([1, 1, 0, 0], [0.1, 0.3, 0.2, 0.9]).auc == 0.25


def test_mcc_survives_a_product_that_overflows_integers():
    assert from_matrix(tp=90_000, fp=10_000, fn=10_000, tn=90_000).mcc == pytest.approx(0.8, abs=1e-15)


def test_logged_decisions_give_the_matrix_and_scores_the_auc():
    result = rocmon.evaluate([1, 1, 0, 0], [0.3, 0.2, 0.15, 0.05], predictions=[1, 1, 0, 0])
    assert_agrees(result, {"tp": 2, "tn": 2, "auc": 1, "threshold": None})


def test_lower_is_positive_mirrors_every_metric():
    labels, scores = [1, 1, 0, 1, 0, 0], np.array([0.125, 0.25, 0.25, 0.875, 0.75, 0.5625])
    mirrored = rocmon.evaluate(labels, scores, threshold=0.25, lower_is_positive=True)
    assert_agrees(mirrored, oracle.expected(labels, 1 - scores, 0.75))


def test_every_metric_explains_itself():
    assert all(metric.meaning.endswith(".") and metric.undefined for metric in METRICS.values())


scores = st.one_of(st.sampled_from([0, 0.1, 0.25, 0.5, 0.7, 1]), st.floats(0, 1))
window = st.lists(st.tuples(scores, st.sampled_from([0, 0, 1, 1, 2])), max_size=25)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(window, min_size=1, max_size=4), st.sampled_from([0, 0.25, 0.5, 1]))
def test_windows_measured_together_each_agree_with_scikit_learn(windows, threshold):
    rows = np.array([(place, *row) for place, rows in enumerate(windows) for row in rows]).reshape(-1, 3)[::-1]
    places, found, labels = rows[:, 0].astype(int), rows[:, 1].copy(), rows[:, 2].astype(np.uint8)
    tally = tally_rows(places, len(windows), found, labels).decided(np.full(len(windows), threshold, float))
    measured = measure(MetricInputs(tally, probabilities=True))
    for place in range(len(windows)):
        own = (places == place) & (labels < 2)
        row = {name: None if np.isnan(values[place]) else values[place] for name, values in measured.items()}
        assert_agrees(row, oracle.expected(labels[own], found[own], threshold))
        if min(np.bincount(labels[own], minlength=2)) > 1:
            assert row["auc_se"] ** 2 == pytest.approx(oracle.delong_variance(labels[own], found[own]), abs=1e-14)
        else:
            assert row["auc_se"] is None
