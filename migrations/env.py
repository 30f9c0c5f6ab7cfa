"""Runs migrations on the connection that rocmon passes in, or on the store that alembic.ini describes."""

from contextlib import closing
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import context

from rocmon.config import Config, load_config, urls
from rocmon.store import Store
from rocmon.store.database import VERSION_TABLE
from rocmon.store.table import metadata
from rocmon.store.types import Timestamp


def is_ours(name: str | None, kind: str, _parents: Any) -> bool:
    """The store may share its database with other tables."""
    return kind != "table" or (name or "").startswith("rocmon_")


def render(kind: str, item: Any, _context: Any) -> Any:
    """A migration must not import live code."""
    return "sa.DateTime(timezone=True)" if kind == "type" and isinstance(item, Timestamp) else False


def migrate(connection: sa.Connection) -> None:
    context.configure(
        connection, target_metadata=metadata, version_table=VERSION_TABLE, include_name=is_ours, render_item=render
    )
    context.run_migrations()


def chosen_store() -> Store:
    given = context.get_x_argument(as_dictionary=True).get("store")
    if not given and Path("rocmon.toml").exists():
        return Store.of(load_config(sources=False))
    return Store(urls.resolve(given or Config.model_fields["store"].default.get_secret_value(), Path.cwd()))


if passed := context.config.attributes.get("connection"):
    migrate(passed)
else:
    with closing(chosen_store()) as store, store.migrating() as own:
        migrate(own)
