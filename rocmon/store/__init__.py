"""The store: the SQLite or PostgreSQL database of tallies and results. Each table has a module in `tables`."""

from rocmon.store.database import Store
from rocmon.store.monitor_store import MonitorStore

__all__ = ["MonitorStore", "Store"]
