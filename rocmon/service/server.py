"""The process that `rocmon serve` leaves running."""

import logging
import os
import threading
from collections.abc import Sequence
from typing import NoReturn

from waitress.server import create_server

from rocmon.config import Config
from rocmon.errors import ConfigError, cause
from rocmon.service.access import Access, is_loopback
from rocmon.service.web import Web
from rocmon.service.worker import Worker, stop_on_signals
from rocmon.store import Store

log = logging.getLogger(__name__)


class Service:
    """Claims its port when it is made, so that a mistake shows before any work is done."""

    def __init__(self, config: Config, host: str, port: int, dashboard: bool = True) -> None:
        access = Access.of(config, is_loopback(host))
        if not is_loopback(host) and not access.is_guarded:
            raise ConfigError(
                f"Anyone who can reach {host} could read the results. In {config.path}, add\n"
                '[dashboard]\npassword = "${ROCMON_PASSWORD}"\nor, if a proxy does the asking, auth = "proxy".'
            )
        self._store, self._dashboard = Store.of(config), dashboard
        self._worker: Worker | None = None
        self._web = Web(config, self._store, access, dashboard=dashboard, is_scheduling=self._is_scheduling)
        try:
            self._server = create_server(self._web, host=host, port=port, threads=6, ident="rocmon")
        except (OSError, ValueError, OverflowError) as error:
            raise ConfigError(
                f"Cannot listen on {host}:{port}: {cause(error)}. Choose another --host or --port."
            ) from None
        port = getattr(self._server, "effective_port", port)
        self.url = config.dashboard.public_url or f"http://{f'[{host}]' if ':' in host else host}:{port}/"

    def run(self, worker: Sequence[str] | None) -> NoReturn:
        """Serve until SIGTERM or Ctrl-C, and then end the process. `worker` has the arguments to start one with."""
        stop, signalled = threading.Event(), threading.Event()
        stop_on_signals(signalled, stop)
        self._store.upgrade()
        self._worker = Worker(worker, on_exit=stop.set) if worker else None
        if self._dashboard:
            self._web.dashboard(self._web.prefix)
        threading.Thread(target=self._server.run, daemon=True).start()
        log.info("%s %s", "The dashboard is at" if self._dashboard else "Health and metrics are under", self.url)
        stop.wait()
        # A supervisor's signal may reach the worker first.
        has_failed = not signalled.wait(0.5)
        if self._worker and has_failed:
            log.error("The scheduler's process ended with code %s. -9 may mean no memory.", self._worker.exit_code())
        if self._worker:
            self._worker.stop()
        log.info("Stopped.")
        self._store.close()
        os._exit(has_failed)  # A page that is being drawn would hold up a normal exit.

    def _is_scheduling(self) -> bool:
        return self._worker is None or self._worker.is_well()
