"""Addresses of the dashboard's pages."""

from urllib.parse import urlencode

DEFAULT_URL = "http://127.0.0.1:8050"


def page_link(base: str, page: str, /, **choices: str | None) -> str:
    """A link that opens a page with some of monitor, model, grain, metric, segment, value, from, to and window.

    Dates are local, like 2026-03-01, and a window is its start in UTC, like 2026-03-01T05:00:00Z.
    """
    query = urlencode({name: value for name, value in choices.items() if value})
    return f"{base.rstrip('/')}/{page}{'?' * bool(query)}{query}"
