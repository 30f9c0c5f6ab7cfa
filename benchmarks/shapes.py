"""rocmon on other shapes of data and on each engine, through each interface but the pages."""

import argparse
import sys
import time
from contextlib import ExitStack
from functools import cache
from unittest.mock import patch

import rocmon
from benchmarks import data
from benchmarks.data import Shape
from benchmarks.timing import Setup, print_header, print_row, scratch, timed
from rocmon.sources.sql.database import Server
from tests.support.servers import MariaDB, Postgres, execute

MEDIUM = Shape(rows=2_000_000)
JOIN = "SELECT p.ts, p.model, p.score, l.label FROM predictions AS p LEFT JOIN labels AS l ON l.id = p.id"
BILLION = """
    SELECT toDateTime('2026-01-01 00:00:00', 'UTC') + intDiv(number, 129) AS ts,
           ['a', 'b', 'c', 'd'][number % 4 + 1] AS model,
           intHash32(number) % 10 = 0 AS label,
           (intHash64(number) / 18446744073709551616 + 0.4 * label) / 1.4 AS score
    FROM numbers_mt(1000000000)
"""
# Each is a name, an engine, a shape and keys of the monitor. All publish days, weeks and months.
CASES = [
    ("1,000 rows", "postgresql", Shape(rows=1000), {}),
    ("1,000 models, 2M rows", "postgresql", Shape(rows=2_000_000, models=1000), {}),
    (
        "Hours for two years, 2M rows",
        "postgresql",
        Shape(rows=2_000_000, days=730),
        {"grains": ["hour", "day", "week", "month"]},
    ),
    ("One window of 20M rows", "postgresql", Shape(rows=20_000_000, days=1, models=1), {}),
    ("200 segment values, 2M rows", "postgresql", Shape(rows=2_000_000, regions=200), {"segments": ["region"]}),
    ("0.01% prevalence, 2M rows", "postgresql", Shape(rows=2_000_000, prevalence=0.0001), {}),
    ("Scores of 2 decimals, 2M rows", "postgresql", Shape(rows=2_000_000, decimals=2), {}),
    ("A join, 2M rows", "postgresql", MEDIUM, {"table": None, "query": JOIN}),
    ("`id`, 2M rows", "postgresql", MEDIUM, {"id": "id"}),
    ("`score_digits = 3`, 2M rows", "postgresql", MEDIUM, {"score_digits": 3}),
    *(
        (f"{engine}, 2M rows", engine, MEDIUM, {})
        for engine in ("postgresql", "sqlite", "mariadb", "duckdb", "clickhouse", "parquet", "csv")
    ),
]


def seconds(function, *arguments) -> float:
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def time_interfaces(name: str, setup: Setup) -> None:
    first = setup.first_pass()
    python = f"import rocmon; rocmon.read_metrics({str(setup.path)!r})"
    commands = [setup.command("show", "--model", "model_0"), setup.command("status"), [sys.executable, "-c", python]]
    timings = [setup.next_pass(), *map(timed, commands)]
    queries = [
        "SELECT * FROM rocmon_latest",
        "SELECT * FROM rocmon_roc_points WHERE monitor = 'bench' AND model = 'model_0' AND grain = 'month'",
    ]
    figures = [timing.seconds for timing in timings] + [max(seconds(setup.query, query) for query in queries)]
    windows = first.output.split("wrote ")[1].split()[0]
    print_row(
        name, windows, f"{first.seconds:.1f}", f"{first.megabytes:,.0f}", *(f"{figure:.2f}" for figure in figures)
    )


def time_a_billion(folder) -> None:
    """rocmon's share is the time in which none of its reads was running."""
    url = f"clickhousedb://?interface=chdb&path={folder}/billion"
    setup = Setup(folder, url, table=None, query=BILLION, score_digits=3, timeout="1h", grains=None)
    fetch, sent, waits = Server.fetch, [], []

    def watched(*arguments):
        started = time.perf_counter()
        chunks = list(fetch(*arguments))
        waits.append((started, time.perf_counter()))
        sent.extend(len(columns[0]) for columns in chunks)
        yield from chunks

    with patch.object(Server, "fetch", watched):
        (run,) = rocmon.run(setup.path)
    assert run.rows_read == 10**9, run
    (bound,) = setup.query("SELECT max(auc_error) AS most FROM rocmon_metrics")
    scan = seconds(execute, url, f"SELECT count(), sum(score) FROM ({BILLION})")
    print(f"\n{run}, from {sum(sent):,} rows of counts. auc_error is at most {bound['most']:.5f}.")
    reading, reached = 0.0, 0.0
    for start, end in sorted(waits):
        reading, reached = reading + max(end - max(start, reached), 0), max(end, reached)
    print(f"At most {run.duration_s - reading:.1f} s of that is rocmon's. The bare count and sum take {scan:.1f} s.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the cases that have one of these in their name")
    words = parser.parse_args().words
    with scratch() as folder, ExitStack() as servers:
        postgres = cache(lambda: servers.enter_context(Postgres.running(settings=())))
        loaders = {
            "postgresql": lambda shape: data.load_postgresql(postgres().new_database(), shape),
            "sqlite": lambda shape: data.load_sqlite(folder / "source.db", shape),
            "mariadb": lambda shape: data.load_mariadb(servers.enter_context(MariaDB.running()).new_database(), shape),
            "duckdb": lambda shape: data.load_duckdb(folder / "source.duckdb", shape),
            "clickhouse": lambda shape: data.load_clickhouse(folder / "clickhouse", shape),
            "parquet": lambda shape: data.write_file(folder / "source.parquet", shape),
            "csv": lambda shape: data.write_file(folder / "source.csv", shape),
        }
        source = cache(lambda engine, shape: loaders[engine](shape))
        print_header("Shape", "Windows", "First pass", "MB", "Next pass", "`show`", "`status`", "`read_metrics`", "SQL")
        for name, engine, shape, keys in CASES:
            if not words or any(word in name for word in words):
                if keys.get("query") == JOIN:
                    labels = "CREATE TABLE labels AS SELECT id, label FROM predictions"
                    execute(source(engine, shape), labels, "ALTER TABLE labels ADD PRIMARY KEY (id)", "VACUUM ANALYZE")
                time_interfaces(name, Setup(folder, source(engine, shape), **{"grains": None} | keys))
        if not words or "billion" in words:
            time_a_billion(folder)


if __name__ == "__main__":
    main()
