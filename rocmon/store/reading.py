"""Published metrics, for people and programs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from rocmon.config import Settings
from rocmon.errors import ConfigError, did_you_mean, listing
from rocmon.store.schema import METRICS_COLUMNS, models, monitors, windows
from rocmon.store.types import Timestamp
from rocmon.windows import ALL_TIME, GRAINS, Span, date_of

if TYPE_CHECKING:
    import pandas as pd

IS_WHOLE = windows.c.segment == sa.literal_column("''")
"""Spelled out and not bound, so that the planner can use the partial index."""


@dataclass(frozen=True)
class Selection:
    """Which windows are wanted. None leaves a choice open."""

    monitor: str | None = None
    model: str | None = None
    grain: str | None = None
    days: Span = ALL_TIME
    """Those on which the windows start."""
    segment: str | None = None
    """None is the whole model."""


def select_metrics(connection: sa.Connection, selection: Selection) -> sa.CursorResult[Any]:
    """Rows of `rocmon_metrics`, or of `rocmon_segment_metrics`. A name that the store lacks is an error."""
    check_names(connection, selection)
    names, order = list(METRICS_COLUMNS), ["monitor", "model", "grain", "window_start"]
    conditions = [
        windows.c.window_date >= date_of(selection.days.start),
        windows.c.window_date < date_of(selection.days.end),
    ]
    conditions += [
        windows.c[key] == value for key in ("monitor", "model", "grain") if (value := getattr(selection, key))
    ]
    if selection.segment:
        names[2:2] = "segment", "segment_value"
        order.insert(3, "segment_value")
    conditions.append(windows.c.segment == selection.segment if selection.segment else IS_WHOLE)
    query = sa.select(*windows.c[tuple(names)]).where(*conditions).order_by(*windows.c[tuple(order)])
    return connection.execute(query)


def check_names(connection: sa.Connection, selection: Selection) -> None:
    stored = connection.execute(sa.select(models.c.monitor, models.c.model)).all()
    known = {
        "monitor": set(connection.scalars(sa.select(monitors.c.monitor))),
        "model": {model for monitor, model in stored if selection.monitor in {None, monitor}},
        "grain": set(GRAINS),
        "segment": {
            segment
            for (settings,) in connection.execute(
                sa.select(monitors.c.settings).where(monitors.c.settings.is_not(None))
            )
            for segment in Settings.model_validate_json(settings).segments
        },
    }
    for key, names in known.items():
        if (name := getattr(selection, key)) and name not in names:
            has = listing(sorted(names)) or "none"
            raise ConfigError(f'The store has no {key} "{name}". It has: {has}.{did_you_mean(name, names)}')


def as_frame(result: sa.CursorResult[Any]) -> "pd.DataFrame":
    """Rows of windows with UTC timestamps, integer counts that can be missing, and NaN for undefined values."""
    import pandas as pd

    frame = pd.DataFrame(result.all(), columns=list(result.keys()))
    for name in frame:
        column = windows.c[str(name)]
        if isinstance(column.type, Timestamp):
            frame[name] = pd.to_datetime(frame[name].astype("int64"), unit="s", utc=True)
        elif isinstance(column.type, sa.Integer):
            frame[name] = frame[name].astype("Int64" if column.nullable else "int64")
        elif isinstance(column.type, sa.Double):
            frame[name] = frame[name].astype("float64")
    return frame
