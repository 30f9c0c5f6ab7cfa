"""Published windows as the series that alerts and baselines are judged from."""

from collections.abc import Collection
from dataclasses import fields
from itertools import groupby

import numpy as np
import sqlalchemy as sa

from rocmon.alerts.series import Series
from rocmon.store.ledger import Ledger
from rocmon.store.reading import IS_WHOLE
from rocmon.store.schema import WHOLE, windows

_TYPES = {"window_start": np.int64, "n_labelled": np.int64, "n_unlabelled": np.int64, "final": bool}


def load_series(
    ledger: Ledger, grain: str, segment: str = WHOLE, models: Collection[str] | None = None
) -> dict[tuple[str, str], Series]:
    """By model and segment value, for some models or all."""
    names, column = [field.name for field in fields(Series)], windows.c
    values = [column.status == "final" if name == "final" else column[name] for name in names]
    query = sa.select(column.model, column.segment_value, *values).where(ledger.mine(windows), column.grain == grain)
    query = query.where(IS_WHOLE if segment == WHOLE else column.segment == segment)
    if models is not None:
        query = query.where(column.model.in_(models))
    order = column["model", "window_start"] if segment == WHOLE else column["model", "segment_value", "window_start"]
    found = {}
    for key, rows in groupby(ledger.connection.execute(query.order_by(*order)), lambda row: (row[0], row[1])):
        table = np.array([row[2:] for row in rows], np.float64).T
        found[key] = Series(
            *(array.astype(_TYPES.get(name, np.float64)) for name, array in zip(names, table, strict=True))
        )
    return found
