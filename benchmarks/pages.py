"""Time every page and interaction of the dashboard in Chromium, against a real `rocmon serve`.

    python -m benchmarks.pages [--store many|large] [--rounds N] [--scale FRACTION]

`many` is 200 models over two years of days, and `large` one model of 50 million predictions. Both are built by
ordinary passes, and kept in benchmarks/.work/. Each is timed idle, and then while the service runs pass after
pass. A time runs from the click or the navigation until the last chart has been painted. Exits 1 if a 95th
percentile misses its target.
"""

import argparse
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from playwright.sync_api import Browser, Page, sync_playwright

import rocmon
from rocmon.dashboards.pages import PAGES
from rocmon.windows import DAY, day_of
from tests.support.project import serving

WORK = Path(__file__).parent / ".work"
TARGETS_MS = {"page": 1500, "interaction": 300}
FIRST_DAY, DAYS = date(2024, 1, 1), 730
CONFIG = """
[monitors.bench]
source = "predictions.parquet"
time = "time"
label = "label"
score = "score"
model = "model"
segments = ["region"]
threshold = 0.3
every = "1s"
"""

# Resolves with the time at which the page, being no longer busy, has painted.
PAINTED = """() => new Promise((resolve) => {
    const isBusy = () => document.documentElement.hasAttribute("data-busy");
    const check = () => requestAnimationFrame(() => isBusy() ? check() : setTimeout(() => resolve(performance.now())));
    check();
})"""
# Acts as a user would, from inside the page so that Playwright's own delays are not counted.
ACT = f"""async ([selector, value]) => {{
    const target = document.querySelector(selector), start = performance.now();
    if (value === null) target.click();
    else {{
        if (target.type === "range") value = Math.round(value * target.max);
        if (target.options) value = target.options[Math.floor(value * target.length)].value;
        Object.getOwnPropertyDescriptor(Object.getPrototypeOf(target), "value").set.call(target, value);
        target.dispatchEvent(new Event(target.options ? "change" : "input", {{ bubbles: true }}));
        target.dispatchEvent(new KeyboardEvent("keydown", {{ key: "Enter", bubbles: true }}));
    }}
    return await ({PAINTED})() - start;
}}"""


@dataclass(frozen=True)
class Size:
    models: int
    rows: int


SIZES = {"many": Size(200, 200 * DAYS * 50), "large": Size(1, 50_000_000)}


def build(name: str, scale: float) -> Path:
    """Binormal scores, a tenth of them positive. Every fifth model gets worse in its last half year."""
    size, folder = SIZES[name], WORK / f"pages-{name}-{scale:g}"
    if not (folder / "rocmon.toml").exists():
        folder.mkdir(parents=True, exist_ok=True)
        models, rows = max(round(size.models * scale), 1), round(size.rows * scale / DAYS)
        random, names = np.random.default_rng(0), pa.array([f"model-{place:03}" for place in range(models)])
        regions, model = pa.array(["north", "south", "east", "west"]), np.arange(rows) % models

        def table(day: int) -> pa.Table:
            label = random.random(rows) < 0.1
            separation = np.where((model % 5 == 0) & (day > DAYS - 180), 1.0, 1.5)
            columns = {
                "time": pa.array((day_of(FIRST_DAY) + day) * DAY + random.integers(DAY, size=rows), pa.timestamp("s")),
                "model": names.take(model),
                "region": regions.take(random.integers(len(regions), size=rows)),
                "score": 1 / (1 + np.exp(2 - random.normal(label * separation))),
                "label": label,
            }
            return pa.table(columns)

        with pq.ParquetWriter(folder / "predictions.parquet", table(0).schema) as writer:
            for day in range(DAYS):
                writer.write_table(table(day))
        (folder / "rocmon.toml").write_text(CONFIG)
    (run,) = rocmon.run(folder / "rocmon.toml")
    if run.error:
        sys.exit(f"{run.error}\nRemove {folder} to build it afresh.")
    return folder


