"""A pass into a store that is thrown away, to see what a configuration would do."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from rocmon.config import Config, Monitor
from rocmon.pipeline.progress import Progress
from rocmon.pipeline.read import plan
from rocmon.pipeline.run import Run, run_pass
from rocmon.policy import WindowPolicy
from rocmon.schedule import next_pass
from rocmon.sources import open_source
from rocmon.store import Store
from rocmon.store.ledger import Ledger
from rocmon.store.reading import IS_WHOLE
from rocmon.store.schema import windows
from rocmon.windows import DAY, date_of

COLUMNS = ("model", "from", "to", "rows", "positive", "negative", "unlabelled", "rejected")
_PASSES_SAMPLED = 50


@dataclass(frozen=True)
class Check:
    run: Run
    models: Sequence[Sequence[Any]] = ()
    """One row of COLUMNS for each model."""
    rows_a_day: int = 0
    advice: Sequence[str] = ()


def check_monitor(config: Config, name: str, progress: Progress) -> Check:
    monitor = config.monitors[name]
    with tempfile.TemporaryDirectory() as folder:
        url = sa.URL.create("sqlite", database=str(Path(folder, "check.db")))
        with closing(Store(url.render_as_string())) as store:
            run = run_pass(config, store, name, None, progress)
            if run.error:
                return Check(run)
            with store.snapshot() as connection:
                ledger = Ledger(connection, name)
                with closing(open_source(monitor, ledger.state().sliceable)) as source:
                    advice = list(_advice(monitor, source.sliceable, source.lacks_index()))
                stretches = ledger.stretches()
                due = (
                    plan.due(stretches, WindowPolicy(monitor, run.started_at), monitor.recheck)
                    if source.sliceable
                    else stretches
                )
                a_day = sum(each.n for each in due) * _passes_a_day(monitor)
                if monitor.recheck and _passes_a_day(monitor) >= DAY / monitor.recheck:
                    a_day = max(a_day, run.rows_read * DAY / monitor.recheck)
                return Check(run, _models(connection, monitor), round(a_day), advice)


def _models(connection: sa.Connection, monitor: Monitor) -> list[Sequence[Any]]:
    column, calendar = windows.c, monitor.calendar
    counts = map(sa.func.sum, column["n", "positives", "negatives", "n_unlabelled", "n_rejected"])
    query = sa.select(column.model, sa.func.min(column.window_date), sa.func.max(column.window_end), *counts)
    query = query.where(IS_WHOLE, column.grain == monitor.grains[0]).group_by(column.model).order_by(column.model)
    return [
        (model, str(first), str(date_of(calendar.day_at(end - 1))), *totals)
        for model, first, end, *totals in connection.execute(query)
    ]


def _passes_a_day(monitor: Monitor) -> float:
    first = last = next_pass(monitor, datetime.now(UTC))
    for _ in range(_PASSES_SAMPLED):
        last = next_pass(monitor, last)
    return _PASSES_SAMPLED * timedelta(days=1) / (last - first)


def _advice(monitor: Monitor, sliceable: bool, lacks_index: bool) -> Iterator[str]:
    if monitor.table or monitor.query:
        if not sliceable:
            yield f'The times in "{monitor.time}" do not sort by date, so each pass reads every row.'
        elif lacks_index:
            yield f'The table has no index on "{monitor.time}", so each pass scans all of it. Add one.'
