"""The rows of a scope, pooled from tallies."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rocmon.arrays import Array
from rocmon.dashboards.data.scope import Scope
from rocmon.metrics.catalog import METRICS, measure
from rocmon.metrics.cutoffs import Sweep
from rocmon.metrics.inputs import MetricInputs
from rocmon.metrics.tally import Tally
from rocmon.store.browsing import Numbers, StoredWindow
from rocmon.store.ledger import BaseWindow
from rocmon.store.pooling import EXACT_UP_TO, Pooled
from rocmon.windows import Span

_BYTES_A_SCORE = 20


@dataclass(frozen=True)
class Sample:
    """Some days' rows as one window."""

    inputs: MetricInputs
    numbers: Numbers
    days: Span
    threshold: float | None
    """None unless one held throughout."""
    thinned: bool
    """Whether curves, and anything at another cut-off, are approximate."""
    stored: bool = False
    """Whether the numbers are those of a stored window, and so exact however the tally was thinned."""

    @classmethod
    def of(cls, inputs: MetricInputs, days: Span, threshold: float | None, thinned: bool = False) -> "Sample":
        return cls(inputs, by_window(measure(inputs))[0], days, threshold, thinned)

    @cached_property
    def sweep(self) -> Sweep:
        return Sweep.of(self.inputs.tally)

    @property
    def has_curve(self) -> bool:
        return self.numbers["auc"] is not None

    def is_rough(self, metric: str) -> bool:
        """Thinning leaves the counts, and so the rates of the matrix, as they are."""
        return self.thinned and not self.stored and METRICS[metric].needs in ("scores", "probabilities")


def by_window(columns: Mapping[str, Array]) -> list[Numbers]:
    """What `measure` gives, in the form of stored windows."""
    lists = [[None if math.isnan(value) else value for value in array.tolist()] for array in columns.values()]
    return [dict(zip(columns, values, strict=True)) for values in zip(*lists, strict=True)]


def sample_of_days(scope: Scope) -> Sample | None:
    return samples_by_value(scope).get(scope.value)


def baseline_sample(scope: Scope) -> Sample | None:
    """The baseline period pooled, which differs from the level that alerts take from its windows."""
    return sample_of_days(reference) if (reference := scope.baseline()) else None


def samples_by_value(scope: Scope) -> dict[str, Sample]:
    """The scope's days for each value of its segment: exact, unless they are too many or time is short."""
    snapshot, members = scope.snapshot, _settled(scope)

    def key(exact: bool) -> object:
        return snapshot.key(scope.monitor, "samples", scope.model, scope.days, scope.segment, exact)

    def samples(exact: bool) -> dict[str, Sample]:
        return snapshot.cache.get(key(exact), lambda: _samples(scope, members, exact), size_of)

    is_large = sum(member.n for member in members) > EXACT_UP_TO
    return samples(not is_large and not snapshot.hurries(key(True), lambda: sum(each.entries for each in members)))


def sample_of_window(scope: Scope, window: StoredWindow) -> Sample | None:
    """A stored window's own numbers, with its tally for drawing."""
    pooled = pool_windows(scope, [window])
    if not pooled:
        return None
    inputs = scope.history.inputs(pooled.tally)
    return Sample(inputs, window.numbers, scope.days_of(window), window.threshold, pooled.thinned, stored=True)


def pool_windows(scope: Scope, windows: Sequence[StoredWindow]) -> Pooled | None:
    """The scope's rows in each of some stored windows, thinned where large. A group is a place in `windows`."""
    days = Span(scope.days_of(windows[0]).start, scope.days_of(windows[-1]).end)
    members = scope.history.ledger.base_windows(days, scope.model)
    starts = np.array([member.start for member in members])
    grouped = [
        (member, group)
        for group, window in enumerate(windows)
        for member in members[slice(*starts.searchsorted([window.start, window.end]))]
    ]
    pooled = scope.history.added(grouped, scope.segment, exact=False)
    return pooled.only(scope.value) if pooled else None


def decided_at(scope: Scope, tally: Tally, cutoff: float) -> list[Numbers]:
    """Each window's matrix and rates, had this been the threshold."""
    inputs = scope.history.inputs(tally.decided(np.full(len(tally), cutoff)))
    return by_window(measure(replace(inputs, scored=False)))


def _settled(scope: Scope) -> list[BaseWindow]:
    """Where a missing label will mean negative, young windows have only their positives, and are left out."""
    policy, ledger = scope.history.policy, scope.history.ledger
    members = scope.snapshot.cached(
        scope.monitor, ("members", scope.model, scope.days), lambda: ledger.base_windows(scope.days, scope.model)
    )
    if policy.assumes_negative:
        return [each for each in members if policy.status(each.window(scope.calendar).end, False)[0] == "final"]
    return members


def _samples(scope: Scope, members: Sequence[BaseWindow], exact: bool) -> dict[str, Sample]:
    pooled = scope.history.added([(member, 0) for member in members], scope.segment, exact=exact)
    if not pooled:
        return {}
    days, inputs = Span(members[0].day, members[-1].day + 1), scope.history.inputs(pooled.tally)
    stored = _stored_numbers(scope, days, pooled.values) if pooled.thinned else {}
    thresholds = {scope.threshold_on(member.day) for member in members}
    threshold, samples = thresholds.pop() if len(thresholds) == 1 else None, {}
    for place, (value, numbers) in enumerate(zip(pooled.values, by_window(measure(inputs)), strict=True)):
        own = inputs if len(pooled.values) == 1 else scope.history.inputs(pooled.tally.windows(place, place + 1))
        is_stored = value in stored and stored[value]["n"] == numbers["n"]
        samples[value] = Sample(
            own, stored[value] if is_stored else numbers, days, threshold, pooled.thinned, is_stored
        )
    return samples


def _stored_numbers(scope: Scope, days: Span, values: Sequence[str]) -> dict[str, Numbers]:
    """By segment value, the numbers of the smallest stored window that holds all the days."""
    for grain in scope.settings.grains:
        window = scope.calendar.window(grain, days.start)
        if grain != "hour" and window.days.end >= days.end:
            found = scope.shelf.group_windows(grain, window.start, window.end, scope.segment, values)
            return {value: stored.numbers for (value, _), stored in found.items()}
    return {}


def size_of(samples: Mapping[str, Sample]) -> int:
    return _BYTES_A_SCORE * sum(len(sample.inputs.tally.scores) for sample in samples.values())
