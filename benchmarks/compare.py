"""Measure how often the verdict names a winner, in simulation.

    python -m benchmarks.compare [--seed N] [--runs N]

Two models score the same rows, with binormal scores around AUC 0.80. Each one's skill varies from day to day
on its own, by about 0.04 of AUC. Exits 1 if a target is missed.
"""

import argparse
import sys
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

import numpy as np
from numpy.random import Generator

from rocmon.arrays import Floats
from rocmon.metrics.differences import blocks, delong, paired, unpaired
from rocmon.metrics.ranking import Ranking
from rocmon.metrics.tally import tally_rows
from rocmon.windows import Span

# Change the method against other seeds, so that this one stays a fair test.
REPORTING_SEED = 2013
DAYS = (14, 21, 28, 56, 122, 365)
TARGETS = {0.0: 0.07, 0.5: 0.08}
"""The most runs that may name a winner between equal models, by the correlation of one day with the next."""

SEPARATION, DAILY_SD, PREVALENCE, ROWS = 1.2, 0.2, 0.3, 100


@dataclass(frozen=True)
class Winners:
    """The share of runs in which each method names one."""

    verdict: float
    unpaired: float
    pooled_delong: float


def skill(random: Generator, days: int, correlation: float) -> Floats:
    """Model by day, how far positives score above negatives."""
    wander = random.normal(size=(days, 2))
    for day in range(1, days):
        wander[day] = correlation * wander[day - 1] + np.sqrt(1 - correlation**2) * wander[day]
    return SEPARATION + DAILY_SD * wander.T


def winners(random: Generator, runs: int, days: int, correlation: float, lead: float = 0.0) -> Winners:
    """`lead` is added to the first model's separation."""
    spans = blocks(Span(0, days))
    block = np.arange(len(spans)).repeat([len(span) * ROWS for span in spans])
    aucs, pooled = [], []
    for _ in range(runs):
        positive = random.random(days * ROWS) < PREVALENCE
        noise = np.sqrt(0.8) * random.normal(size=days * ROWS) + np.sqrt(0.2) * random.normal(size=(2, days * ROWS))
        scores = noise + positive * (skill(random, days, correlation) + np.array([[lead], [0]])).repeat(ROWS, axis=1)
        aucs.append([Ranking(tally_rows(block, len(spans), each, positive.view(np.uint8))).auc for each in scores])
        pooled.append(delong(positive, *scores))
    # Two periods have different rows, so each is taken from a run of its own.
    periods = [unpaired(one[0], other[1]) for one, other in pairwise(aucs)]
    methods = [paired(*run) for run in aucs], periods, pooled
    return Winners(*(fmean(abs(found.sign) for found in method) for method in methods))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=REPORTING_SEED)
    parser.add_argument("--runs", type=int, default=2000)
    arguments = parser.parse_args()
    random, met = np.random.default_rng(arguments.seed), True
    print("| Days | Correlation | Equal models | As two periods | Pooled DeLong | One is 0.04 better |")
    print("|---|---|---|---|---|---|")
    for correlation, target in TARGETS.items():
        for days in DAYS:
            equal = winners(random, arguments.runs, days, correlation)
            better = winners(random, arguments.runs // 10, days, correlation, lead=0.22)
            shares = f"{equal.verdict:.1%} | {equal.unpaired:.1%} | {equal.pooled_delong:.0%} | {better.verdict:.0%}"
            print(f"| {days} | {correlation} | {shares} |", flush=True)
            met &= max(equal.verdict, equal.unpaired) <= target
    sys.exit(0 if met else "\nA target was missed.")


if __name__ == "__main__":
    main()
