"""rocmon beside other tools, as whole processes on the same data. Prints the tables of docs/performance.md."""

import argparse
import json
import math
import statistics
import time
from dataclasses import replace
from pathlib import Path

from benchmarks import data
from benchmarks.peers import python_of, version_of
from benchmarks.timing import ROCMON, Setup, Timing, print_header, print_row, scratch, timed
from tests.support.servers import Postgres, execute

SCRIPTS = Path(__file__).with_name("scripts")
PEERS = ("nannyml", "evidently", "scikit-learn", "polars")
FIGURES = ("tp", "fp", "fn", "tn", "sensitivity", "specificity", "ppv", "auc")
REPEATS = 5


def scan_seconds(url: str) -> float:
    def once() -> float:
        started = time.perf_counter()
        execute(url, "SELECT count(*), sum(score) FROM predictions")
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(REPEATS))


def peer(name: str, url: str, setup: Setup) -> Timing:
    """Times a peer, and stops the benchmark unless it gives rocmon's answers."""
    script = [SCRIPTS / "with_polars.py"] if name == "polars" else [SCRIPTS / "with_pandas.py", name]
    timing = timed([python_of(name), *script, url], REPEATS if name == "polars" else 1)
    theirs = {(row["model"], row["day"]): row for row in json.loads(timing.output.splitlines()[-1])}
    ours = {(row["model"], row["window_date"]): row for row in setup.query("SELECT * FROM rocmon_metrics")}
    assert ours.keys() == theirs.keys(), f"{name} has other windows"
    for key, row in ours.items():
        for figure in FIGURES:
            assert math.isclose(row[figure], theirs[key][figure], rel_tol=0, abs_tol=1e-9), (name, key, figure)
    return timing


def compare(folder: Path, url: str, shape: data.Shape, peers: list[str], load) -> tuple[Timing, Timing]:
    """Prints one source's table, and returns its first and its routine pass."""
    print_header(url.partition(":")[0], "Seconds", "MB", "× rocmon's first pass")
    plain, delayed = Setup(folder, url), Setup(folder, url, label_delay="90d")
    first = plain.first_pass(REPEATS)

    def report(name: str, timing: Timing) -> Timing:
        memory = f"{timing.megabytes:,.0f}" if timing.megabytes else ""
        print_row(name, f"{timing.seconds:.2f}", memory, f"{timing.seconds / first.seconds:.2f}")
        return timing

    report("The database's own `count, sum`", Timing(scan_seconds(url), 0, ""))
    report(f"rocmon, first pass ({plain.store.stat().st_size / shape.rows:.2f} bytes stored a prediction)", first)
    for name in peers:
        report(f"{name} {version_of(name)}", peer(name, url, plain))
    wide = Setup(folder, url, grains=["day", "week", "month"], segments=["region"])
    report("rocmon, with weeks, months and a 5-value segment", wide.first_pass(3))
    execute(url, "DROP INDEX predictions_by_time")
    report("rocmon, with no index on time", Setup(folder, url).first_pass(3))

    execute(url, data.INDEX)
    delayed.first_pass()
    load(shape.next_day())
    routine = report("rocmon, routine pass with one more day", plain.next_pass(REPEATS))
    report('The same with `label_delay = "90d"`', delayed.next_pass(REPEATS))
    report("`rocmon status`", timed(plain.command("status"), REPEATS))
    report("`rocmon --help`", timed([ROCMON, "--help"], REPEATS))
    return first, routine


def lengthen(folder: Path, url: str, shape: data.Shape, first: Timing, routine: Timing) -> None:
    longer = replace(shape, rows=10 * shape.rows, days=10 * shape.days)
    setup = Setup(folder, data.load_postgresql(url, longer))
    print_header("postgresql, ten times the days", "Seconds", "MB", "× the shorter")
    timing = setup.first_pass()
    print_row("First pass", f"{timing.seconds:.2f}", f"{timing.megabytes:.0f}", f"{timing.seconds / first.seconds:.2f}")
    data.load_postgresql(url, longer.next_day())
    timing = setup.next_pass(REPEATS)
    print_row(
        "Routine pass", f"{timing.seconds:.2f}", f"{timing.megabytes:.0f}", f"{timing.seconds / routine.seconds:.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=data.Shape.rows)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--short", action="store_true", help="leave out the run with ten times the days")
    options = parser.parse_args()
    shape = data.Shape(rows=options.rows)
    with scratch() as folder, Postgres.running(settings=()) as server:
        url = data.load_postgresql(server.new_database(), shape)
        passes = compare(folder, url, shape, options.peers, lambda more: data.load_postgresql(url, more))
        file = folder / "source.db"
        compare(folder, data.load_sqlite(file, shape), shape, options.peers, lambda more: data.load_sqlite(file, more))
        if not options.short:
            lengthen(folder, server.new_database(), shape, *passes)


if __name__ == "__main__":
    main()
