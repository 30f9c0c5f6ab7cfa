"""How often history comes out right over random stories, and what it costs to keep."""

import argparse
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from pathlib import Path

from benchmarks.timing import print_header, print_row
from tests.pipeline.test_history import START, stream
from tests.support.project import NOW, Project
from tests.support.stories import Stories


def tell(seed: int) -> tuple[list[str], bool]:
    with tempfile.TemporaryDirectory() as folder:
        stories = Stories(Project(Path(folder)), seed)
        try:
            stories.tell()
        except AssertionError:
            return stories.told, False
        return stories.told, True


def count_stories(seeds: range) -> None:
    told, wrong = Counter[str](), 0
    with ProcessPoolExecutor() as pool:
        for seed, (names, is_right) in zip(seeds, pool.map(tell, seeds), strict=True):
            told.update(names)
            if not is_right:
                wrong += 1
                print(f"Seed {seed} differs: {', '.join(names)}", flush=True)
    print(f"{len(seeds) - wrong:,} of {len(seeds):,} sequences are exact, with {told.total():,} stories in all.")


def time_passes(folder: Path, name: str, rows: list[dict[str, object]], loss: str) -> None:
    project = Project(Path(tempfile.mkdtemp(dir=folder))).insert(rows)
    project.change("CREATE INDEX by_time ON predictions (ts)")
    project.configure(model="model").run()
    project.change(loss)
    seconds = []
    for minutes in 5, 10:
        started = time.perf_counter()
        project.run(NOW + timedelta(minutes=minutes))
        seconds.append(time.perf_counter() - started)
    print_row(name, *(f"{each:.2f}" for each in seconds))


def time_growth() -> None:
    print_header("Source", "The pass that sees the loss, s", "An idle pass after it, s")
    with tempfile.TemporaryDirectory() as temporary:
        folder, days = Path(temporary), stream(days=10, a_day=4)
        for models in 400, 4000:
            rows = [row | {"model": str(model)} for model in range(models) for row in days]
            time_passes(folder, f"{models:,} models, half purged", rows, "DELETE FROM predictions WHERE id < 21")
        for length in 365, 3650:
            rows = stream(days=length, a_day=48, start=START - timedelta(length))
            loss = "DELETE FROM predictions WHERE id % 48 = 0"
            time_passes(folder, f"{length:,} days, each without its first row", rows, loss)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sequences", type=int, default=2000)
    parser.add_argument("--first-seed", type=int, default=5000, help="lower seeds were used in development")
    options = parser.parse_args()
    time_growth()
    count_stories(range(options.first_seed, options.first_seed + options.sequences))


if __name__ == "__main__":
    main()
