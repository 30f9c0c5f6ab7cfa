"""Final windows, verdicts and estimates while labels are late, through real passes."""

from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks.timing import print_header, print_row
from rocmon.arrays import Floats
from rocmon.comparison.compare import compare
from rocmon.comparison.sides import Side
from tests.support import simulated
from tests.support.project import Project
from tests.support.simulated import between, subject

THRESHOLD = 0.2
RATES = ("sensitivity", "specificity", "ppv")
SHAPES: dict[str, Callable[[Generator, int], Floats]] = {
    "at once": lambda _, size: np.ones(size),
    "evenly": lambda random, size: random.random(size),
    "mostly early": lambda random, size: random.beta(1, 4, size),
    "mostly late": lambda random, size: random.beta(4, 1.5, size),
    "in two waves": lambda random, size: random.choice([random.uniform(0.2, 0.6), 1], size),
}
"""When the negatives' labels come, as a share of the longest delay."""


def delays(random: Generator, folder: Path, runs: int = 60) -> None:
    print_header(
        "Longest delay, days", "`label_delay`", "Bias of PPV: final days", "The newest final week", "Reports",
        "Models off by over 0.02", "Verdicts that name a winner", "Bands that held", "Days final, of those due",
    )  # fmt: skip
    for longest, is_set in product((3, 14, 90, 365), (False, True)):
        frames = [_late(random, longest).assign(model=str(run)) for run in range(runs)]
        project = simulated.load(Project(folder / f"{longest}-{is_set}"), *frames)
        project.configure(threshold=THRESHOLD, label_delay=f"{longest}d" if is_set else None).run()
        rows = pd.concat(frames)
        flagged = rows[(rows.score >= THRESHOLD) & rows.gets_label]
        days, weeks = (simulated.frame(project, "rocmon_metrics", grain) for grain in ("day", "week"))
        final = days[days.status == "final"]
        newest = weeks[weeks.status == "final"].groupby("model").tail(1)
        by_model, reports, winners = _bias(final, flagged, 1), [], []
        with simulated.snapshot(project) as connection:
            for model, own in flagged.groupby("model"):
                side, oldest = Side.load(connection, subject(model)), int(own.age.max())
                if side.members.have_rates and side.sample.numbers["ppv"] is not None:
                    ages = simulated.day_of(simulated.TODAY) - side.members.base.day
                    reports.append(side.sample.numbers["ppv"] - own.truth[own.age.isin(ages)].mean())
                halves = subject(model, between(oldest // 2, 1)), subject(model, between(oldest, oldest // 2 + 1))
                winners.append(bool(compare(connection, halves, "ppv").verdicts[0, 1].winner))
        due = days[days.age > max(longest, 7) + 1]
        print_row(
            longest, "set" if is_set else "unset",
            *(f"{np.mean(each):+.4f}" for each in (by_model, _bias(newest, flagged, 7), reports)),
            f"{(by_model.abs() > 0.02).sum()} of {len(by_model)}", f"{sum(winners)} of {len(winners)}",
            f"{_coverage(project, rows):.1%}", f"{(due.status == 'final').mean():.0%}",
        )  # fmt: skip


def breaks(random: Generator, folder: Path, runs: int = 100) -> None:
    print_header("Labels take, days", "Models with an alert", "Bands that held: rates", "AUC")
    for delay in 14, 90:
        frames = []
        for run in range(runs):
            a_day, prevalence, shown = (
                _log_uniform(random, 100, 1000),
                random.uniform(0.08, 0.3),
                random.integers(3, 60),
            )
            before = simulated.predictions(random, 60, a_day, prevalence, random.uniform(0.8, 0.92), delay + shown)
            after = simulated.predictions(random, delay + shown, a_day, prevalence, random.uniform(0.8, 0.92))
            # The scores look as before, but some no longer have to do with the outcome.
            noise = random.random(len(after)) < random.uniform(0.3, 0.9)
            after.loc[noise, "score"] = random.permutation(after.score[noise])
            frames.append(simulated.delayed(pd.concat([before, after]), delay, delay).assign(model=str(run)))
        project = simulated.load(Project(folder / str(delay)), *frames)
        project.configure(threshold=THRESHOLD, label_delay=f"{delay}d" if delay > 30 else None).run()
        firing = {row["model"] for row in project.query("SELECT model FROM rocmon_alerts WHERE state = 'firing'")}
        rows = pd.concat(frames).query("model in @firing")
        print_row(
            delay, f"{len(firing)} of {runs}", *(f"{_coverage(project, rows, each):.1%}" for each in (RATES, ["auc"]))
        )


def _late(random: Generator, longest: int) -> pd.DataFrame:
    """A model that may be younger than the delay, and of whose rows up to a third may never get a label."""
    days, a_day = int(random.uniform(0.3, 2.5) * longest) + random.integers(15, 90), _log_uniform(random, 20, 400)
    rows = simulated.predictions(random, days, a_day, _log_uniform(random, 0.04, 0.4), random.uniform(0.7, 0.9))
    negatives = longest * SHAPES[random.choice(list(SHAPES))](random, len(rows))
    rows["gets_label"] = random.random(len(rows)) >= random.choice([0, random.uniform(0, 0.33)])
    rows = simulated.delayed(
        rows, negatives * random.choice([0, random.uniform(0, 0.5)]) * random.random(len(rows)), negatives
    )
    return rows.assign(label=rows.label.where(rows.gets_label))


def _log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _bias(windows: pd.DataFrame, flagged: pd.DataFrame, length: int) -> pd.Series:
    """By model: the PPV of some windows, less what it will be when all labels are in."""
    days = pd.concat(windows[["model", "age"]].assign(age=windows.age - day) for day in range(length))
    sums = windows.groupby("model")[["tp", "fp"]].sum()
    return (sums.tp / (sums.tp + sums.fp) - flagged.merge(days).groupby("model").truth.mean()).dropna()


def _coverage(project: Project, rows: pd.DataFrame, metrics=(*RATES, "auc")) -> float:
    """How often the band of a day that is not final holds what all its rows' outcomes give."""
    rows = rows.assign(flag=rows.score >= THRESHOLD, rank=rows.groupby(["model", "age"]).score.rank())
    positives, negatives = (rows[rows.truth == each].groupby(["model", "age"]) for each in (1, 0))
    truth = pd.DataFrame(
        {
            "sensitivity": positives.flag.mean(),
            "specificity": 1 - negatives.flag.mean(),
            "ppv": rows[rows.flag].groupby(["model", "age"]).truth.mean(),
            "auc": (positives["rank"].mean() - (positives.size() + 1) / 2) / negatives.size(),
        }
    )
    bands = simulated.frame(project, "rocmon_estimates").query("status != 'final' and n_unlabelled > 0")
    both = bands.join(truth.add_prefix("true_"), on=["model", "age"], how="inner")
    held = []
    for name in metrics:
        low, true, high = both[[f"{name}_low", f"true_{name}", f"{name}_high"]].dropna().to_numpy(float).T
        held += list((low - 1e-9 <= true) & (true <= high + 1e-9))
    return float(np.mean(held))
