"""Printing stored metrics."""

from datetime import UTC
from typing import Annotated, Any

import typer

from rocmon.cli.options import (
    DEFAULT_CONFIG,
    ConfigPath,
    First,
    Format,
    Last,
    OneModel,
    OneMonitor,
    days,
    store_snapshot,
)

_KEYS = ("monitor", "model", "segment_value", "grain")
_FIGURES = ("n", "n_labelled", "sensitivity", "specificity", "ppv", "auc")


def show(
    config: ConfigPath = DEFAULT_CONFIG,
    monitor: OneMonitor = None,
    model: OneModel = None,
    grain: Annotated[str | None, typer.Option(metavar="NAME", help="Only windows of this size.")] = None,
    segment: Annotated[str | None, typer.Option(metavar="NAME", help="Break down by this column.")] = None,
    first: First = None,
    last: Last = None,
    form: Format = "table",
) -> None:
    """Print stored metrics. The table has the main columns; CSV and JSON have all."""
    from rocmon.cli.terminal import print_rows, print_table
    from rocmon.store.monitor_store import select_metrics
    from rocmon.store.tables.windows import Selection
    from rocmon.windows import datetime_of, iso

    with store_snapshot(config) as (loaded, connection):
        result = select_metrics(connection, Selection(monitor, model, grain, days(first, last), segment))
        names = list(result.keys())
        if form != "table":
            times = {names.index(name) for name in ("window_start", "window_end", "computed_at")}
            texts = ([iso(cell) if place in times else cell for place, cell in enumerate(row)] for row in result)
            print_rows(names, texts, form)
            return
        rows = result.mappings().all()
    if not rows:
        print("No stored window matches.")
        return

    def start(row: Any) -> str:
        if row["grain"] != "hour":
            return str(row["window_date"])
        known = loaded.monitors.get(row["monitor"])
        return f"{datetime_of(row['window_start']).astimezone(known.calendar.zone if known else UTC):%Y-%m-%d %H:%M%z}"

    keys = [key for key in _KEYS if key in names and (key != "monitor" or len({row[key] for row in rows}) > 1)]
    print_table(
        [*keys, "window", "status", *_FIGURES],
        [
            [
                *(row[key] for key in keys),
                start(row),
                row["status"] + ", held" * row["held"],
                *(row[name] for name in _FIGURES),
            ]
            for row in rows
        ],
    )
