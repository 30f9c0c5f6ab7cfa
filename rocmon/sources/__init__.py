"""Reading predictions from databases and files. Nothing here writes to a source."""

from pathlib import Path

from rocmon.config import Monitor
from rocmon.config.urls import is_url
from rocmon.sources.base import Source


def open_source(monitor: Monitor, sliceable: bool = True) -> Source:
    """Connect to a monitor's source and find its columns.

    `sliceable=False` is for a source whose times turned out not to sort by day.
    """
    location = monitor.source.get_secret_value()
    if is_url(location):
        from rocmon.sources.sql.source import DatabaseSource

        return DatabaseSource(monitor, sliceable)
    from rocmon.sources.files.source import FileSource

    return FileSource(Path(location), monitor)
