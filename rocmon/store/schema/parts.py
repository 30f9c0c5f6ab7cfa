"""What the tables are built from."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import Text

from rocmon.store.types import Timestamp

metadata = sa.MetaData()


def key(name: str, kind: Any = Text) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def required(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def index(table: sa.Table, columns: str, where: str | None = None) -> None:
    names, condition = columns.split(), None if where is None else sa.text(where)
    name = f"{table.name}_by_{'_'.join(names[1:3])}"
    sa.Index(name, *table.c[tuple(names)], sqlite_where=condition, postgresql_where=condition)


def window_key() -> list[sa.Column[Any]]:
    return [*map(key, ("monitor", "model", "segment", "grain")), key("window_start", Timestamp)]
