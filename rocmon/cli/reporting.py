"""The report for a review."""

from pathlib import Path
from typing import Annotated

import typer

from rocmon.cli.options import DEFAULT_CONFIG, ConfigPath, First, Last, OneMonitor, Provisional, days, store_snapshot
from rocmon.errors import ConfigError, listing
from rocmon.outputs import write_output


def report(
    config: ConfigPath = DEFAULT_CONFIG,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model, or MONITOR/MODEL. Needed if there are several.")
    ] = None,
    monitor: OneMonitor = None,
    first: First = None,
    last: Last = None,
    grain: Annotated[
        str | None, typer.Option(metavar="NAME", help="The windows of the charts. The finest readable by default.")
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="PATH", help="The file to write.")] = Path(
        "rocmon-report.html"
    ),
    provisional: Provisional = False,
) -> None:
    """Write one model's performance over some dates as one HTML file, for a review."""
    from rocmon.comparison.sides import find_models
    from rocmon.dashboards.data.snapshot import Snapshot
    from rocmon.dashboards.reports.report import report_document
    from rocmon.dashboards.view import View
    from rocmon.windows import current_moment, date_of

    span = days(first, last)
    with store_snapshot(config) as (_, connection):
        found = find_models(connection, [model] if model else (), monitor)
        if len(found) != 1:
            has = listing(sorted({key.model for key in found})) or "none"
            raise ConfigError(f"A report is about one model. Name it with --model. The store has: {has}.")
        choices = {"monitor": found[0].monitor, "model": found[0].model, "grain": grain or ""}
        choices["provisional"] = "yes" * provisional
        choices |= {"from": str(date_of(span.start)), "to": str(date_of(span.end - 1))}
        view = View("", "", choices, Snapshot(connection), current_moment())
        if grain and grain != view.scope.grain:
            raise ConfigError(f'The monitor has no grain "{grain}". It has: {listing(view.scope.settings.grains)}.')
        write_output(output, report_document(view), "HTML")
    print(f"Wrote {output}")
