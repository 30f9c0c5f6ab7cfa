"""How often equal groups are called, and how often a real gap is, beside the usual test of two samples."""

from dataclasses import fields
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.timing import print_header, print_row
from rocmon.arrays import Floats
from rocmon.metrics.calls import GroupNumbers, call_groups
from rocmon.metrics.catalog import METRICS, measure
from rocmon.metrics.inputs import MetricInputs
from rocmon.metrics.intervals import Z
from rocmon.metrics.tally import tally_rows

NAMES = ("auc", "sensitivity", "specificity", "ppv", "f1", "mcc")


def equal_groups(random: Generator, _: Path, runs: int = 2000) -> None:
    print_header("Groups", *(METRICS[name].title for name in NAMES))
    for size in 2, 3, 10, 50, 200:
        calls = []
        for _run in range(runs):
            rows = np.exp(random.normal(np.log(random.uniform(40, 400)), random.uniform(0, 1.3), size)).clip(1, 5000)
            groups = simulated_groups(random, rows, random.uniform(0.05, 0.5), np.full(size, random.uniform(0.5, 2.2)))
            calls.append([call_groups(METRICS[name], groups).signs.any() for name in NAMES])
        print_row(size, *(f"{each:.1%}" for each in np.mean(calls, axis=0)))


def power(random: Generator, _: Path, runs: int = 2000) -> None:
    print_header("Rows", "Separations", "Sensitivity: called", "Two-sample test", "AUC: called", "DeLong's test")
    for _shape in range(6):
        rows, base = np.exp(random.uniform(np.log(300), np.log(4000), 2)).round(), random.uniform(0.8, 1.6)
        separations, found = np.array([base, base + random.uniform(5, 8) * np.sqrt((1 / rows).sum())]), []
        for _run in range(runs):
            groups = simulated_groups(random, rows, 0.25, separations)
            pooled = groups.tp.sum() / groups.positives.sum()
            error = np.sqrt(pooled * (1 - pooled) * (1 / groups.positives).sum())
            tests = np.ptp(groups.tp / groups.positives) / error, np.ptp(groups.auc) / np.hypot(*groups.auc_se)
            called = (call_groups(METRICS[name], groups).signs.any() for name in ("sensitivity", "auc"))
            found.append([each for own, test in zip(called, tests, strict=True) for each in (own, test > Z)])
        shape = "{:,.0f} and {:,.0f}".format(*rows), "{:.2f} and {:.2f}".format(*separations)
        print_row(*shape, *(f"{each:.1%}" for each in np.mean(found, axis=0)))


def simulated_groups(random: Generator, rows: Floats, prevalence: float, separations: Floats) -> GroupNumbers:
    owners = np.arange(len(rows)).repeat(rows.astype(int))
    positive = random.random(len(owners)) < prevalence
    scores = random.normal(size=len(owners)) + positive * separations[owners]
    tally = tally_rows(owners, len(rows), scores, positive.view(np.uint8)).decided(np.full(len(rows), 0.9))
    numbers = measure(MetricInputs(tally), [METRICS["auc"], METRICS["auc_se"]])
    return GroupNumbers(*(numbers[field.name] for field in fields(GroupNumbers)))
