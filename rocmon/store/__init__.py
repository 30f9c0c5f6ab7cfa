"""The store: the SQLite or PostgreSQL database where rocmon keeps tallies and results."""

from rocmon.store.database import Store

__all__ = ["Store"]
