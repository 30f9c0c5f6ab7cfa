import numpy as np
import pytest

from rocmon.labels import UNLABELLED
from rocmon.metrics.binned import Binned, bin_edges
from rocmon.metrics.catalog import measure
from rocmon.metrics.estimation import ESTIMATED, Estimator, fit_calibrators
from rocmon.metrics.inputs import MetricInputs
from rocmon.metrics.tally import stack, tally_rows
from rocmon.metrics.track_record import TrackRecord


def days(random, count, rows, centre=-1.0, wander=0.0):
    """Scores and labels, day by row. A score is the log-odds, give or take what wanders from day to day."""
    scores = random.normal(centre, 1.5, (count, rows))
    odds = scores + wander * random.normal(size=(count, 1))
    return scores, (random.random(scores.shape) < 1 / (1 + np.exp(-odds))).astype(np.uint8)


def tallied(scores, labels, known=1.0):
    count, rows = scores.shape
    outcomes = np.where(np.arange(rows) < known * rows, labels, UNLABELLED).ravel()
    return tally_rows(np.arange(count).repeat(rows), count, scores.ravel(), outcomes).decided(np.zeros(count))


def fitted(tally, models=None):
    models = np.zeros(len(tally), int) if models is None else models
    edges = bin_edges(tally.merged(models))
    return fit_calibrators(Binned.of(tally, edges, models), edges, models, logged=False)


def applied(calibrators, tally, models=None):
    """An estimator for the tally's windows, and those windows in its bins."""
    models = np.zeros(len(tally), int) if models is None else models
    return Estimator(calibrators, models, logged=False), Binned.of(tally, [each.edges for each in calibrators], models)


def coverage(seed, rows, known=0.0, wander=0.0, centre=-1.0):
    """By metric, over many baselines."""
    random, held = np.random.default_rng(seed), []
    for _ in range(30):
        calibrator = fitted(tallied(*days(random, 28, rows, centre, wander)))
        later = days(random, 30, rows, centre + 0.7, wander)
        partial, truth = tallied(*later, known), measure(MetricInputs(tallied(*later)))
        found = Estimator.estimate(*applied(calibrator, partial), MetricInputs(partial).ranking.auc)
        held.append([TrackRecord.of(found.bands[name], truth[name]).coverage for name in ESTIMATED])
    return np.mean(held, axis=0)


@pytest.mark.parametrize(
    "case",
    [
        {"rows": 50},
        {"rows": 500},
        {"rows": 500, "known": 0.7},
        {"rows": 500, "wander": 0.4},
        {"rows": 1000, "centre": -5.5},
    ],
    ids=str,
)
def test_bands_hold_the_truth_about_as_often_as_they_say(case):
    held = coverage(1, **case)
    assert held.min() >= 0.92
    assert held.mean() < 0.995


def test_estimate_follows_a_shift_in_the_scores():
    random = np.random.default_rng(2)
    baseline, later = tallied(*days(random, 28, 2000)), days(random, 1, 50_000, centre=1)
    calibrator, truth = fitted(baseline), measure(MetricInputs(tallied(*later)))
    found = Estimator.estimate(*applied(calibrator, tallied(*later, known=0)))
    assert truth["sensitivity"][0] - measure(MetricInputs(baseline))["sensitivity"].mean() > 0.2
    for name in ESTIMATED:
        assert found.bands[name].value == pytest.approx(truth[name], abs=0.015)


def test_scale_of_the_scores_makes_no_difference():
    scores, labels = days(np.random.default_rng(3), 10, 300)

    def auc(values):
        calibrator = fitted(tallied(values[:8], labels[:8]))
        return Estimator.estimate(*applied(calibrator, tallied(values[8:], labels[8:], 0))).bands["auc"].value

    assert auc(np.exp(5 * scores)) == pytest.approx(auc(scores), abs=1e-12)


def test_models_that_are_estimated_together_get_what_each_would_alone():
    random, models = np.random.default_rng(4), np.arange(3).repeat(10)
    baselines, later = ([tallied(*days(random, 10, rows), known) for rows in (8, 3000, 100)] for known in (1, 0.5))
    estimator, windows = applied(fitted(stack(baselines), models), stack(later), models)
    alone = [applied(fitted(baseline), own) for baseline, own in zip(baselines, later, strict=True)]
    assert estimator.psi(windows) == pytest.approx(np.concatenate([Estimator.psi(*each) for each in alone]))
    for name, band in estimator.estimate(windows).bands.items():
        lows = np.concatenate([Estimator.estimate(*each).bands[name].low for each in alone])
        assert band.low == pytest.approx(lows, nan_ok=True)
        assert np.isfinite(band.low[10:]).all()


def test_psi_is_the_textbook_sum_over_the_baselines_shares():
    def graded(counts):
        scores = np.repeat([1.0, 2.0, 3.0], counts)[None]
        return tallied(scores, np.zeros_like(scores, np.uint8), known=0)

    calibrator = fitted(graded([50_000, 30_000, 20_000]))
    then, now = np.array([0.5, 0.3, 0.2]), np.array([0.2, 0.3, 0.5])
    psi = Estimator.psi(*applied(calibrator, graded([20_000, 30_000, 50_000])))
    assert psi == pytest.approx(((now - then) * np.log(now / then)).sum(), rel=1e-3)
