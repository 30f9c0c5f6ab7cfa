import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score, roc_curve

from rocmon.metrics.grouped import GroupedTally
from rocmon.metrics.ranking import Ranking
from rocmon.metrics.tally import ARRAYS, Tally, stack, tally_rows
from rocmon.metrics.thresholds import snap
from rocmon.store.codec import decode, encode


def simulated(size, seed=0, decimals=15, prevalence=0.1):
    rng = np.random.default_rng(seed)
    labels = (rng.random(size) < prevalence).astype(np.uint8)
    return labels, (1 / (1 + np.exp(2 - rng.normal(1.5 * labels)))).round(decimals)


def tally_of(labels, scores, **options):
    return tally_rows(np.zeros(len(labels), int), 1, scores, labels, **options)


def encoded(tally, value=""):
    return encode(GroupedTally(tally, np.zeros(1, int), np.array([value], object)))


def test_unlabelled_fractions_stay_fractions_when_they_count_as_negative():
    counts = np.array([[0, 0, 0], [0, 0, 0], [0.5, 1.5, 0.7]])
    tally = Tally.of(np.array([0, 3]), np.array([0.1, 0.2, 0.3]), counts=counts)
    assert tally.assuming_negative(np.array([True])).counts.tolist() == counts[::-1].tolist()


@pytest.mark.parametrize("size", [30, 3000])
def test_windows_can_be_taken_in_any_order_and_more_than_once(size):
    parts = [tally_of(*simulated(size, seed)) for seed in range(4)]
    for order in [1, 2], [3, 0, 0, 2]:
        assert encoded(stack(parts).take(np.array(order))) == encoded(stack([parts[place] for place in order]))


def test_merging_windows_gives_the_tally_of_all_their_rows():
    labels, scores = simulated(3000, decimals=2)
    parts = stack([tally_of(labels[start::3], scores[start::3]) for start in range(3)])
    assert encoded(parts.merged(np.zeros(3, int))) == encoded(tally_of(labels, scores))


def test_counts_grow_past_a_byte_when_merged():
    one = tally_of(np.ones(200, np.uint8), np.full(200, 0.5))
    assert stack([one, one]).merged(np.zeros(2, int)).counts.tolist() == [[0], [400], [0]]


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(allow_nan=False, allow_infinity=False), st.integers(0, 6))))
def test_any_tally_comes_back_from_its_bytes(rows):
    tally = tally_of(np.uint8([outcome for _, outcome in rows]), np.float64([score for score, _ in rows]))
    restored = decode(encoded(tally, "line\nbreak"))
    assert restored.values.tolist() == ["line\nbreak"]
    for name in ("offsets", "scores", *ARRAYS):
        np.testing.assert_array_equal(getattr(restored.tally, name), getattr(tally, name))


def test_large_window_takes_under_six_bytes_a_prediction():
    assert len(encoded(tally_of(*simulated(30_000, decimals=20)))) < 6 * 30_000


@pytest.mark.parametrize("decimals", [1, 3, 15])
def test_drawn_points_lie_on_the_true_curve_and_span_it(decimals):
    labels, scores = simulated(5000, decimals=decimals)
    points, _ = Ranking(tally_of(labels, scores)).points(64)
    false, true, cutoffs = roc_curve(labels, scores, drop_intermediate=False)
    curve = dict(zip(cutoffs, zip(false, true, strict=True), strict=True))
    drawn = points[:, 1:] / np.bincount(labels)
    assert [curve[cutoff] for cutoff in points[:, 0]] == list(map(tuple, drawn))
    assert tuple(drawn[-1]) == (1, 1)
    assert len(points) <= 70
    assert np.trapezoid([0, *drawn[:, 1]], [0, *drawn[:, 0]]) == pytest.approx(roc_auc_score(labels, scores), abs=0.005)


def test_thinning_moves_under_a_step_of_either_class_past_any_cutoff():
    labels, scores = simulated(50_000, prevalence=0.05)
    exact = tally_of(labels, scores)
    thin = exact.thinned(200)
    assert len(thin.scores) <= 401
    for cutoff in np.quantile(scores, np.linspace(0, 1, 300)):
        moved = exact.decided(np.array([cutoff])).flagged - thin.decided(np.array([cutoff])).flagged
        assert (abs(moved[:2]) < exact.totals[:2] / 200).all()


@pytest.mark.parametrize("digits", [1, 2, 3, 4])
@pytest.mark.parametrize("width", [np.float64, np.float32])
def test_score_on_the_grid_stays_in_its_own_bin_and_the_one_below_does_not(digits, width):
    steps = np.arange(-(10**digits), 10**digits + 1)
    edges = (steps / 10**digits).astype(width)
    assert (snap(edges.astype(float), 10.0**digits) == steps).all()
    assert (snap(np.nextafter(edges, width(-9)).astype(float), 10.0**digits) == steps - 1).all()


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(0, 3), st.integers(0, 3))
def test_true_auc_lies_within_the_error_bound_however_the_parts_were_binned(seed, digits, other_digits):
    labels, scores = simulated(400, seed, prevalence=0.3)
    parts = [
        tally_of(labels[start::2], snap(scores[start::2], 10.0**own) / 10**own, digits=own)
        for start, own in enumerate((digits, other_digits))
    ]
    ranking = Ranking(stack(parts).merged(np.zeros(2, int)))
    assert abs(ranking.auc[0] - roc_auc_score(labels, scores)) <= ranking.auc_error[0] + 1e-12
