"""Measure the degradation detector on simulated streams, beside the mean ± 3 SD rule.

    python benchmarks/alerts.py [--seed N] [--streams N]

Scores are binormal with AUC 0.85 and prevalence 10%, cut at Youden's threshold. A fall lowers the
positives' scores. Exits 1 if a target is missed.
"""

import argparse
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from importlib.resources import files
from itertools import zip_longest
from statistics import NormalDist, fmean

import numpy as np
import pandas as pd
from numpy.random import Generator

from rocmon.alerts.detector import degradation
from rocmon.alerts.rates import rates_of
from rocmon.alerts.series import Series
from rocmon.arrays import Floats, Ints
from rocmon.labels import NEGATIVE, POSITIVE, UNLABELLED
from rocmon.metrics.inputs import MetricInputs
from rocmon.metrics.tally import Tally, stack, tally_rows
from rocmon.windows import Period

# Change the detector against other seeds, so that this one stays a fair test.
REPORTING_SEED = 2013

METRICS: tuple[str, ...] = ("auc", "sensitivity", "specificity", "ppv")
HEALTHY_AUC = 0.85
REFERENCE_DAYS, YEAR = 30, 365
DAYS = np.arange(REFERENCE_DAYS + YEAR)
DAY_SECONDS = 86_400
FALL_DAYS = 30

# Drawing counts on a grid of scores makes a million rows as cheap as thirty. The threshold is at 0.
EDGES = 0.15 * np.arange(-32, 33)
SCORES = np.append(EDGES[0] - 0.15, EDGES)
_Z = np.linspace(-9, 9, 18_001)
_CDF = np.array([NormalDist().cdf(z) for z in _Z])


@dataclass(frozen=True)
class Alert:
    metric: str
    raised: int
    resolved: int | None


Rule = Callable[[Series, int], list[Alert]]


@dataclass(frozen=True)
class Result:
    """A line of the table: what each rule measured, and the bounds that rocmon must keep within."""

    name: str
    rocmon: float
    three_sd: float
    at_most: float = math.inf
    at_least: float = -math.inf

    @property
    def met(self) -> bool:
        return self.at_least <= self.rocmon <= self.at_most

    def __str__(self) -> str:
        bounds = (("≥", self.at_least), ("≤", self.at_most))
        target = ", ".join(f"{sign} {bound:g}" for sign, bound in bounds if math.isfinite(bound))
        missed = "" if self.met else " MISSED"
        ours, theirs = (f"{x:.2f}" if math.isfinite(x) else "never" for x in (self.rocmon, self.three_sd))
        return f"| {self.name} | {target} | {ours}{missed} | {theirs} |"


def separation(auc: float | Floats) -> Floats:
    """The distance between the means of two unit normals that have this AUC."""
    return np.asarray(math.sqrt(2) * np.interp(auc, _CDF, _Z))


def draw(
    rng: Generator,
    rows: int | Ints,
    *,
    auc: float | Floats = HEALTHY_AUC,
    prevalence: float | Floats = 0.1,
    tuned_at: float = HEALTHY_AUC,
) -> Tally:
    """A stream whose threshold is the best one for the AUC `tuned_at`."""

    def scores(count: Ints, mean: Floats) -> Ints:
        below = np.interp(EDGES - mean[..., None], _Z, _CDF)
        return rng.multinomial(count, np.diff(below, prepend=0, append=1))

    positives = rng.binomial(rows, prevalence, len(DAYS))
    negative_mean = np.asarray(-separation(tuned_at) / 2)
    counts = np.stack(
        [scores(rows - positives, negative_mean), scores(positives, negative_mean + separation(auc))], axis=-1
    )
    day, score, is_positive = cells = np.nonzero(counts)
    return tally_rows(day, len(DAYS), SCORES[score], np.where(is_positive, POSITIVE, NEGATIVE), repeats=counts[cells])


def to_series(tally: Tally, threshold: float = 0) -> Series:
    """The columns that the store would hold for these days."""
    evidence = MetricInputs(tally.decided(np.full(len(tally), threshold)))
    return Series(
        window_start=np.arange(len(tally)) * DAY_SECONDS,
        final=np.ones(len(tally), dtype=bool),
        n_labelled=(evidence.positives + evidence.negatives).astype(np.int64),
        n_unlabelled=evidence.unlabelled.astype(np.int64),
        positives=evidence.positives,
        negatives=evidence.negatives,
        auc=evidence.ranking.auc,
        auc_se=np.sqrt(evidence.ranking.auc_variance),
        **asdict(evidence.confusion),
    )


def cusum_rule(series: Series, segments: int = 1, metrics: Sequence[str] = METRICS) -> list[Alert]:
    """rocmon's detector at its defaults."""
    return [
        Alert(metric, episode.raised.index, episode.resolved.index if episode.resolved else None)
        for metric in metrics
        for episode in degradation(series, metric, segments=segments).episodes
    ]


