"""The rows of a scope, pooled from tallies and cached."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rocmon.dashboards.data.scope import Scope
from rocmon.metrics.inputs import MetricInputs
from rocmon.metrics.numbers import Numbers
from rocmon.metrics.sample import Sample, numbers_of
from rocmon.pooling.model import Pooled, is_large
from rocmon.store.tables.windows import StoredWindow
from rocmon.windows import Period


def samples_by_value(scope: Scope) -> dict[str, Sample]:
    """The scope's mature days for each value of its segment: exact, unless they are too many or time is short."""
    snapshot, about = scope.snapshot, (scope.edition, scope.key.model, scope.days)
    members = snapshot.cached((*about, "members"), lambda: scope.tallies.members(scope.days))
    key = *about, "samples", scope.key.segment
    approximate = not is_large(members) and snapshot.approximates((key, False), lambda: int(members.entries.sum()))
    found = snapshot.cached(
        (key, approximate), lambda: scope.tallies.samples(members, scope.key.segment, approximate), dict.values
    )
    return {value: sample for value, sample in found.items() if np.all(sample.inputs.mature)}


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
