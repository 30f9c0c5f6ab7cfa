"""Which days are final, from the counts of their labels alone."""

import numpy as np
import pytest

from rocmon.labelling.arrival import learn_arrival
from rocmon.labelling.stretches import LabelCounts


def counts(*runs, rows=1000):
    """Each run is its days, and the labelled shares of the positives and the negatives. A fifth are positive."""
    random = np.random.default_rng(0)
    shares = np.repeat([run[1:] for run in runs], [run[0] for run in runs], axis=0)
    positives = random.binomial(rows, 0.2, len(shares))
    found = random.binomial([positives, rows - positives], shares.T)
    return LabelCounts(np.arange(len(shares)), found.sum(axis=0), found[0], rows - found.sum(axis=0))


def waiting(days, has_delay=False):
    return np.flatnonzero(learn_arrival(days, has_delay).lacking(days)).tolist()


@pytest.mark.parametrize("level", [1, 0.9, 0.3])
def test_days_wait_until_they_reach_the_level_of_older_ones(level):
    days = counts((100, level, level), (30, level, 0))
    arrival = learn_arrival(days, has_delay=False)
    assert waiting(days) == list(range(100, 130))
    assert (arrival.level, arrival.delay, arrival.sooner) == (pytest.approx(level, abs=0.01), 30, "positives")


def test_few_positives_that_come_late_hold_their_days_back():
    days = counts((60, 1, 1), (40, 0.9, 1))
    assert (waiting(days), learn_arrival(days, False).sooner) == (list(range(60, 100)), "negatives")


@pytest.mark.parametrize("runs", [[(60, 1, 0)], [(1, 1, (60 - day) / 200) for day in range(60)], [(20, 0, 0)]])
def test_model_younger_than_its_labels_has_no_final_day(runs):
    days = counts(*runs)
    assert (waiting(days), learn_arrival(days, False).level) == (list(range(len(days))), None)


@pytest.mark.parametrize(("length", "wanted"), [(27, 27), (28, 0)])
def test_lower_level_counts_once_it_has_lasted(length, wanted):
    assert len(waiting(counts((60, 1, 1), (length, 0.4, 0.4)))) == wanted


def test_gap_waits_unless_gaps_are_usual():
    assert waiting(counts((30, 1, 1), (2, 0.5, 0.5), (30, 1, 1))) == [30, 31]
    assert waiting(counts(*[(5, 1, 1), (2, 0.5, 0.5)] * 8, (5, 1, 1))) == []


def test_label_delay_does_not_make_days_of_one_class_final():
    assert waiting(counts((30, 1, 1), (10, 0.6, 0.6), (10, 1, 0)), has_delay=True) == list(range(40, 50))


def test_small_samples_of_one_class_by_chance_are_final():
    days = counts((200, 0.1, 0.1), rows=40)
    assert (((days.positives == 0) & (days.labels > 0)).sum() > 50, waiting(days)) == (True, [])


def test_tiny_day_is_not_final_for_having_only_positives():
    days = counts((100, 1, 1), (100, 1, 0), rows=2)
    assert (days.unlabelled[100:] == 0).any()
    assert waiting(days)[-99:] == list(range(101, 200))
