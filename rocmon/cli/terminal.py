"""Printing to people: progress bars, tables and the outcome of passes."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import orjson
import typer

from rocmon.config import Config
from rocmon.config.models import chosen_monitors
from rocmon.errors import RocmonError, printable
from rocmon.export import write_csv
from rocmon.pipeline.progress import Progress
from rocmon.pipeline.run import run_all
from rocmon.store import Store
from rocmon.store.tables.passes import Pass
from rocmon.windows import Span

_WARNINGS_OF_A_KIND = 5


@contextmanager
def progress_bars() -> Iterator[Callable[[str], Progress]]:
    """Gives each monitor's pass a bar, if there is a terminal to draw it on."""
    if not sys.stderr.isatty():
        yield lambda _: Progress()
        return
    from rich import progress
    from rich.console import Console

    title = progress.TextColumn("{task.description}", markup=False)
    columns = title, progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn()
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bars:

        def bar(name: str) -> Progress:
            task = bars.add_task(f"Connecting {name}", total=None)
            return Progress(
                lambda stage, done, total: bars.update(
                    task, description=f"{stage} {name}", completed=done, total=total + 1
                )
            )

        yield bar


def run_and_report(config: Config, monitors: Iterable[str] = (), trusted: Span | None = None) -> None:
    names = chosen_monitors(config, monitors)
    with closing(Store.of(config)) as store, progress_bars() as bar:
        runs = run_all(config, store, names, progress=bar, trusted=trusted)
    report(runs)
    if trusted and any(run.outcome == "busy" for run in runs):
        raise RocmonError("Nothing was recomputed there. Try again when that pass has ended.")


def report(runs: Sequence[Pass]) -> None:
    """Say how each pass went, and exit with 1 if one failed."""
    for run in runs:
        print("\n".join(map(printable, str(run).splitlines())), file=sys.stderr if run.error else sys.stdout)
        print_warnings(run)
    if any(run.error for run in runs):
        raise typer.Exit(1)


def print_warnings(run: Pass) -> None:
    for kind in dict.fromkeys(warning.kind for warning in run.warnings):
        warnings = [printable(str(warning)) for warning in run.warnings if warning.kind == kind]
        if (more := len(warnings) - _WARNINGS_OF_A_KIND) > 0:
            warnings[_WARNINGS_OF_A_KIND:] = [f"The same goes for {more:,} more models."]
        print(*(f"  {warning}" for warning in warnings), sep="\n")


def print_table(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Aligned columns, which no terminal's width cuts short. An undefined value is a dash."""
    rows = list(rows)
    cells = [list(names), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    is_text = [any(isinstance(row[place], str) for row in rows) for place in range(len(names))]
    for line in cells:
        fitted = (c.ljust(w) if left else c.rjust(w) for c, w, left in zip(line, widths, is_text, strict=True))
        print("  ".join(fitted).rstrip())


def print_rows(names: Sequence[str], rows: Iterable[Sequence[Any]], form: str) -> None:
    """In any of the forms that `--format` takes."""
    if form == "table":
        print_table(names, rows)
    elif form == "csv":
        write_csv(sys.stdout, names, rows)
    else:
        print_json([dict(zip(names, row, strict=True)) for row in rows])


def print_json(value: object) -> None:
    print(orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_NON_STR_KEYS).decode())


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else printable(str(value))