def three_sd_rule(
    series: Series, segments: int = 1, metrics: Sequence[str] = METRICS, reference_days: int = REFERENCE_DAYS
) -> list[Alert]:
    """One alert for each run of windows outside the reference's mean ± 3 SD, however many segments."""
    alerts = []
    for metric in metrics:
        readings = rates_of(series, metric)
        reference = readings[readings.index < reference_days].value
        judged = readings[readings.index >= reference_days]
        if len(reference):
            outside = np.abs(judged.value - reference.mean()) > 3 * reference.std()
            turns = judged.index[np.diff(outside, prepend=False)].tolist()
            alerts += [Alert(metric, *run) for run in zip_longest(turns[::2], turns[1::2])]
    return alerts


RULES: tuple[Rule, Rule] = (cusum_rule, three_sd_rule)


def weekly(weekday: float, weekend: float) -> Floats:
    return np.where(DAYS % 7 < 5, weekday, weekend)


WEEKEND_ROWS = weekly(2000, 200).astype(np.int64)


def wandering_auc(rng: Generator, autocorrelation: float) -> Floats:
    """A stationary AR(1) process around the healthy AUC, with an SD of 0.02."""
    offset = rng.normal(0, 0.02, len(DAYS))
    for day in DAYS[1:]:
        offset[day] = autocorrelation * offset[day - 1] + math.sqrt(1 - autocorrelation**2) * offset[day]
    return HEALTHY_AUC + offset


def auc_at_sensitivity_shift(shift: Floats) -> Floats:
    """The AUC at which sensitivity has moved by `shift`. No other metric moves as far."""
    half = separation(HEALTHY_AUC) / 2
    positive_mean = np.interp(np.interp(half, _Z, _CDF) + shift, _CDF, _Z)
    return np.asarray(np.interp((half + positive_mean) / math.sqrt(2), _Z, _CDF))


def false_alerts(rng: Generator, streams: int) -> Iterator[Result]:
    healthy: dict[str, tuple[float, Callable[[], Tally]]] = {
        "1,000 rows a day": (3, lambda: draw(rng, 1000)),
        "Weekend": (3, lambda: draw(rng, WEEKEND_ROWS)),
        "30 rows a day": (3, lambda: draw(rng, 30)),
        "Prevalence doubled at weekends": (3, lambda: draw(rng, 1000, prevalence=weekly(0.1, 0.2))),
        "Rates near 1 (0.995)": (3, lambda: draw(rng, 1000, auc=0.99987, tuned_at=0.99987)),
        "AUC wanders by 0.02": (4, lambda: draw(rng, 1000, auc=wandering_auc(rng, 0))),
        "The same, autocorrelation 0.5": (8, lambda: draw(rng, 1000, auc=wandering_auc(rng, 0.5))),
    }
    for name, (target, stream) in healthy.items():
        years = [to_series(stream()) for _ in range(streams)]
        ours, theirs = (fmean(len(rule(year, 1)) for year in years) * 1000 / YEAR for rule in RULES)
        yield Result(f"{name}: false alerts per 1,000 windows", ours, theirs, at_most=target)


