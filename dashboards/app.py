"""The Dash application: one callback that draws the page for an address, and a few plain routes."""

import io
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import dash
import flask
from dash import html

from rocmon.dashboards.data.snapshot import Snapshot, new_cache
from rocmon.dashboards.figures.style import PLOTLY
from rocmon.dashboards.pages import PAGES, layout_of
from rocmon.dashboards.ui import widgets
from rocmon.dashboards.ui.components import CustomComponent, components
from rocmon.dashboards.ui.specs import Block, Content, find
from rocmon.dashboards.ui.tables import Table
from rocmon.dashboards.view import Address, NothingToShowError, View, no_results
from rocmon.errors import StoreError, cause, redact
from rocmon.export import write_csv
from rocmon.store import Store
from rocmon.store.database import EmptyStoreError
from rocmon.store.monitor_store import stamp
from rocmon.windows import current_moment

_ASSETS = Path(__file__).with_name("assets")
_A_YEAR = 365 * 86400

log = logging.getLogger(__name__)


class DashApp:
    def __init__(self, store: Store, prefix: str) -> None:
        self._store, self._prefix, self._cache = store, prefix, new_cache()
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

    def _answer(self, request: Mapping[str, Any]) -> tuple[object, object, dict[str, Any]]:
        address = Address(self._prefix, request["page"], dict(parse_qsl(request["query"])))
        answer = {"serial": request["serial"], "title": "rocmon"}
        try:
            with self._viewing(address, request["approximate"]) as view:
                answer["stamp"] = _stamp_of(view)
                shown = components(layout_of(view), view)
                answer["approximate"] = view.snapshot.has_approximated
                if PAGES[view.page].about_a_model:
                    # The address comes to name the model, so that a link to it means the same tomorrow.
                    answer["pinned"] = pinned = {"monitor": view.scope.key.monitor, "model": view.scope.key.model}
                    address = Address(self._prefix, view.page, {**view.choices, **pinned})
                names = answer.get("pinned", {}).get("model"), PAGES[view.page].title, "rocmon"
                answer["title"] = " · ".join(filter(None, names))
        except NothingToShowError as reason:
            shown = components([widgets.nothing(reason)], address)
        return components(_menu(address), address), shown, answer

    @contextmanager
    def _viewing(self, address: Address, approximate: bool = False) -> Iterator[View]:
        """A look at the store, in which any failure becomes words for the page."""
        try:
            with self._store.snapshot() as connection:
                snapshot = Snapshot(connection, self._cache, approximate)
                yield View(address.prefix, address.page, address.choices, snapshot, current_moment())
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
                table = find(layout_of(view), Table, name)
                if not table:
                    raise NothingToShowError("There is no such table", "Use the link under a table.")
                write_csv(text := io.StringIO(), [column.name for column in table.columns], table.values(view))
        except NothingToShowError as reason:
            return flask.Response(f"{reason.title}. {reason.advice}\n", 404, mimetype="text/plain")
        headers = {"Content-Disposition": f'attachment; filename="rocmon-{table.name}.csv"'}
        # Without the byte order mark, Excel misreads any name that is not ASCII.
        return flask.Response(text.getvalue().encode("utf-8-sig"), mimetype="text/csv", headers=headers)


def _stamp_of(view: View) -> str:
    """Moves each minute too, for the sake of words like "3 minutes ago"."""
    return f"{stamp(view.snapshot.connection)}-{view.now // 60}"


def _plotly() -> flask.Response:
    return flask.send_file(str(PLOTLY))


def _frame(prefix: str) -> html.Div:
    brand = html.A("rocmon", href=f"{prefix}/", className="brand")
    top = html.Header([brand, html.Nav(id="menu"), CustomComponent("Theme")], className="top")
    page = html.Main(html.P("Loading…", className="loading"), id="page", tabIndex=-1)
    # It turns each change of the address into a `request`, and is told by `answer` when that has been drawn.
    router = CustomComponent("Router", id="router", prefix=prefix, request=None, answer=None)
    return html.Div([html.A("Skip to the page", href="#page", className="skip"), top, router, page])


def _menu(address: Address) -> Content:
    return [
        Block(
            "a",
            [page.title],
            "",
            {"href": address.link(path), "aria-current": "page" if path == address.page else "false"},
        )
        for path, page in PAGES.items()
    ]
