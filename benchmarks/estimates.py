"""Measure estimates without labels: under covariate shift beside NannyML's CBPE, and on the flights.

    python -m benchmarks.estimates [--seed N] [--runs N]

Exits 1 if the AUC error is larger than NannyML's beyond chance, or the time is over a twentieth of NannyML's.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from itertools import product
from pathlib import Path

import numpy as np
from numpy.random import Generator

import rocmon
from benchmarks.peers import python_of, version_of
from rocmon.arrays import Array, Floats
from rocmon.demo import write_demo
from rocmon.labels import UNLABELLED
from rocmon.metrics.binned import Binned, bin_edges
from rocmon.metrics.catalog import measure
from rocmon.metrics.differences import paired
from rocmon.metrics.estimation import ESTIMATED, Estimate, Estimator, fit_calibrators
from rocmon.metrics.inputs import MetricInputs
from rocmon.metrics.tally import Tally, tally_rows
from rocmon.metrics.track_record import TrackRecord
from rocmon.store import Store
from rocmon.store.tables.estimates import EstimateStore

# Change the method against other seeds, so that this one stays a fair test.
REPORTING_SEED = 2013
REFERENCE, LATER, THRESHOLD = 28, 60, 0.5
ROWS_A_DAY = (200, 2000)
TIME_RATIO = 20

# What a model makes of the true log-odds.
MODELS: dict[str, Callable[[Floats], Floats]] = {
    "calibrated": lambda odds: odds,
    "overconfident": lambda odds: 2 * odds,
    "trained on balanced classes": lambda odds: odds + 1.5,
}


def sigmoid(odds: Floats) -> Floats:
    return 1 / (1 + np.exp(-odds))


def simulate(random: Generator, model: Callable[[Floats], Floats], rows: int) -> tuple[Floats, Array]:
    """Scores and labels, day by row. After the reference, the inputs move and narrow; what they mean stays."""
    drift = np.append(np.zeros(REFERENCE), np.linspace(0, 1, LATER))[:, None]
    centre, spread = -2 + drift * random.uniform(-1, 2), 1.6 - drift * random.uniform(0, 0.8)
    odds = random.normal(centre, spread, (REFERENCE + LATER, rows))
    return sigmoid(model(odds)), (random.random(odds.shape) < sigmoid(odds)).astype(np.uint8)


def tallied(scores: Floats, outcomes: Array) -> Tally:
    days = np.arange(len(scores)).repeat(scores.shape[1])
    return tally_rows(days, len(scores), scores.ravel(), outcomes.ravel()).decided(np.full(len(scores), THRESHOLD))


def estimate(scores: Floats, labels: Array) -> Estimate:
    """From rows in memory, as NannyML has them. A pass has the tallies already."""
    reference, models = tallied(scores[:REFERENCE], labels[:REFERENCE]), np.zeros(REFERENCE, int)
    edges = bin_edges(reference.merged(models))
    calibrators = fit_calibrators(Binned.of(reference, edges, models), edges, models, logged=False)
    later, models = tallied(scores[REFERENCE:], np.full_like(labels[REFERENCE:], UNLABELLED)), np.zeros(LATER, int)
    return Estimator(calibrators, models, logged=False).estimate(Binned.of(later, edges, models))


def nannyml(runs: list[tuple[Floats, Array]]) -> tuple[Floats, float]:
    """Its AUCs, run by day, and its CPU time without imports."""
    scores, labels = zip(*runs, strict=True)
    with tempfile.TemporaryDirectory() as folder:
        np.savez(
            path := f"{folder}/runs.npz", scores=scores, labels=labels, reference_windows=REFERENCE, threshold=THRESHOLD
        )
        script = Path(__file__).with_name("estimates_nannyml.py")
        results = json.loads(subprocess.check_output([python_of("nannyml"), "-W", "ignore", script, path]))
    return np.array([each["auc"] for each in results]), sum(each["seconds"] for each in results)


def covariate_shift(random: Generator, count: int) -> bool:
    print(f"Mean absolute error of the daily AUC over {count} runs, beside NannyML {version_of('nannyml')}\n")
    print("| Rows a day | Scores | rocmon | NannyML | Difference, 95% interval | Band held: AUC | Rates | Speed-up |")
    print("|---" * 8 + "|")
    met = True
    for rows, (name, model) in product(ROWS_A_DAY, MODELS.items()):
        runs = [simulate(random, model, rows) for _ in range(count)]
        truths = [measure(MetricInputs(tallied(scores[REFERENCE:], labels[REFERENCE:]))) for scores, labels in runs]
        started = time.process_time()
        estimates = [estimate(*run) for run in runs]
        seconds = time.process_time() - started
        aucs, their_seconds = nannyml(runs)
        records = [
            [TrackRecord.of(found.bands[metric], truth[metric]) for metric in ESTIMATED]
            for found, truth in zip(estimates, truths, strict=True)
        ]
        *rates, auc = np.mean([[record.coverage for record in run] for run in records], axis=0)
        ours = np.array([run[-1].mean_absolute_error for run in records])
        theirs = np.abs(aucs - [truth["auc"] for truth in truths]).mean(axis=1)
        excess = paired(ours, theirs)
        gap = f"{excess.value:+.5f} ({excess.low:+.5f} to {excess.high:+.5f})"
        held = f"{auc:.0%} | {min(rates):.0%} to {max(rates):.0%}"
        errors = f"{ours.mean():.5f} | {theirs.mean():.5f} | {gap}"
        print(f"| {rows:,} | {name} | {errors} | {held} | {their_seconds / seconds:.0f}× |", flush=True)
        met &= excess.sign <= 0 and their_seconds >= TIME_RATIO * seconds
    return met


def flights() -> None:
    print("\nThe flights from March on: mean absolute error, and how often the band held the measured value\n")
    print("| Model | Grain |", " | ".join(ESTIMATED), "|\n|---|---|" + "---|" * len(ESTIMATED))
    with tempfile.TemporaryDirectory() as folder:
        config = rocmon.load_config(write_demo(Path(folder)))
        rocmon.run(config)
        with closing(Store.of(config)) as store, store.snapshot() as connection:
            for model in config.monitors["flights"].score:
                for grain in "day", "week":
                    records = map(EstimateStore(connection, "flights").series(model, grain).track_record, ESTIMATED)
                    cells = (f"{record.mean_absolute_error:.3f}, {record.coverage:.0%}" for record in records)
                    print(f"| {model} | {grain} |", " | ".join(cells), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=REPORTING_SEED)
    parser.add_argument("--runs", type=int, default=20)
    arguments = parser.parse_args()
    met = covariate_shift(np.random.default_rng(arguments.seed), arguments.runs)
    flights()
    sys.exit(0 if met else "\nA target was missed.")


if __name__ == "__main__":
    main()
