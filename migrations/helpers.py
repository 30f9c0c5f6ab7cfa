"""What migrations are written with. Released ones rely on these, so add to them and change none."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import sqlalchemy as sa
from alembic import op
from alembic.operations import BatchOperations
from sqlalchemy import Double, Text

MOMENT = sa.DateTime(timezone=True)


def keys(names: str, kind: Any = Text) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, primary_key=True, autoincrement=False) for name in names.split()]


def required(names: str, kind: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names.split()]


def optional(names: str, kind: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names.split()]


def table(name: str, *groups: list[sa.Column[Any]], like: str) -> sa.Table:
    """A new table, which the accounts that may use the table `like` may use in the same ways."""
    created = op.create_table(name, *chain(*groups))
    if op.get_bind().dialect.name == "postgresql":
        grants = sa.text("""
            SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE CAST(CAST(grantee AS regrole) AS text) END
            FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner))) WHERE oid = to_regclass(:like)""")
        for privilege, role in op.get_bind().execute(grants, {"like": like}).all():
            op.get_bind().execute(sa.text(f"GRANT {privilege} ON {name} TO {role}".replace(":", r"\:")))
    return created


def index(table_name: str, columns: str, where: str | None = None) -> None:
    condition = None if where is None else sa.text(where)
    name = f"{table_name}_by_{'_'.join(columns.split()[1:3])}"
    op.create_index(name, table_name, columns.split(), sqlite_where=condition, postgresql_where=condition)


@contextmanager
def altering(name: str) -> Iterator[BatchOperations]:
    """Views over the table stay, whoever made them. SQLite copies the table, and must not check them meanwhile."""
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    if is_sqlite:
        op.execute("PRAGMA legacy_alter_table = ON")
    with op.batch_alter_table(name) as batch:
        yield batch
    if is_sqlite:
        op.execute("PRAGMA legacy_alter_table = OFF")


def add_window_columns(names: str, kind: Any = Double) -> None:
    """Add columns to the windows, and at the end of the three views of metrics."""
    for column in optional(names, kind):
        op.add_column("rocmon_internal_windows", column)
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    for view, prefix in ("rocmon_metrics", ""), ("rocmon_segment_metrics", ""), ("rocmon_latest", "w."):
        query = sa.inspect(op.get_bind()).get_view_definition(view)
        added = "".join(f", {prefix}{name}" for name in names.split())
        query = re.sub(r"(?s).*?(SELECT .*?)(?=\s+FROM )", rf"\1{added}", query, count=1)
        if is_sqlite:
            op.execute(f"DROP VIEW {view}")
        op.get_bind().exec_driver_sql(f"CREATE {'' if is_sqlite else 'OR REPLACE '}VIEW {view} AS {query}")
