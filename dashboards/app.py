"""The Dash application: one callback that draws the page for an address, and a few plain routes."""

import io
import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import dash
import flask
from dash import html

from rocmon.dashboards.data.cache import Cache
from rocmon.dashboards.data.snapshot import Snapshot
from rocmon.dashboards.pages import PAGES
from rocmon.dashboards.ui import components, widgets
from rocmon.dashboards.ui.controls import Content
from rocmon.dashboards.ui.tables import find_table
from rocmon.dashboards.view import Address, NothingToShowError, View, no_results
from rocmon.errors import StoreError, cause, redact
from rocmon.export import write_csv
from rocmon.store import Store
from rocmon.store.activity import stamp
from rocmon.store.database import EmptyStoreError

_ASSETS = Path(__file__).with_name("assets")
_A_YEAR = 365 * 86400

log = logging.getLogger(__name__)


class DashApp:
    def __init__(self, store: Store, prefix: str) -> None:
        self._store, self._prefix, self._cache = store, prefix, Cache()
        self.server = flask.Flask(__name__, static_folder=None)
        # The address of each file changes when the file does.
        self.server.config["SEND_FILE_MAX_AGE_DEFAULT"] = _A_YEAR
        self.server.add_url_rule("/plotly.js", view_func=_plotly)
        self.server.add_url_rule("/stamp", view_func=self._stamp)
        self.server.add_url_rule("/table.csv", view_func=self._download)
        plotly = flask.json.dumps(f"{prefix}/plotly.js?v={metadata.version('plotly')}").replace("<", "\\u003c")
        app = dash.Dash(
            __name__,
            server=self.server,  # type: ignore[arg-type]
            title="rocmon",
            update_title=None,
            index_string=(_ASSETS / "index.html").read_text("utf-8").replace("{%plotly%}", plotly),
            assets_folder=str(_ASSETS),
            routes_pathname_prefix="/",
            requests_pathname_prefix=f"{prefix}/",
            use_pages=False,
            serve_locally=True,
            add_log_handler=False,
            shared_storage=None,
            enable_mcp=False,
        )
        app.layout = _frame(prefix)
        outputs = dash.Output("menu", "children"), dash.Output("page", "children"), dash.Output("router", "answer")
        app.callback(*outputs, dash.Input("router", "request"), prevent_initial_call=True)(self._answer)

    def _answer(self, request: Mapping[str, Any]) -> tuple[Content, Content, dict[str, Any]]:
        address = Address(self._prefix, request["page"], dict(parse_qsl(request["query"])))
        answer = {"serial": request["serial"], "title": "rocmon"}
        try:
            with self._viewing(address, request["hurried"]) as view:
                answer["stamp"] = _stamp_of(view)
                content = _layout(view)
                answer["rough"] = view.snapshot.cut_corners
                if PAGES[view.page].about_a_model:
                    # The address comes to name the model, so that a link to it means the same tomorrow.
                    answer["pinned"] = pinned = {"monitor": view.scope.monitor, "model": view.scope.model}
                    address = Address(self._prefix, view.page, {**view.choices, **pinned})
                names = answer.get("pinned", {}).get("model"), PAGES[view.page].title, "rocmon"
                answer["title"] = " · ".join(filter(None, names))
        except NothingToShowError as reason:
            content = [widgets.nothing(reason)]
        return _menu(address), content, answer

    @contextmanager
    def _viewing(self, address: Address, hurried: bool = False) -> Iterator[View]:
        """A look at the store, in which any failure becomes words for the page."""
        try:
            with self._store.snapshot() as connection:
                snapshot = Snapshot(connection, self._cache, hurried)
                yield View(address.prefix, address.page, address.choices, snapshot, int(time.time()))
        except NothingToShowError:
            raise
        except EmptyStoreError:
            raise NothingToShowError("No results yet", no_results(address).advice) from None
        except StoreError as error:
            raise NothingToShowError("The store cannot be read", f"{error} This page keeps trying.") from None
        except Exception as error:
            log.error("The page /%s failed: %s: %s", address.page, type(error).__name__, redact(cause(error)))
            advice = "This is a fault in rocmon, and the service's log names it. Other pages may still work."
            raise NothingToShowError("This page failed", advice, ("See all models", address.fresh(""))) from error

    def _stamp(self) -> flask.Response:
        try:
            with self._viewing(Address(self._prefix, "", {})) as view:
                text = _stamp_of(view)
        except NothingToShowError:
            text = ""
        return flask.Response(text, mimetype="text/plain", headers={"Cache-Control": "no-store"})

    def _download(self) -> flask.Response:
        choices = {name: value for name, value in flask.request.args.items() if value}
        address, name = Address(self._prefix, choices.pop("of", ""), choices), choices.pop("table", "")
        try:
            with self._viewing(address) as view:
                table = find_table(_layout(view), name)
                if not table:
                    raise NothingToShowError("There is no such table", "Use the link under a table.")
                write_csv(text := io.StringIO(), [column.name for column in table.columns], table.values(view))
        except NothingToShowError as reason:
            return flask.Response(f"{reason.title}. {reason.advice}\n", 404, mimetype="text/plain")
        headers = {"Content-Disposition": f'attachment; filename="rocmon-{table.name}.csv"'}
        # Without the byte order mark, Excel misreads any name that is not ASCII.
        return flask.Response(text.getvalue().encode("utf-8-sig"), mimetype="text/csv", headers=headers)


def _layout(view: View) -> Content:
    if view.page not in PAGES:
        raise NothingToShowError("There is no such page", "Check the address.", ("See all models", view.fresh("")))
    return PAGES[view.page].layout(view)


def _stamp_of(view: View) -> str:
    """Moves each minute too, for the sake of words like "3 minutes ago"."""
    return f"{stamp(view.snapshot.connection)}-{view.now // 60}"


def _plotly() -> flask.Response:
    return flask.send_file(str(components.PLOTLY))


def _frame(prefix: str) -> html.Div:
    brand = html.A("rocmon", href=f"{prefix}/", className="brand")
    top = html.Header([brand, html.Nav(id="menu"), components.Own("Theme")], className="top")
    page = html.Main(html.P("Loading…", className="loading"), id="page", tabIndex=-1)
    return html.Div([html.A("Skip to the page", href="#page", className="skip"), top, components.router(prefix), page])


def _menu(address: Address) -> Content:
    def entry(path: str) -> html.A:
        current: dict[str, Any] = {"aria-current": "page" if path == address.page else "false"}
        return html.A(PAGES[path].title, href=address.link(path), **current)

    return list(map(entry, PAGES))
