"""A comparison: its sides, a verdict for each pair, and the metric over time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import sqlalchemy as sa

from rocmon.arrays import Floats, Ints
from rocmon.comparison.groups import Breakdown
from rocmon.comparison.sides import Side, Subject, shared_days
from rocmon.comparison.verdict import Verdict, judge
from rocmon.errors import ConfigError, did_you_mean, listing
from rocmon.metrics.calls import CALLABLE
from rocmon.metrics.catalog import METRICS, Metric
from rocmon.metrics.sample import Sample
from rocmon.windows import GRAINS, Grain, dates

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
    samples: dict[str, Sample]
    verdicts: dict[tuple[int, int], Verdict]
    """For each pair of sides, by their places."""
    trend: SideTrends
    notes: Sequence[str]
    """Which days the figures are of, and which were left out."""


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
    notes = _not_final(sides)
    if (common := shared_days(sides)) is not None:
        if any(len(side.labelled_days) > len(common) for side in sides):
            notes.insert(0, f"All figures are of the {len(common):,} days with labels that the models share.")
        sides = [side.on(common) for side in sides]
    elif any(shared_days(pair) is not None for pair in combinations(sides, 2)):
        notes.insert(0, "Too few days are common to all, so only the verdicts are of shared days. Choose fewer models.")
    chosen = METRICS[metric or ("auc" if all(side.sample.inputs.scored for side in sides) else "balanced_accuracy")]
    pairs = combinations(range(len(sides)), 2)
    verdicts = {(first, second): judge(sides[first], sides[second], chosen) for first, second in pairs}
    # Nothing can be pooled once the connection is closed.
    samples = {side.name: side.sample for side in sides}
    return Comparison(chosen, sides, samples, verdicts, _trend(sides, chosen, grain), notes)


def compare_groups(side: Side, segment: str, metric: str | None = None) -> Breakdown:
    """The metric is the AUC by default, or sensitivity without scores."""
    settings = side.tallies.policy.settings
    if not settings.segments:
        raise ConfigError(f'The monitor "{side.key.monitor}" has no segments. Name their columns in segments.')
    _check("segment", segment, list(settings.segment_columns))
    _check("metric", metric, CALLABLE)
    chosen = METRICS[metric or ("auc" if settings.score else "sensitivity")]
    return Breakdown.of(segment, chosen, side.tallies.samples(side.members, segment), side.why_unjudgeable(chosen))


def _not_final(sides: Sequence[Side]) -> list[str]:
    texts = {side.name: text for side in sides if (text := side.members.not_final) and side.members.have_rates}
    is_common = len(texts) == len(sides) and len(set(texts.values())) == 1
    return list(dict.fromkeys(text if is_common else f"{name}: {text}" for name, text in texts.items()))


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
