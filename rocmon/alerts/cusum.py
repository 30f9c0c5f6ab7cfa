"""Page's cumulative sum of evidence that a share has fallen, cut into episodes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rocmon.alerts.rates import RateSeries
from rocmon.arrays import Floats

# However strong, two good windows do not end an episode: they may be just a weekend. Three can.
_MOST_RECOVERY_PER_WINDOW = 0.4


@dataclass(frozen=True)
class Fall:
    """A run of low rates. The first three fields are places in the series."""

    began: int
    raised: int
    resolved: int | None
    value: float


def log_likelihood_ratio(rates: RateSeries, healthy: float | Floats, fallen: float | Floats) -> Floats:
    """Each window's binomial log-likelihood ratio of the `fallen` share to the `healthy` one.

    It needs no normal approximation, so it holds for a window of one row and for shares near 1.
    """
    per_hit = np.log(fallen / healthy)
    per_miss = np.log((1 - fallen) / (1 - healthy))
    per_trial: Floats = rates.value * per_hit + (1 - rates.value) * per_miss
    return rates.trials * per_trial


@dataclass(frozen=True, eq=False)
class Cusum:
    """Raises a fall when the sum of `to_raise` reaches `limit` and the mean is under `must_be_below`.

    The sum then goes on with `to_resolve`, and the fall is over when it is back at zero. It is capped
    at the limit, so that a long episode takes no longer to resolve than a short one.
    """

    rates: RateSeries
    to_raise: Floats
    to_resolve: Floats
    limit: float
    healthy: float
    must_be_below: float

    def falls(self) -> Iterator[Fall]:
        """Every fall, in time order. Only the last can be unresolved."""
        index = self.rates.index
        to_raise = self.to_raise.tolist()
        to_resolve = np.maximum(self.to_resolve, -self.limit * _MOST_RECOVERY_PER_WINDOW).tolist()
        # The search for a fall and the wait for its end take turns on the one iterator.
        positions = iter(range(len(index)))
        total, start = 0.0, 0
        for now in positions:
            total += to_raise[now]
            if total <= 0:
                total, start = 0.0, now + 1
            elif total >= self.limit:
                total = self.limit
                if (onset := self._onset(start, now + 1)) is None:
                    continue
                began, value = onset
                end = self._end(positions, to_resolve)
                yield Fall(int(index[began]), int(index[now]), None if end is None else int(index[end]), value)
                if end is not None:
                    total, start = 0.0, end + 1

    def _onset(self, start: int, stop: int) -> tuple[int, float] | None:
        """Where the fall most likely began and the mean since, or None if it is too slight to raise.

        Each stretch that ends now is tried, so that months of slight decline cannot dilute a real fall.
        """
        recent = self.rates[start:stop]
        trials = _sums_to_end(recent.trials)
        mean = _sums_to_end(recent.trials * recent.value) / trials
        convincing = (_sums_to_end(self.to_raise[start:stop]) >= self.limit) & (mean < self.must_be_below)
        if not convincing.any():
            return None
        best = int(np.argmax(convincing * trials * (self.healthy - mean) ** 2))
        return start + best, float(mean[best])

    def _end(self, positions: Iterator[int], to_resolve: list[float]) -> int | None:
        total = self.limit
        for now in positions:
            total = min(total + to_resolve[now], self.limit)
            if total <= 0:
                return now
        return None


def _sums_to_end(values: Floats) -> Floats:
    return values[::-1].cumsum()[::-1]
