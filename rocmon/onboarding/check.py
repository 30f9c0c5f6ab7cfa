"""A pass into a store that is thrown away, to see what a configuration would do."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import sqlalchemy as sa

from rocmon.config import Config, Monitor
from rocmon.onboarding.outlook import outlook
from rocmon.pipeline.progress import Progress
from rocmon.pipeline.read import plan
from rocmon.pipeline.run import run_pass
from rocmon.policy import WindowPolicy
from rocmon.schedule import next_pass
from rocmon.sources import open_source
from rocmon.store import MonitorStore, Store
from rocmon.store.tables.passes import Pass
from rocmon.windows import DAY, date_of

COLUMNS = ("model", "from", "to", "rows", "positive", "negative", "unlabelled", "rejected")
_PASSES_SAMPLED = 50


@dataclass(frozen=True)
class Check:
    run: Pass
    models: Sequence[Sequence[object]] = ()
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
                own = MonitorStore(connection, name)
                with closing(open_source(monitor, own.state.get().sliceable)) as source:
                    advice = [*_advice(monitor, source.sliceable, source.lacks_index()), *outlook(own, monitor)]
                due = own.checked_spans.all()
                if source.sliceable:
                    due = plan.due(due, WindowPolicy(monitor, run.started_at), monitor.recheck)
                a_day = sum(each.n for each in due) * _passes_a_day(monitor)
                if monitor.recheck and _passes_a_day(monitor) >= DAY / monitor.recheck:
                    a_day = max(a_day, run.rows_read * DAY / monitor.recheck)
                return Check(run, _models(own, monitor), round(a_day), advice)


def _models(store: MonitorStore, monitor: Monitor) -> list[Sequence[object]]:
    rows = store.windows.totals(monitor.grains[0], ["n", "positives", "negatives", "n_unlabelled", "n_rejected"])
    return [
        (model, str(first), str(date_of(monitor.calendar.day_at(end - 1))), *totals)
        for model, first, end, *totals in rows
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
