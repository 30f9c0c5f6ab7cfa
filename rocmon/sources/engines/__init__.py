"""What differs between databases. To add one, subclass `Engine` in a module named after its dialect."""

from importlib import import_module
from importlib.util import find_spec

from sqlalchemy import URL

from rocmon.sources.engines.base import Engine

_SAME_AS = {"mariadb": "mysql", "clickhousedb": "clickhouse"}


def engine_for(url: URL, timeout: float) -> Engine:
    """The dialect's own adapter, or else the one that reads plain rows."""
    backend = url.get_backend_name()
    module = f"{__name__}.{_SAME_AS.get(backend, backend)}"
    adapter: type[Engine] = getattr(import_module(module), "Adapter", Engine) if find_spec(module) else Engine
    return adapter(url, timeout)
