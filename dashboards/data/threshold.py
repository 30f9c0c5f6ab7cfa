"""What another threshold would have done."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from rocmon.config.thresholds import DEFAULT, Step
from rocmon.config.writing import toml_key, toml_value
from rocmon.dashboards.data.roc import score_range
from rocmon.dashboards.data.samples import decided_at, pool_windows
from rocmon.dashboards.data.scope import Scope
from rocmon.dashboards.data.trends import Point, points_of
from rocmon.metrics.numbers import Numbers
from rocmon.metrics.sample import Sample
from rocmon.windows import Grain

_MOST_WINDOWS = 120
_STOPS = 200


@dataclass(frozen=True)
class Replay:
    """Windows as they were, and as they would have been."""

    grain: Grain
    points: Sequence[Point]
    actual: Sequence[Numbers]
    supposed: Sequence[Numbers | None]
    approximate: bool


def replay(scope: Scope, cutoff: float) -> Replay:
    """At the scope's grain, or at a coarser one where that has too many windows to follow a drag."""
    scope = scope.coarsened(_MOST_WINDOWS)
    windows = scope.windows[-_MOST_WINDOWS:]
    pooled = scope.cached("replay", lambda: pool_windows(scope, windows))
    found = dict(zip(pooled.places.tolist(), decided_at(pooled.inputs, cutoff), strict=True))
    return Replay(
        scope.grain,
        points_of(scope)[-_MOST_WINDOWS:],
        [window.numbers for window in windows],
        [
            window.numbers if window.numbers["threshold"] == cutoff else found.get(place)
            for place, window in enumerate(windows)
        ],
        pooled.approximate,
    )


def stops(sample: Sample, digits: int | None) -> list[float]:
    """Round cut-offs across the scores, for a slider."""
    low, high = score_range(sample)
    least = max((high - low) / _STOPS, 0 if digits is None else 10.0**-digits)
    exponent = math.floor(math.log10(least))
    step = next(size for size in (1, 2, 5, 10) if size * 10.0**exponent >= least * 0.999)
    first, last = math.floor(low / (step * 10.0**exponent)), math.ceil(high / (step * 10.0**exponent))
    return [float(f"{place * step}e{exponent}") for place in range(first, last + 1)]


def configuration(scope: Scope, cutoff: float, start: date) -> str:
    """The monitor's `threshold` setting with one more step for this model, and all else as it is."""
    steps = [step for step in scope.steps if step.start != start]
    steps.append(Step.model_validate({"value": cutoff, "from": start if steps else None}))
    steps.sort(key=lambda step: step.start or date.min)
    table: dict[str, Sequence[Step]] = dict(scope.settings.threshold)
    if not scope.settings.model and len(scope.settings.score) == 1 and table.keys() <= {DEFAULT}:
        return f"threshold = {_as_toml(steps)}"
    table[scope.key.model] = steps
    return "\n".join(f"{toml_key('threshold', name)} = {_as_toml(own)}" for name, own in table.items())


def _as_toml(steps: Sequence[Step]) -> str:
    dated = [({"from": step.start} if step.start else {}) | {"value": step.value} for step in steps]
    return toml_value(dated if len(steps) > 1 else steps[0].value)
