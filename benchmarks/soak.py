"""A real `rocmon serve` through thousands of passes, with rows and labels arriving and clients on its pages.

Prints its memory, connections and store as it goes, and exits with 1 if a pass or a page failed.
"""

import argparse
import json
import random
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks import data
from benchmarks.timing import Setup, print_header, print_row, scratch
from rocmon.dashboards.pages import PAGES
from tests.support.project import Running, fetch, serving
from tests.support.servers import Postgres, execute, wait_for

CLIENTS = 10
SHAPE = data.Shape(rows=20_000, days=60, models=3, regions=3)
ARRIVALS = (
    "INSERT INTO predictions SELECT 0, now(), 'model_' || n % 3, 'region_0', random() FROM generate_series(1, 3) AS n",
    "UPDATE predictions SET label = (random() < score)::int WHERE label IS NULL AND ts < now() - interval '5 s'",
)


def look(service: Running) -> None:
    """Ask for a page as the browser does."""
    choices = f"model=model_{random.randrange(SHAPE.models)}&grain={random.choice(['day', 'week'])}"
    request = {"page": random.choice(list(PAGES)), "query": choices, "serial": 0, "approximate": False}
    outputs = [("menu", "children"), ("page", "children"), ("router", "answer")]
    body = {
        "output": f"..{'...'.join(map('.'.join, outputs))}..",
        "outputs": [{"id": name, "property": part} for name, part in outputs],
        "inputs": [{"id": "router", "property": "request", "value": request}],
    }
    url = f"{service.url}/_dash-update-component"
    status, text = fetch(url, {"Content-Type": "application/json"}, json.dumps(body).encode())
    assert (status, "card nothing" in text) == (200, False), (request, text[-500:])


def soak(folder: Path, server: Postgres, kind: str, passes: int) -> bool:
    source = data.load_postgresql(server.new_database(), SHAPE)
    store = server.new_database() if kind == "postgresql" else None
    setup = Setup(folder, source, store=store, grains=None, segments=["region"], every="0.05s")
    stop, failures, looks = threading.Event(), [], []

    def repeat(action: Callable[[], object], pause: float) -> None:
        while not stop.wait(random.uniform(0, 2 * pause)):
            try:
                action()
            except Exception as error:
                failures.append(error)

    def one(sql: str) -> int:
        return next(iter(setup.query(sql)[0].values()))

    size = "pg_database_size(current_database())" if store else "page_count * page_size"
    size += "" if store else " FROM pragma_page_count, pragma_page_size"
    print_header(f"Passes, {kind} store", "Pages", "Memory, MB", "Open files", "Threads", "Store less tallies, MB")
    with serving(setup.folder, "serve") as service:
        wait_for(lambda: "read " in service.log)
        actions = [(lambda: execute(source, *ARRIVALS), 0.1)] + [(lambda: looks.append(look(service)), 2)] * CLIENTS
        for action in actions:
            threading.Thread(target=repeat, args=action, daemon=True).start()
        processes = [Path(f"/proc/{pid}") for pid in (service.process.pid, service.worker_pid)]
        for goal in range(passes // 8, passes + 1, passes // 8):
            while one("SELECT max(id) FROM rocmon_runs") < goal:
                time.sleep(1)
            memory = sum(int((each / "status").read_text().split("VmRSS:")[1].split()[0]) * 1024 for each in processes)
            overhead = one(f"SELECT {size}") - one("SELECT sum(length(tally)) FROM rocmon_internal_tallies")
            counts = (sum(len(list((each / part).iterdir())) for each in processes) for part in ("fd", "task"))
            print_row(goal, len(looks), f"{memory / 1e6:.0f}", *counts, f"{overhead / 1e6:.1f}")
        stop.set()
        failures += [line for line in service.log.splitlines() if " error " in line or "Traceback" in line]
    print(f"\n{len(failures)} failures", *failures[:10], sep="\n")
    return not failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passes", type=int, default=2000)
    parser.add_argument("--stores", nargs="+", choices=["sqlite", "postgresql"], default=["sqlite", "postgresql"])
    options = parser.parse_args()
    with scratch() as folder, Postgres.running(settings=()) as server:
        results = [soak(folder, server, kind, options.passes) for kind in options.stores]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
