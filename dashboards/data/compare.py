"""Models or periods side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rocmon.comparison import Comparison, Side, Subject, compare
from rocmon.dashboards.data.samples import Sample, sample_of_days, size_of
from rocmon.dashboards.data.scope import Scope
from rocmon.store.ledger import Ledger
from rocmon.windows import ALL_TIME, Span


@dataclass(frozen=True)
class Rivals:
    comparison: Comparison
    samples: dict[str, Sample]
    """By the name of each side."""

    @property
    def is_rough(self) -> bool:
        """Whether thinning may have moved the metric that is compared."""
        thinned = any(sample.thinned for sample in self.samples.values())
        return thinned and self.comparison.metric.needs != "matrix"


def rivals_of(scope: Scope, subjects: Sequence[Subject], metric: str | None) -> Rivals:
    snapshot, grain = scope.snapshot, None if scope.grain == "hour" else scope.grain
    key = "rivals", tuple(snapshot.key(subject.monitor, subject) for subject in subjects), metric, grain

    def scores() -> int:
        days = [Ledger(snapshot.connection, each.monitor).base_windows(each.days, each.model) for each in subjects]
        return sum(day.entries for own in days for day in own)

    thin = snapshot.hurries((key, False), scores)

    def sample(side: Side) -> Sample:
        # Days that make up a stored window have its exact numbers, which a thinned side does not know.
        found = None if side.exact else sample_of_days(replace(scope.whole, history=side.history, days=side.days))
        return found or Sample.of(side.inputs, side.days, side.values["threshold"], not side.exact)

    def compute() -> Rivals:
        comparison = compare(snapshot.connection, subjects, metric, grain, thin)
        return Rivals(comparison, {side.name: sample(side) for side in comparison.sides})

    return snapshot.cache.get((key, thin), compute, lambda rivals: size_of(rivals.samples))


def periods_of(scope: Scope, other: Span) -> tuple[Span, Span]:
    """The scope's dates and those to set against them. Left open, they meet, by default in the middle."""
    own = scope.days
    if other.start >= own.end:
        return own, other
    start = own.start
    if start == ALL_TIME.start:
        days = [each.day for each in scope.history.ledger.base_windows(Span(other.start, own.end), scope.model)]
        start = other.end if other.end < own.end or not days else (days[0] + days[-1] + 1) // 2
    return Span(start, own.end), Span(other.start, start if other.end == ALL_TIME.end else other.end)
