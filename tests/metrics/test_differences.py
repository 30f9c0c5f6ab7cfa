import math
from statistics import NormalDist

import numpy as np
import pytest

from benchmarks.compare import TARGETS, winners
from rocmon.metrics.differences import blocks, delong, p_value, paired, unpaired
from rocmon.windows import Span


def by_definition(positive, first, second):
    """The difference and its standard error, from every pair of a positive and a negative."""
    wins = np.array(
        [(s[positive, None] > s[~positive]) + (s[positive, None] == s[~positive]) / 2 for s in (first, second)]
    )
    covariance = np.cov(wins.mean(axis=2)) / positive.sum() + np.cov(wins.mean(axis=1)) / (~positive).sum()
    contrast = np.array([1, -1])
    return contrast @ wins.mean(axis=(1, 2)), math.sqrt(contrast @ covariance @ contrast)


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_delong_equals_its_definition_with_and_without_ties(decimals):
    random = np.random.default_rng(decimals)
    positive = random.random(400) < 0.3
    first = positive + random.normal(size=400)
    first, second = first.round(decimals), (first + random.normal(size=400)).round(decimals)
    found = delong(positive, first, second)
    difference, error = by_definition(positive, first, second)
    assert (found.value, found.standard_error) == pytest.approx((difference, error), abs=1e-10)
    assert p_value(found) == pytest.approx(2 * NormalDist().cdf(-abs(difference) / error), abs=1e-10)


def test_scores_in_the_same_order_do_not_differ():
    scores = np.array([0.1, 0.4, 0.35, 0.8, 0.7])
    found = delong(np.array([0, 0, 1, 1, 0], bool), scores, 100 * scores)
    assert (found.value, found.standard_error, p_value(found)) == (0, 0, 1)


@pytest.mark.parametrize("labels", [[0, 0, 0], [1, 0, 0]])
def test_delong_has_no_p_value_without_two_rows_of_each_class(labels):
    assert math.isnan(p_value(delong(np.array(labels, bool), np.arange(3.0), -np.arange(3.0))))


@pytest.mark.parametrize(("days", "count"), [(1, 1), (13, 1), (14, 2), (30, 4), (365, 19)])
def test_blocks_cover_the_days_in_runs_of_a_week_or_more(days, count):
    found = blocks(Span(100, 100 + days))
    assert len(found) == count
    assert [day for span in found for day in range(span.start, span.end)] == list(range(100, 100 + days))
    assert min(map(len, found)) >= min(days, 7)


def test_paired_interval_is_that_of_students_sleep_data():
    first = np.array([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4])
    second = np.array([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0])
    found = paired(first, second)
    assert (found.low, found.value, found.high) == pytest.approx((0.7001142, 1.58, 2.4598858))


def test_unpaired_interval_rests_on_the_smaller_sample():
    found = unpaired(np.array([1.0, 3.0]), np.array([0.0, 0.0, 0.0, 0.0]))
    assert (found.value, found.high - found.value) == pytest.approx((2, 12.7062047))


@pytest.mark.parametrize("correlation", TARGETS)
@pytest.mark.slow
def test_equal_models_seldom_have_a_winner_where_pooled_delong_often_finds_one(correlation):
    found = winners(np.random.default_rng(0), 1000, 14, correlation)
    assert found.verdict <= TARGETS[correlation]
    assert found.pooled_delong > 0.15
