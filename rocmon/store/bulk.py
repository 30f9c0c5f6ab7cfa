"""Writing many rows at once, a column at a time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy import Integer

from rocmon.arrays import Array
from rocmon.store.types import Timestamp

# Before 3.32, SQLite took no more parameters in one statement.
_SQLITE_PARAMETERS = 999


def insert(connection: sa.Connection, table: sa.Table, columns: Mapping[str, object]) -> None:
    """Add rows. A column is a list or an array, or one value for all rows. NaN is stored as NULL."""
    size = next((len(values) for values in columns.values() if isinstance(values, list | np.ndarray)), 0)
    if not size:
        return
    is_sqlite = connection.dialect.name == "sqlite"
    cells = np.empty((size, len(columns)), object)
    for place, (name, values) in enumerate(columns.items()):
        array = (
            values
            if isinstance(values, np.ndarray)
            else np.array(values if isinstance(values, list) else [values], object)
        )
        cells[:, place] = _for_driver(table.c[name].type, array, is_sqlite)
    target = f"{table.name} ({', '.join(map(connection.dialect.identifier_preparer.quote, columns))})"
    driver: Any = connection.connection.driver_connection
    if is_sqlite:
        # Each statement gives up the interpreter's lock and must win it back, so each carries many rows.
        # OR FAIL leaves the undoing to the transaction, and spares each statement a journal of its own.
        many = _SQLITE_PARAMETERS // len(columns)
        for rows, count in zip(np.split(cells, [size - size % many]), (many, 1), strict=True):
            marks = ", ".join([f"({', '.join('?' * len(columns))})"] * count)
            driver.executemany(
                f"INSERT OR FAIL INTO {target} VALUES {marks}", rows.reshape(-1, count * len(columns)).tolist()
            )
        return
    with driver.cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN") as copy:
        for row in cells.tolist():
            copy.write_row(row)


def _for_driver(kind: sa.types.TypeEngine[Any], values: Array, is_sqlite: bool) -> Array:
    if isinstance(kind, Timestamp | sa.Date):
        distinct, places = np.unique(values.astype(np.int64), return_inverse=True)
        texts = np.datetime_as_string(
            distinct.astype("datetime64[D]" if isinstance(kind, sa.Date) else "datetime64[s]")
        )
        zone = "" if is_sqlite or isinstance(kind, sa.Date) else "Z"
        return np.asarray(np.array([text.replace("T", " ") + zone for text in texts.tolist()], object)[places])
    if is_sqlite:
        # SQLite itself stores NaN as NULL, and a whole float as an integer. Its driver is slow with None and bool.
        return values.astype(np.int8) if values.dtype == bool else values
    if values.dtype.kind != "f":
        return values
    missing = np.isnan(values)
    numbers = np.where(missing, 0, values).astype(np.int64) if isinstance(kind, Integer) else values
    return np.where(missing, np.array(None), numbers)