def actions(page: str, models: int, random: np.random.Generator) -> Iterator[tuple[str, str, float | str | None]]:
    """What can be done on a page: a name, an element, and its new value. A fraction is a place among its choices."""
    if page in ("trends", "roc"):
        yield "scrub", "#slider-window input", random.random()
    if page == "threshold":
        yield "drag", "#slider-cutoff input", random.random()
        yield "costs", "input[name=miss]", str(random.integers(6, 100))
    if page == "compare" and models > 1:
        yield "against", "select[aria-label=Against]", random.uniform(1 / models, 1)
    if page in ("trends", "segments", "compare"):
        yield "metric", "select[aria-label=Metric]", random.random()
    if page in ("", "alerts"):
        yield "search", "input[name=search]", "model-0"
    if page in ("", "trends", "segments", "service"):
        yield "sort", "th a", None
    if PAGES[page].about_a_model:
        yield "model", "select[aria-label=Model]", random.random()
        yield "dates", "input[name=from]", str(FIRST_DAY + timedelta(int(random.integers(1, DAYS - 7))))
        yield "grain", "select[aria-label=Grain]", random.random()
    if page in ("trends", "roc", "threshold"):
        yield "segment", "select[aria-label=Segment]", random.uniform(0.2, 1)


def check(tab: Page) -> None:
    """A small window may rightly have no curve. Any other empty state would be quick for the wrong reason."""
    if (problem := tab.query_selector(".nothing")) and "no curve" not in problem.inner_text():
        sys.exit(f"{tab.url}: {problem.inner_text()}")


def measure(browser: Browser, url: str, models: int, rounds: int) -> dict[tuple[str, str], list[float]]:
    """Milliseconds by kind and name. The first round meets empty caches, in the browser and in the service."""
    times, random = defaultdict(list), np.random.default_rng(1)
    with browser.new_context(viewport={"width": 1400, "height": 900}) as context:
        tab = context.new_page()
        for _ in range(rounds):
            for path, page in PAGES.items():
                tab.goto(f"{url}/{path}?model=model-{random.integers(models):03}", wait_until="domcontentloaded")
                times["page", page.title].append(tab.evaluate(PAINTED))
                check(tab)
                for name, selector, value in actions(path, models, random):
                    tab.wait_for_timeout(100)
                    times["interaction", f"{page.title}: {name}"].append(tab.evaluate(ACT, [selector, value]))
                    check(tab)
    return times


def report(title: str, times: dict[tuple[str, str], list[float]]) -> bool:
    print(f"\n{title:<40}{'median':>8}{'p95':>8}{'target':>8}  (ms)")
    met = True
    for (kind, name), values in sorted(times.items(), key=lambda item: item[0][0] != "page"):
        median, p95 = np.percentile(values, [50, 95])
        met &= p95 <= TARGETS_MS[kind]
        print(f"{name:<40}{median:8.0f}{p95:8.0f}{TARGETS_MS[kind]:8}{'  missed' * int(p95 > TARGETS_MS[kind])}")
    return bool(met)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--store", choices=SIZES, help="only this one")
    parser.add_argument("--rounds", type=int, default=20, help="how often each page and interaction is timed")
    parser.add_argument("--scale", type=float, default=1, help="a fraction of the full size, for a quick try")
    arguments, met = parser.parse_args(), True
    folders = {name: build(name, arguments.scale) for name in SIZES if arguments.store in (None, name)}
    with sync_playwright() as playwright:
        options = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=options)
        for name, folder in folders.items():
            models = max(round(SIZES[name].models * arguments.scale), 1)
            for state, flags in ("idle", ["--no-scheduler"]), ("during passes", []):
                with serving(folder, "serve", *flags) as service:
                    met &= report(f"{name}, {state}", measure(browser, service.url, models, arguments.rounds))
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
