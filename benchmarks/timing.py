"""Timing whole processes."""

import compileall
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.peers import WORK
from tests.support.project import toml
from tests.support.servers import execute

ROCMON = Path(sys.executable).with_name("rocmon")


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    """The sum of the peaks of the process and its children."""
    output: str


def timed(command: Sequence[object], repeats: int = 1, before: Callable[[], object] = lambda: None) -> Timing:
    """The median time and the largest memory of some runs."""
    runs = []
    for _ in range(repeats):
        before()
        runs.append(_once(list(map(str, command))))
    seconds = statistics.median(run.seconds for run in runs)
    return Timing(seconds, max(run.megabytes for run in runs), runs[-1].output)


def _once(command: list[str]) -> Timing:
    peaks: dict[str, int] = {}
    ended, started = threading.Event(), time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def watch() -> None:
        while not ended.wait(0.05):
            with suppress(OSError, IndexError):
                lists = Path(f"/proc/{process.pid}/task").glob("*/children")
                for pid in [str(process.pid), *(child for found in lists for child in found.read_text().split())]:
                    peaks[pid] = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])

    threading.Thread(target=watch).start()
    output, errors = process.communicate()
    seconds = time.perf_counter() - started
    ended.set()
    if process.returncode and command[1:2] != ["status"]:
        sys.exit(f"{command} failed:\n{errors}")
    return Timing(seconds, sum(peaks.values()) * 1024 / 1e6, output)


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder for one benchmark's files. rocmon is compiled first, as installing it does, and as the peers are."""
    for package in "rocmon", "dashboards", "migrations":
        compileall.compile_dir(WORK.parents[1] / package, quiet=1)
    WORK.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        yield Path(folder)


class Setup:
    """A configuration in a folder of its own, with a SQLite store unless another is given."""

    def __init__(self, parent: Path, source: str, store: str | None = None, **keys: object) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=parent))
        self.path, self.store = self.folder / "rocmon.toml", self.folder / "rocmon.db"
        self._url = store or f"sqlite:///{self.store}"
        usual = {"source": source, "table": "predictions" if "://" in source else None, "time": "ts"}
        usual |= {"label": "label", "score": "score", "model": "model", "grains": ["day"]}
        lines = [f"{key} = {toml(value)}" for key, value in (usual | keys).items() if value is not None]
        self.path.write_text("\n".join([f"store = {toml(self._url)}", "[monitors.bench]", *lines]))

    def command(self, *words: object) -> list[object]:
        return [ROCMON, *words, "-c", self.path]

    def first_pass(self, repeats: int = 1) -> Timing:
        return timed(self.command("run"), repeats, lambda: self.store.unlink(missing_ok=True))

    def next_pass(self, repeats: int = 1) -> Timing:
        """Each run starts from the store as it is now."""
        saved = shutil.copy(self.store, self.folder / "saved.db")
        return timed(self.command("run"), repeats, lambda: (shutil.copy(saved, self.store), os.sync()))

    def query(self, sql: str) -> list[dict[str, object]]:
        return [row._asdict() for row in execute(self._url, sql)]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))
