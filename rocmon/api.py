"""Running passes and reading results from Python."""

# Without this, `inspect.signature` fails on the annotations that name pandas.
from __future__ import annotations

from collections.abc import Iterable
from contextlib import closing
from datetime import date, datetime
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from rocmon.config.loading import ConfigOrPath, as_config
from rocmon.config.models import chosen_monitors
from rocmon.errors import ConfigError
from rocmon.pipeline.run import run_all
from rocmon.store import Store
from rocmon.store.monitor_store import select_metrics
from rocmon.store.tables.passes import Pass
from rocmon.store.tables.windows import PublishedWindows, Selection
from rocmon.store.types import Timestamp
from rocmon.windows import Span

if TYPE_CHECKING:
    import pandas as pd


def run(
    config: ConfigOrPath = "rocmon.toml", *, monitors: Iterable[str] = (), now: datetime | None = None
) -> list[Pass]:
    """Run one pass of every monitor, or of those named, and return how each went.

    The store is created or upgraded first. A monitor that fails does not raise: its `outcome` is "failed"
    and its `error` says why. `now` stands in for the clock, and needs a time zone.
    """
    if now and not now.tzinfo:
        raise ConfigError("now needs a time zone, as in datetime(2026, 3, 1, tzinfo=UTC).")
    config = as_config(config)
    names = chosen_monitors(config, [monitors] if isinstance(monitors, str) else monitors)
    with closing(Store.of(config)) as store:
        return run_all(config, store, names, now)


def read_metrics(
    config: ConfigOrPath = "rocmon.toml",
    *,
    monitor: str | None = None,
    model: str | None = None,
    grain: str | None = None,
    segment: str | None = None,
    start: date | str | None = None,
    end: date | str | None = None,
) -> pd.DataFrame:
    """Rows of `rocmon_metrics`, or of `rocmon_segment_metrics` if a segment is named.

    `start` and `end` are the first and the last `window_date` wanted. Undefined values are missing.
    """
    selection = Selection(monitor, model, grain, Span.between(_date(start), _date(end)), segment)
    with closing(Store.of(as_config(config, sources=False))) as store, store.snapshot() as connection:
        return _as_frame(select_metrics(connection, selection))


def _date(value: date | str | None) -> date | None:
    try:
        return None if value is None else date.fromisoformat(str(value)[:10])
    except ValueError:
        raise ConfigError(f'"{value}" is not a date. Write it like 2026-03-01.') from None


def _as_frame(result: sa.CursorResult[Any]) -> pd.DataFrame:
    """Rows of windows with UTC timestamps, integer counts that can be missing, and NaN for undefined values."""
    import pandas as pd

    frame = pd.DataFrame(result.all(), columns=list(result.keys()))
    for name in frame:
        column = PublishedWindows.table.c[str(name)]
        if isinstance(column.type, Timestamp):
            frame[name] = pd.to_datetime(frame[name].astype("int64"), unit="s", utc=True)
        elif isinstance(column.type, sa.Integer):
            frame[name] = frame[name].astype("Int64" if column.nullable else "int64")
        elif isinstance(column.type, sa.Double):
            frame[name] = frame[name].astype("float64")
    return frame
