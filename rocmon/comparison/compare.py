"""A comparison: its sides, a verdict for each pair, and the metric over time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import sqlalchemy as sa

from rocmon.arrays import Floats, Ints
from rocmon.comparison.sides import Side, Subject, dates
from rocmon.comparison.verdict import Verdict, judge
from rocmon.errors import ConfigError, did_you_mean, listing
from rocmon.metrics.catalog import METRICS, Metric
from rocmon.metrics.sample import Sample
from rocmon.windows import GRAINS, Grain

COMPARABLE = tuple(name for name, metric in METRICS.items() if metric.better)
MOST_SIDES = 8

_GRAIN_UP_TO_DAYS: dict[Grain, int] = {"day": 31, "week": 31 * 7}


@dataclass(frozen=True, eq=False)
class SideTrends:
    """The metric window by window. Windows at the ends hold only the days that are compared."""

    grain: Grain
    days: Ints
    """The first day of each window."""
    values: Floats
    """Side by window; NaN where undefined."""

    def difference(self, first: int, second: int) -> Floats:
        """Between two sides, given by their places."""
        difference: Floats = self.values[first] - self.values[second]
        return difference


@dataclass(frozen=True)
class Comparison:
    metric: Metric
    sides: Sequence[Side]
    verdicts: dict[tuple[int, int], Verdict]
    """For each pair of sides, by their places."""
    trend: SideTrends

    @property
    def samples(self) -> dict[str, Sample]:
        return {side.name: side.sample for side in self.sides}


def compare(
    connection: sa.Connection,
    subjects: Sequence[Subject],
    metric: str | None = None,
    grain: str | None = None,
    approximate: bool = False,
) -> Comparison:
    """The metric is the AUC by default, or balanced accuracy if a side has no scores. The grain suits the days.

    With `approximate`, large windows come from their sketches however few the rows are in all.
    """
    if not 2 <= len(subjects) <= MOST_SIDES:
        raise ConfigError(f"Choose 2 to {MOST_SIDES} models, or one model and two periods.")
    for one, other in combinations(subjects, 2):
        if one.key == other.key and one.days & other.days:
            raise ConfigError(f'"{one.key.model}" would be compared with itself. Choose periods that do not overlap.')
    _check("metric", metric, COMPARABLE)
    _check("grain", grain, GRAINS[1:])
    sides = _named([Side.load(connection, subject, approximate) for subject in subjects])
    chosen = METRICS[metric or ("auc" if all(side.sample.inputs.scored for side in sides) else "balanced_accuracy")]
    pairs = combinations(range(len(sides)), 2)
    verdicts = {(first, second): judge(sides[first], sides[second], chosen) for first, second in pairs}
    return Comparison(chosen, sides, verdicts, _trend(sides, chosen, grain))


def _check(key: str, name: str | None, known: Sequence[str]) -> None:
    if name and name not in known:
        raise ConfigError(
            f'"{name}" is no {key} to compare by. Choose from {listing(known)}.{did_you_mean(name, known)}'
        )


def _named(sides: Sequence[Side]) -> list[Side]:
    """With names that have just enough in them to tell the sides apart."""
    several_monitors = len({side.key.monitor for side in sides}) > 1
    names = [side.key.path if several_monitors else side.key.model for side in sides]
    return [
        replace(side, name=name if names.count(name) == 1 else f"{name} ({dates(side.days)})")
        for side, name in zip(sides, names, strict=True)
    ]


def _trend(sides: Sequence[Side], metric: Metric, wanted: str | None) -> SideTrends:
    longest = max(len(side.days) for side in sides)
    fitting: Grain = next((grain for grain, most in _GRAIN_UP_TO_DAYS.items() if longest <= most), "month")
    grain = next((grain for grain in GRAINS if grain == wanted), fitting)
    spans = sorted(
        {sides[0].tallies.calendar.window(grain, day).days for side in sides for day in side.labelled_days.tolist()}
    )
    values = [side.over_time(metric, grain, spans) for side in sides]
    return SideTrends(grain, np.array([span.start for span in spans], np.int64), np.array(values))
