"""Opening the store, bringing it up to date, and sharing it between processes."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from rocmon.config import Config
from rocmon.config.urls import describe
from rocmon.errors import StoreError, cause

if TYPE_CHECKING:
    from alembic.config import Config as AlembicConfig

VERSION_TABLE = "rocmon_internal_version"
_MIGRATIONS = "rocmon.migrations"
_SQLITE_PATIENCE = 600


class EmptyStoreError(StoreError):
    """No pass has created the store yet."""


class Store:
    def __init__(self, url: str) -> None:
        self.name = describe(url)
        parsed = sa.make_url(url)
        self._file = Path(parsed.database or "") if parsed.get_backend_name() == "sqlite" else None
        defaults: dict[str, Any] = {"connect_timeout": 10, "application_name": "rocmon", "keepalives_idle": 60}
        defaults |= {"tcp_user_timeout": 120_000, "client_encoding": "utf8"}
        if self._file:
            defaults = {"timeout": _SQLITE_PATIENCE}
        # Transactions are begun by hand, because Python's sqlite3 would leave out schema changes.
        self._engine = sa.create_engine(
            parsed,
            isolation_level="AUTOCOMMIT",
            connect_args={name: value for name, value in defaults.items() if name not in parsed.query},
            pool_pre_ping=True,
            max_overflow=-1,
            hide_parameters=True,
        )

    @classmethod
    def of(cls, config: Config) -> Store:
        return cls(config.store.get_secret_value())

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def connect(self) -> Iterator[sa.Connection]:
        """A connection on which each statement stands alone, unless it is in a `transaction`."""
        try:
            with self._engine.connect() as connection:
                yield connection
        except (SQLAlchemyError, self._engine.dialect.loaded_dbapi.Error) as error:
            raise StoreError(f"The store {self.name} failed: {cause(error)}. {self._advice(error)}") from None

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """One consistent view of an up-to-date store."""
        missing = self._file and not self._file.exists()
        if not missing:
            with self.connect() as connection, transaction(connection, write=False):
                if (revision := self._revision(connection)) == _revisions()[-1]:
                    yield connection
                    return
                if revision:
                    raise StoreError(f"The store {self.name} is from an older release. Run `rocmon migrate`.")
        raise EmptyStoreError(f"The store {self.name} has no results yet. Run `rocmon run` first.")

    def upgrade(self) -> bool:
        """Create the store or bring it up to date, wholly or not at all. Says whether there was need to."""
        with self.connect() as connection:
            if self._revision(connection) == _revisions()[-1]:
                return False
        from alembic import command

        with self.migrating() as connection:
            command.upgrade(alembic_config(connection), "head")
        return True

    @contextmanager
    def migrating(self) -> Iterator[sa.Connection]:
        """A transaction that no other migration runs beside."""
        with self.connect() as connection:
            # A database that holds anything else keeps its own journal mode.
            if self._file and not connection.exec_driver_sql("SELECT count(*) FROM sqlite_master").scalar():
                with suppress(DBAPIError):  # Another process is doing the same.
                    connection.exec_driver_sql("PRAGMA page_size = 8192")
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            with transaction(connection):
                if not self._file:
                    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_lock_number(VERSION_TABLE))))
                yield connection

    @contextmanager
    def lease(self, name: str) -> Iterator[sa.Connection | None]:
        """A connection with the sole right to some work, or None while another process or thread has it.

        The lock is the system's or the server's, so it ends with its holder and never has to time out.
        """
        with self.connect() as connection:
            if self._file:
                with _file_lock(self._file, name) as held:
                    yield connection if held else None
                return
            try:
                # Stores in other schemas of the database have locks of their own.
                schema = connection.scalar(sa.select(sa.func.current_schema()))
                held = connection.scalar(sa.select(sa.func.pg_try_advisory_lock(_lock_number(f"{schema}.{name}"))))
                connection.exec_driver_sql("SET tcp_keepalives_idle = 60; SET tcp_keepalives_interval = 10")
                yield connection if held else None
            finally:
                with suppress(DBAPIError):
                    if not connection.invalidated:
                        connection.exec_driver_sql("SELECT pg_advisory_unlock_all()")
                connection.invalidate()

    def _revision(self, connection: sa.Connection) -> str | None:
        if not sa.inspect(connection).has_table(VERSION_TABLE):
            return None
        revision: str | None = connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
        if revision and revision not in _revisions():
            raise StoreError(
                f"The store {self.name} was written by a newer release of rocmon, and is left as it is. Upgrade rocmon."
            )
        return revision

    def _advice(self, error: Exception) -> str:
        if any(words in cause(error).lower() for words in ("is full", "no space", "disk i/o")):
            return "Free some disk space. Nothing stored was lost."
        if self._file:
            return "Check that its folder exists and is writable, and that the file is a SQLite database."
        return "Check that the database is up, the address, user and password, and that this user may write."


@contextmanager
def transaction(connection: sa.Connection, write: bool = True) -> Iterator[None]:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
    else:
        connection.exec_driver_sql("BEGIN" if write else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    try:
        yield
        connection.exec_driver_sql("COMMIT")
    except BaseException:
        with suppress(SQLAlchemyError, sqlite3.Error):  # The failure may have ended the transaction already.
            connection.exec_driver_sql("ROLLBACK")
        raise


def alembic_config(connection: sa.Connection) -> AlembicConfig:
    from alembic.config import Config as AlembicConfig

    config = AlembicConfig(attributes={"connection": connection})
    config.set_main_option("script_location", str(resources.files(_MIGRATIONS)).replace("%", "%%"))
    return config


def _revisions() -> list[str]:
    """From the names of the files, because importing Alembic takes a quarter of a routine pass."""
    names = (file.name for file in (resources.files(_MIGRATIONS) / "versions").iterdir())
    return sorted(name.partition("_")[0] for name in names if name[0].isdecimal())


def _lock_number(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])


@contextmanager
def _file_lock(store: Path, name: str) -> Iterator[bool]:
    from filelock import FileLock, Timeout

    real = store.resolve()
    lock = FileLock(real.with_name(f"{real.name}-locks") / f"{_lock_number(name):x}", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        yield False
        return
    except OSError as error:
        raise StoreError(f"Cannot lock the store {store}: {cause(error)}. Make its folder writable.") from None
    try:
        yield True
    finally:
        lock.release()
