"""The Dash dashboard. It reads only the store.

The address holds all state, and a page is a function of it: `pages` lays out what `data` reads and `figures` draws.
Those two know nothing of Dash. `documents` writes the same layouts as single files.
"""

from typing import TYPE_CHECKING

from rocmon.store import Store

if TYPE_CHECKING:
    import flask


def build_app(store: Store, prefix: str) -> "flask.Flask":
    """The dashboard, for requests whose SCRIPT_NAME is `prefix`."""
    from rocmon.dashboards.app import DashApp

    return DashApp(store, prefix).server
