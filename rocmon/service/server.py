"""The process that `rocmon serve` leaves running."""

import logging
import os
import signal
import threading
import time
from typing import NoReturn

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from waitress.server import create_server

from rocmon.config import Config
from rocmon.errors import ConfigError, cause
from rocmon.service.access import Access, is_loopback
from rocmon.service.scheduler import Passes
from rocmon.service.web import Web
from rocmon.store import Store

_GRACE_SECONDS = 3
_MOST_PASSES_AT_ONCE = 16

log = logging.getLogger(__name__)


class Service:
    """Claims its port when it is made, so that a mistake shows before any work is done."""

    def __init__(self, config: Config, host: str, port: int, scheduler: bool = True, dashboard: bool = True) -> None:
        access = Access.of(config, is_loopback(host))
        if not is_loopback(host) and not access.is_guarded:
            raise ConfigError(
                f"Anyone who can reach {host} could read the results. In {config.path}, add\n"
                '[dashboard]\npassword = "${ROCMON_PASSWORD}"\nor, if a proxy does the asking, auth = "proxy".'
            )
        self._store, self._dashboard = Store.of(config), dashboard
        self._passes = Passes(config, self._store)
        executors = {"default": ThreadPoolExecutor(_MOST_PASSES_AT_ONCE), "outbox": ThreadPoolExecutor(1)}
        self._scheduler = BackgroundScheduler(timezone="UTC", executors=executors) if scheduler else None
        self._web = Web(config, self._store, access, dashboard=dashboard, is_scheduling=self._is_scheduling)
        try:
            self._server = create_server(self._web, host=host, port=port, threads=6, ident="rocmon")
        except (OSError, ValueError, OverflowError) as error:
            raise ConfigError(
                f"Cannot listen on {host}:{port}: {cause(error)}. Choose another --host or --port."
            ) from None
        port = getattr(self._server, "effective_port", port)
        self.url = config.dashboard.public_url or f"http://{f'[{host}]' if ':' in host else host}:{port}/"

    def run(self) -> NoReturn:
        """Serve until SIGTERM or Ctrl-C, and then end the process."""
        stop = self._passes.stop
        for number in signal.SIGTERM, signal.SIGINT:
            signal.signal(number, lambda *_: stop.set())
        self._store.upgrade()
        if self._dashboard:
            self._web.dashboard(self._web.prefix)
        if self._scheduler:
            *_, outbox = self._passes.add_to(self._scheduler)
            outbox.modify(executor="outbox")  # Slow passes may take all other threads.
            self._scheduler.start()
        threading.Thread(target=self._server.run, daemon=True).start()
        log.info("%s %s", "The dashboard is at" if self._dashboard else "Health and metrics are under", self.url)
        while not stop.is_set():
            time.sleep(0.1)

        deadline = time.monotonic() + _GRACE_SECONDS
        while not self._passes.are_idle() and time.monotonic() < deadline:
            time.sleep(0.02)
        log.info("Stopped.")
        self._store.close()
        # A pass that still waits on a query would hold up a normal exit. Ending it loses nothing committed.
        os._exit(0)

    def _is_scheduling(self) -> bool:
        return self._scheduler is None or (self._scheduler.running and self._passes.are_moving(time.monotonic()))
