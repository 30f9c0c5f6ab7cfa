"""Writing many rows at once, a column at a time."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any

import numpy as np
import sqlalchemy as sa

from rocmon.arrays import Array
from rocmon.store.types import Timestamp
from rocmon.windows import datetime_of


def insert(connection: sa.Connection, table: sa.Table, columns: Mapping[str, Any]) -> None:
    """Add rows. A column is a list or an array, or one value for all rows. NaN is stored as NULL."""
    size = next((len(values) for values in columns.values() if isinstance(values, list | np.ndarray)), 0)
    if not size:
        return
    is_sqlite = connection.dialect.name == "sqlite"
    cells = [_cells(table.c[name].type, values, size, "" if is_sqlite else "Z") for name, values in columns.items()]
    target = f"{table.name} ({', '.join(map(connection.dialect.identifier_preparer.quote, columns))})"
    driver: Any = connection.connection.driver_connection
    if is_sqlite:
        driver.executemany(f"INSERT INTO {target} VALUES ({', '.join('?' * len(cells))})", zip(*cells, strict=True))
        return
    with driver.cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN") as copy:
        for row in zip(*cells, strict=True):
            copy.write_row(row)


def columns(names: str, rows: Iterable[Sequence[Any]]) -> dict[str, list[Any]]:
    """Rows as the columns that `insert` takes. Names are separated by spaces."""
    return dict(zip(names.split(), map(list, zip(*rows, strict=True)), strict=False))


def delete(connection: sa.Connection, table: sa.Table, monitor: str, names: str, keys: Sequence[Any]) -> None:
    """Remove a monitor's rows by the values of some columns, whose names are separated by spaces."""
    if keys:
        matches = [table.c[name] == sa.bindparam(f"by_{name}") for name in names.split()]
        parameters = [{f"by_{name}": value for name, value in zip(names.split(), key, strict=True)} for key in keys]
        connection.execute(table.delete().where(table.c.monitor == monitor, *matches), parameters)


def _cells(kind: sa.types.TypeEngine[Any], values: Any, size: int, zone: str) -> Sequence[Any]:
    if isinstance(values, np.ndarray):
        values = _listed(values, isinstance(kind, sa.Integer | Timestamp))
    elif not isinstance(values, list):
        values = list(repeat(values, size))
    if isinstance(kind, Timestamp):
        return [None if value is None else _timestamp(value, zone) for value in values]
    return list(map(str, values)) if isinstance(kind, sa.Date) else list(values)


def _listed(values: Array, whole: bool) -> list[Any]:
    if values.dtype.kind != "f":
        return list(values.tolist())
    missing = np.isnan(values)
    cells: list[Any] = (np.where(missing, 0, values).astype(np.int64) if whole else values).tolist()
    for place in np.flatnonzero(missing).tolist():
        cells[place] = None
    return cells


@lru_cache(maxsize=1 << 12)
def _timestamp(seconds: int, zone: str) -> str:
    return f"{datetime_of(seconds):%Y-%m-%d %H:%M:%S}{zone}"
