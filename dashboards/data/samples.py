"""The rows of a scope, pooled from tallies and cached."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from rocmon.dashboards.data.scope import Scope
from rocmon.metrics.inputs import MetricInputs
from rocmon.metrics.numbers import Numbers
from rocmon.metrics.sample import Sample, numbers_of
from rocmon.pooling.model import Members, Pooled, is_large
from rocmon.store.tables.windows import StoredWindow
from rocmon.windows import Period
from rocmon.withheld import why_selective


def samples_by_value(scope: Scope, fold_under: int = 0) -> dict[str, Sample]:
    """The scope's final days for each value of its segment. There are none without such days."""
    return _samples(scope, scope.members, True, fold_under) if scope.members.have_rates else {}


def sample_of_every_day(scope: Scope) -> Sample | None:
    """For what needs no labels."""
    if not scope.members.not_final:
        return sample_of_days(scope)
    every = Members(scope.cached("base", lambda: scope.tallies.base_windows(scope.days)), have_rates=False)
    return _samples(scope, every, False).get(scope.key.value)


def why_unjudgeable(scope: Scope, metric: str | None = None) -> str | None:
    """If its labels are selective."""
    if not (whole := sample_of_days(scope.whole)):
        return None
    return why_selective(scope.whole.cached("selective", lambda: scope.tallies.selective(whole)), metric)


def _samples(scope: Scope, members: Members, for_rates: bool, fold_under: int = 0) -> dict[str, Sample]:
    """Exact, unless the rows are too many or time is short."""
    snapshot, base, segment = scope.snapshot, members.base, scope.key.segment
    key = scope.edition, scope.key.model, scope.days, "samples", segment, for_rates, fold_under
    approximate = not is_large(base) and snapshot.approximates((key, False), lambda: int(base.entries.sum()))
    compute = partial(scope.tallies.samples, members, segment, approximate, fold_under)
    return snapshot.cached((key, approximate), compute, dict.values)


def sample_of_days(scope: Scope) -> Sample | None:
    return samples_by_value(scope).get(scope.key.value)


def baseline_sample(scope: Scope) -> Sample | None:
    """The baseline period pooled, which differs from the level that alerts take from its windows."""
    return sample_of_days(reference) if (reference := scope.baseline()) else None


def sample_of_window(scope: Scope, window: StoredWindow) -> Sample | None:
    """A stored window's own numbers, with its tally for drawing."""
    pooled = pool_windows(scope, [window])
    sample = Sample(pooled.inputs, window.numbers, scope.calendar.days(window), pooled.approximate, stored=True)
    return sample if len(pooled.places) else None


def pool_windows(scope: Scope, windows: Sequence[StoredWindow]) -> Pooled:
    """The scope's rows in each of some stored windows, approximate where they are large."""
    base = scope.tallies.base_windows(scope.calendar.days(Period(windows[0].start, windows[-1].end)))
    return scope.tallies.pooled(base, windows, scope.key, approximate=True)


def decided_at(inputs: MetricInputs, cutoff: float) -> list[Numbers]:
    """Each window's matrix and rates, had this been the threshold."""
    return numbers_of(
        replace(inputs, tally=inputs.tally.decided(np.full(len(inputs.tally), cutoff)), scored=False), cutoff
    )
