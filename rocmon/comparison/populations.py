"""Two models on the same days that did not score the same rows: setting like against like, where that can be done."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rocmon.arrays import Floats, Ints, factorize, factorize_names, ratio
from rocmon.comparison.sides import Side
from rocmon.errors import listing
from rocmon.keys import WHOLE
from rocmon.metrics.catalog import Metric, measure
from rocmon.metrics.disclosure import is_small
from rocmon.metrics.grouped import GroupedTally
from rocmon.metrics.tally import Tally
from rocmon.windows import Span

# A random split fails each test about once in 200 times.
_CHANCE = 2.8


@dataclass(frozen=True)
class Populations:
    are_same: bool = True
    within: str | None = None
    """The segment within whose shared values they are compared."""
    differ: str | None = None
    """How they still do, and what would lift that."""


@dataclass(frozen=True)
class _Strata:
    """Both sides' rows by block of days and segment value."""

    tallies: Sequence[GroupedTally]
    codes: Sequence[Ints]
    sizes: Floats
    """Side by (labelled rows, positives) by block by value."""

    @classmethod
    def of(cls, sides: Sequence[Side], spans: Sequence[Span], segment: str) -> _Strata:
        tallies = [
            each.tallies.by_period(each.members.base, each.periods(spans), segment, each.approximate) for each in sides
        ]
        names, codes = factorize_names(np.concatenate([each.values for each in tallies]))
        sizes, own = np.zeros((2, 2, len(spans), len(names))), np.split(codes, [len(tallies[0])])
        for grouped, table, places in zip(tallies, sizes, own, strict=True):
            _, positives, negatives = grouped.sizes()
            table[:, grouped.groups, places] = positives + negatives, positives
        return cls(tallies, own, sizes)

    @property
    def mix_excess(self) -> float:
        """How far the sides' shares of the values differ, as Wilson and Hilferty's normal score of a chi-square."""
        rows = self.sizes[:, 0]
        gaps, variances = (
            each.sum(axis=0) for each in _departures(rows[0], rows.sum(axis=0), rows.sum(axis=2)[..., None])
        )
        if (freedom := np.count_nonzero(variances) - 1) < 1:
            return 0
        squares = np.nansum(ratio(gaps**2, variances) * (1 - ratio(rows.sum(axis=(0, 1)), rows.sum())))
        return float(((squares / freedom) ** (1 / 3) - 1 + 2 / (9 * freedom)) * (4.5 * freedom) ** 0.5)

    def shared(self, min_cell: int) -> Floats:
        """Block by value: how many rows the smaller side has. Small groups have none."""
        rows = self.sizes[:, 0].min(axis=0)
        labelled, positives = (self.sizes * (rows > 0)).sum(axis=2).transpose(1, 0, 2)
        return np.asarray(rows * ~is_small(np.array([labelled, positives, labelled - positives]), min_cell).any(axis=0))

    def measure(self, sides: Sequence[Side], metric: Metric, shared: Floats) -> list[Floats]:
        """Side by block, with each value weighed by the rows that both have of it."""
        found = []
        for side, grouped, codes, sizes in zip(sides, self.tallies, self.codes, self.sizes, strict=True):
            weights = np.nan_to_num(ratio(shared, sizes[0]))[grouped.groups, codes]
            kept, weights = grouped.take(np.flatnonzero(weights)), weights[weights > 0]
            tally, (places, into) = kept.tally, factorize(kept.groups)
            tally = replace(tally, counts=tally.counts * tally.spread(weights), flagged=tally.flagged * weights)
            values = np.full(len(shared), np.nan)
            values[places] = measure(side.tallies.inputs(tally.merged(into)), [metric])[metric.name]
            found.append(values)
        return found


def like_for_like(sides: Sequence[Side], spans: Sequence[Span], metric: Metric) -> tuple[Populations, list[Floats]]:
    """With the metric by side and span."""
    if np.array_equal(_daily_counts(sides[0]), _daily_counts(sides[1])):
        return Populations(), [side.measure(metric, spans) for side in sides]
    first, second = (side.tallies.policy.settings for side in sides)
    strata = {name: _Strata.of(sides, spans, name) for name in first.segment_columns if name in second.segment_columns}
    unlike = [name for name, each in strata.items() if each.mix_excess > _CHANCE]

    def unexplained(segment: str) -> list[str]:
        return [name for name in unlike if not set(first.segment_columns[name]) <= set(first.segment_columns[segment])]

    within = min(unlike, key=lambda name: (len(unexplained(name)), -strata[name].mix_excess), default=None)
    own = strata[within] if within else _Strata.of(sides, spans, WHOLE)
    shared = own.shared(max(first.min_cell or 0, second.min_cell or 0) if within else 0)
    if not shared.any():
        apart = f"They share no value of {within or 'any segment'}. Have both score some of the same rows."
        return Populations(False, None, apart), [side.measure(metric, spans) for side in sides]
    rows, positives = (own.sizes * (shared > 0)).transpose(1, 0, 2, 3)
    gap, variance = (each.sum() for each in _departures(positives[0], positives.sum(axis=0), rows))
    differ = None
    if gap**2 > _CHANCE**2 * variance:
        differ = (
            "Positives are more common among one's rows than chance explains, so they serve different populations. "
            "Add the column that tells those apart to segments, or split the rows at random."
        )
    elif not within and _repeat_scores(*(side.sample.inputs.tally for side in sides)):
        differ = "One has the other's own scores, on some of its rows. Have both score the same rows, each by itself."
    elif (
        within
        and (others := unexplained(within))
        and not np.array_equal([rows[0], positives[0]], [rows[1], positives[1]])
    ):
        differ = f"Their rows also differ in {listing(others)}. Cross that with {within}, or split the rows at random."
    return Populations(False, within, differ), own.measure(sides, metric, shared)


def _repeat_scores(first: Tally, second: Tally) -> bool:
    """Whether nearly all of the smaller's scores are the other's too, where few rows share one."""
    smaller, larger = sorted((first, second), key=lambda tally: len(tally.scores))
    has_few_ties = 2 * len(larger.scores) > larger.totals.sum()
    return bool(has_few_ties and np.isin(smaller.scores, larger.scores).mean() > 0.9)


def _daily_counts(side: Side) -> Floats:
    base = side.members.base
    return np.array(
        [np.bincount(factorize(base.day)[1], each) for each in (base.labels + base.unlabelled, base.positives)]
    )


def _departures(own: Floats, both: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """How many more of some rows the first side has than its due, and the variance of that (Mantel and Haenszel)."""
    total = rows.sum(axis=0)
    share = np.nan_to_num(ratio(rows[0], total))
    return own - share * both, np.nan_to_num(ratio(share * (1 - share) * both * (total - both), (total - 1).clip(0)))
