import numpy as np

from rocmon.alerts.culprits import Mean, Shift, excess_falls

SIZES = {"huge": 9000, "large": 600, "medium": 300, "small": 60, "tiny": 20}


def shifts(rng, **falls):
    def mean(rate, trials):
        return Mean(rng.binomial(trials, rate) / trials, trials)

    return {name: Shift(mean(0.9, 4 * n), mean(0.9 - falls.get(name, 0), n)) for name, n in SIZES.items()}


def test_segments_that_all_fell_alike_are_seldom_named():
    rng = np.random.default_rng(0)
    assert sum(bool(excess_falls(shifts(rng, **dict.fromkeys(SIZES, 0.15)))) for _ in range(300)) < 45


def test_the_one_segment_that_fell_comes_first_however_large_it_is():
    for name in "huge", "small":
        excess = excess_falls(shifts(np.random.default_rng(0), **{name: 0.3}))
        assert max(excess, key=excess.get) == name
