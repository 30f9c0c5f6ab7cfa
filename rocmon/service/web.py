"""The WSGI application: the dashboard and the service's own endpoints, behind one check of access."""

import logging
import threading
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug import Request, Response
from werkzeug.utils import redirect

from rocmon.config import Config
from rocmon.config.loading import ConfigOrPath, as_config
from rocmon.errors import StoreError
from rocmon.service.access import Access
from rocmon.service.prometheus import CONTENT_TYPE, exposition
from rocmon.store import Store
from rocmon.windows import current_moment

_HEADERS = [
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "same-origin"),
    # Whatever a library or a name in the data asks for, the browser loads nothing from elsewhere.
    ("Content-Security-Policy", "default-src 'self' 'unsafe-inline' data: blob:; frame-ancestors 'self'"),
]

log = logging.getLogger(__name__)


class Web:
    def __init__(
        self,
        config: Config,
        store: Store,
        access: Access,
        *,
        dashboard: bool = True,
        is_scheduling: Callable[[], bool] = lambda: True,
    ) -> None:
        self.prefix = urlsplit(config.dashboard.public_url or "").path.rstrip("/")
        self.config, self.store, self._access = config, store, access
        self._dashboard, self._is_scheduling = dashboard, is_scheduling
        self._building = threading.Lock()
        self._built = lru_cache(maxsize=8)(self._build)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        def start(status: str, headers: list[tuple[str, str]], *failure: Any) -> Any:
            return start_response(status, headers + _HEADERS, *failure)

        if self.prefix and not environ.get("SCRIPT_NAME"):
            # A proxy may strip the prefix or pass it on.
            path = environ.get("PATH_INFO", "")
            within = path[len(self.prefix) :] if f"{path}/".startswith(f"{self.prefix}/") else path
            environ |= {"SCRIPT_NAME": self.prefix, "PATH_INFO": within}
        return self._route(Request(environ, populate_request=False, shallow=True))(environ, start)

    def dashboard(self, prefix: str) -> WSGIApplication:
        """Dash writes its prefix into its pages, so each place that it is mounted at gets an app of its own."""
        with self._building:
            return self._built(prefix)

    def _route(self, request: Request) -> WSGIApplication:
        # Probes come with no password and any Host, so this one tells them nothing but yes or no.
        if request.path == "/healthz":
            return Response("ok\n") if self._is_healthy() else Response("failing\n", 503)
        if refusal := self._access.refusal(request):
            return refusal
        if request.path == "/metrics":
            return self._metrics()
        if not self._dashboard:
            return Response("This process serves no dashboard.\n", 404)
        if not request.environ.get("PATH_INFO"):
            return redirect(f"{request.script_root}/")
        return self.dashboard(request.script_root)

    def _is_healthy(self) -> bool:
        try:
            with self.store.snapshot():
                is_scheduling = self._is_scheduling()
        except StoreError as error:
            log.warning("/healthz fails. %s", error)
            return False
        if not is_scheduling:
            log.warning("/healthz fails. The scheduler has died, or a pass is stuck. Restart rocmon.")
        return is_scheduling

    def _metrics(self) -> Response:
        try:
            return Response(exposition(self.config, self.store, current_moment()), content_type=CONTENT_TYPE)
        except StoreError as error:
            return Response(f"{error}\n", 503)

    def _build(self, prefix: str) -> WSGIApplication:
        from rocmon.dashboards.app import DashApp

        app: WSGIApplication = DashApp(self.store, prefix).server
        return app


def create_app(config: ConfigOrPath = "rocmon.toml") -> WSGIApplication:
    """The dashboard as a WSGI application, to serve or to mount under any prefix.

    A mounted application bypasses its host's login, so this one answers only on loopback until `[dashboard]`
    has a `password`, or `auth = "proxy"` to say that something in front does the asking.
    """
    config = as_config(config, sources=False)
    return Web(config, Store.of(config), Access.of(config, on_loopback=False))
