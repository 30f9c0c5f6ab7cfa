"""The Dash dashboard. It reads only the store."""

import flask

from rocmon.store import Store


def build_app(store: Store, prefix: str) -> flask.Flask:
    """The dashboard, for requests whose SCRIPT_NAME is `prefix`."""
    return flask.Flask(__name__)