def segments(rng: Generator, streams: int) -> Iterator[Result]:
    """A model and its 20 segments, of 1,000 rows a day down to 50."""
    sizes = [1000 // rank for rank in range(1, 21)]
    models = max(1, streams // 5)
    alerts = np.zeros(len(RULES))
    for _ in range(models):
        parts = [draw(rng, size) for size in sizes]
        whole = stack(parts).merged(np.tile(DAYS, len(parts)))
        watched = [(to_series(whole), 1), *((to_series(part), len(parts)) for part in parts)]
        alerts += [sum(len(rule(*each)) for each in watched) for rule in RULES]
    ours, theirs = alerts * 1000 / (models * YEAR)
    yield Result("20 segments: false alerts per 1,000 windows, in all", ours, theirs, at_most=5)


def trivial_changes(rng: Generator, streams: int) -> Iterator[Result]:
    shifts: dict[str, Callable[[], Floats]] = {
        "wandering within 0.01": lambda: rng.uniform(-0.01, 0.01, len(DAYS)),
        "down by 0.01 for good": lambda: np.where(DAYS < REFERENCE_DAYS, 0, -0.01),
    }
    for name, shift in shifts.items():
        years = [to_series(draw(rng, 10**6, auc=auc_at_sensitivity_shift(shift()))) for _ in range(streams)]
        ours, theirs = (100 * fmean(bool(rule(year, 1)) for year in years) for rule in RULES)
        yield Result(f"A million rows a day, {name}: % of streams that alert", ours, theirs, at_most=2)


@dataclass(frozen=True)
class Incident:
    """A stream whose AUC is low from day `start` until day `end`."""

    series: Series
    start: int
    end: int

    @classmethod
    def draw(cls, rng: Generator, rows: int | Ints, auc: float, days: int) -> Incident:
        start = REFERENCE_DAYS + int(rng.integers(14, 28))
        fallen = (start <= DAYS) & (start + days > DAYS)
        return cls(to_series(draw(rng, rows, auc=np.where(fallen, auc, HEALTHY_AUC))), start, start + days)

    def delay(self, alerts: list[Alert]) -> int:
        """Windows until the first new alert, counting the fall's first as 1. A miss costs the whole fall."""
        raised = (alert.raised for alert in alerts if self.start <= alert.raised < self.end)
        return min(raised, default=self.end) - self.start + 1

    def during(self, alerts: list[Alert]) -> list[Alert]:
        return [a for a in alerts if a.raised < self.end and (a.resolved or len(DAYS)) > self.start]

    def auc_alerts(self, alerts: list[Alert]) -> int:
        return sum(alert.metric == "auc" for alert in self.during(alerts))

    def recovery(self, alerts: list[Alert]) -> int:
        """Healthy windows until the last metric's alert is resolved."""
        resolved = (alert.resolved or len(DAYS) for alert in self.during(alerts))
        return max([self.end, *resolved]) - self.end + 1


def small_fall(rng: Generator, streams: int) -> Iterator[Result]:
    incidents = [Incident.draw(rng, WEEKEND_ROWS, 0.82, YEAR // 2) for _ in range(streams)]
    ours, theirs = (fmean(each.delay(rule(each.series, 1)) for each in incidents) for rule in RULES)
    yield Result("Fall to 0.82, weekend: mean delay in windows", ours, theirs, at_most=7)


def large_fall(rng: Generator, streams: int) -> Iterator[Result]:
    volumes: dict[str, int | Ints] = {"1,000 rows a day": 1000, "weekend": WEEKEND_ROWS}
    for volume, rows in volumes.items():
        incidents = [Incident.draw(rng, rows, 0.70, FALL_DAYS) for _ in range(streams)]
        outcomes = [[(each, rule(each.series, 1)) for each in incidents] for rule in RULES]
        name = f"Fall to 0.70, {volume}"
        ours, theirs = (100 * fmean(each.delay(alerts) <= 3 for each, alerts in o) for o in outcomes)
        yield Result(f"{name}: % found within 3 windows", ours, theirs, at_least=95)
        ours, theirs = (fmean(each.auc_alerts(alerts) for each, alerts in o) for o in outcomes)
        yield Result(f"{name}: AUC alerts per fall", ours, theirs, at_least=0.99, at_most=1.01)
        ours, theirs = (fmean(each.recovery(alerts) for each, alerts in o) for o in outcomes)
        yield Result(f"{name}: mean windows until all is resolved", ours, theirs, at_most=14)


def other_metrics(rng: Generator, streams: int) -> Iterator[Result]:
    """Those whose trials come from the delta method."""
    for name, rows in ("1,000 rows a day", 1000), ("30 rows a day", 30):
        years = [to_series(draw(rng, rows)) for _ in range(streams)]
        counts = (
            [len(rule(year, 1, ("f1", "mcc", "balanced_accuracy"))) for year in years]
            for rule in (cusum_rule, three_sd_rule)
        )
        ours, theirs = (fmean(each) * 1000 / YEAR for each in counts)
        yield Result(f"F1, MCC and balanced accuracy, {name}: false alerts per 1,000 windows", ours, theirs, at_most=3)


def flights() -> Iterator[Result]:
    """The `weather` model at threshold 0.25, with January and February as its baseline."""
    with (files("rocmon.demo") / "flights_2013_scores.csv.gz").open("rb") as file:
        rows = pd.read_csv(file, compression="gzip")
    day = np.unique(rows["scheduled_departure"].str[:10], return_inverse=True)[1]
    outcome = rows["delayed"].map({0: NEGATIVE, 1: POSITIVE}).fillna(UNLABELLED).to_numpy(np.int64)
    series = to_series(tally_rows(day, YEAR, rows["weather"].to_numpy(), outcome), threshold=0.25)
    march, april = (datetime(2013, month, 1, tzinfo=UTC).timetuple().tm_yday - 1 for month in (3, 4))
    episodes = degradation(series, "sensitivity", period=Period(0, march * DAY_SECONDS)).episodes
    ours, theirs = (
        min(raised, default=math.inf) - april + 1
        for raised in (
            [episode.raised.index for episode in episodes],
            [a.raised for a in three_sd_rule(series, reference_days=march) if a.metric == "sensitivity"],
        )
    )
    yield Result("Flights: day of April on which `weather`'s sensitivity alerts", ours, theirs, at_least=1, at_most=30)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=REPORTING_SEED)
    parser.add_argument("--streams", type=int, default=400, help="simulated years for each line")
    options = parser.parse_args()

    rng = np.random.default_rng(options.seed)
    experiments = (false_alerts, segments, trivial_changes, small_fall, large_fall, other_metrics)
    print("| Stream | Target | rocmon | ± 3 SD |\n|---|---|---|---|")
    all_met = True
    for results in (*(experiment(rng, options.streams) for experiment in experiments), flights()):
        for result in results:
            print(result, flush=True)
            all_met &= result.met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
