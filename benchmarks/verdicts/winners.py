"""How often a winner is named between equal models, whoever's rows they scored, through real passes."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks.timing import print_header, print_row
from rocmon.comparison.compare import compare
from tests.support import simulated
from tests.support.project import Project

DESIGNS = ("The same rows", "A random split", "One on a single platform", "A rollout that favours one platform")
_AT_ONCE = 100


def equal_models(random: Generator, folder: Path, runs: int = 600) -> None:
    print_header("Rows", f"Equal models, of {runs}", f"One is 0.05 better, of {_AT_ONCE}")
    for design in DESIGNS:
        equal = [_winners(random, folder / f"{design} {lot}", design, 0) for lot in range(runs // _AT_ONCE)]
        print_row(design, f"{np.mean(equal):.1%}", f"{_winners(random, folder / design, design, 0.05):.0%}")


def _winners(random: Generator, folder: Path, design: str, lead: float) -> float:
    frames = [_pair(random, design, lead, f"a{run}", f"b{run}") for run in range(_AT_ONCE)]
    project = simulated.load(Project(folder), *frames)
    project.configure(segments=["platform", "region"], grains=["month"], alerts={"enabled": False}).run()
    with simulated.snapshot(project) as connection:
        pairs = ([simulated.subject(f"{name}{run}") for name in "ab"] for run in range(_AT_ONCE))
        return float(np.mean([bool(compare(connection, pair).verdicts[0, 1].winner) for pair in pairs]))


def _pair(random: Generator, design: str, lead: float, first: str, second: str) -> pd.DataFrame:
    """Platforms differ in how hard they are and in prevalence, and each model has good and bad days."""
    days, a_day = random.integers(14, 100), random.uniform(20, 70)
    parts = [
        simulated.predictions(
            random, days, a_day, random.uniform(0.1, 0.4), platform=platform, skill=random.uniform(0.68, 0.88)
        )
        for platform in ("ios", "android", "web")
    ]
    rows = pd.concat(parts, ignore_index=True)
    rows["region"] = random.choice(["north", "south"], len(rows))
    a, b = (
        simulated.scored(
            random, rows, (rows.skill + gain + random.normal(0, 0.02, days + 1)[rows.age]).clip(0.5, 0.99)
        ).assign(model=name)
        for name, gain in ((first, 0), (second, lead))
    )
    is_ios, chance = rows.platform == "ios", random.random(len(rows))
    to_b = {
        DESIGNS[1]: chance < random.uniform(0.15, 0.5),
        DESIGNS[3]: chance < (1 - rows.age / (days + 5)) * np.where(is_ios, 0.9, 0.3),
    }.get(design)
    chosen = [a, b[is_ios] if design == DESIGNS[2] else b] if to_b is None else [a[~to_b], b[to_b]]
    return pd.concat(chosen).drop(columns="skill")
