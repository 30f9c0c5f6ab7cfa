"""How often a flag that prevents the outcome is recognised, and how often honest labels are taken for that."""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.timing import print_header, print_row
from tests.support import simulated
from tests.support.project import Project

HOLDOUTS = {"No holdout": (0, 0), "A holdout of 1 to 10%": (0.01, 0.1), "Honest labels": (1, 1)}
LABELS = {
    "count as negative": {"missing_label": "negative", "label_delay": "1d"},
    "stay unlabelled": {},
}


def recognition(random: Generator, folder: Path, runs: int = 300) -> None:
    print_header("Flagged rows let through", *(f"The others {name}" for name in LABELS))
    for holdout, shares in HOLDOUTS.items():
        found = []
        for name, keys in LABELS.items():
            frames, thresholds = [], {}
            for model in map(str, range(runs)):
                prevalence = np.exp(random.uniform(np.log(0.01), np.log(0.25)))
                days, positives = random.integers(20, 90), np.exp(random.uniform(np.log(200), np.log(1000)))
                a_day, auc = positives / prevalence / days, random.uniform(0.55 if shares[0] == 1 else 0.7, 0.95)
                rows = simulated.predictions(random, days, a_day, prevalence, auc, until=10, model=model)
                thresholds[model] = float(rows.score.quantile(1 - min(prevalence * random.uniform(0.5, 3), 0.5)))
                is_blocked = (rows.score >= thresholds[model]) & (random.random(len(rows)) >= random.uniform(*shares))
                frames.append(rows.assign(label=rows.label.where(~is_blocked & ((rows.truth == 1) | (not keys)))))
            project = simulated.load(Project(folder / f"{holdout} {name}"), *frames)
            warnings = project.configure(threshold=thresholds, **keys).run().warnings
            found.append(sum(each.kind == "label_bias" for each in warnings) / runs)
        print_row(holdout, *(f"{each:.1%}" for each in found))
