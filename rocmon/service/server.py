"""The process that `rocmon serve` leaves running. It follows edits of its configuration."""

import logging
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NoReturn
from wsgiref.types import StartResponse, WSGIEnvironment

from waitress.server import create_server

from rocmon.config.loading import config_from_text, read_config, saved_at
from rocmon.errors import ConfigError, RocmonError, cause
from rocmon.service.access import Access, is_loopback
from rocmon.service.web import Web
from rocmon.service.worker import Worker, stop_on_signals
from rocmon.store import Store

_LOOK_SECONDS = 1.0

log = logging.getLogger(__name__)


class Service:
    """Claims its port when it is made, so that a mistake shows before any work is done.

    `worker` has the arguments to start the scheduler's process with, if there is to be one.
    """

    def __init__(self, path: Path, host: str, port: int, worker: Sequence[str] | None, dashboard: bool = True) -> None:
        self._path, self._host, self._arguments, self._dashboard = path, host, worker, dashboard
        self._stop = threading.Event()
        self._worker: Worker | None = None
        self._text = read_config(path)
        self._web = self._web_for(self._text)
        try:
            self._server = create_server(self._answer, host=host, port=port, threads=6, ident="rocmon")
        except (OSError, ValueError, OverflowError) as error:
            raise ConfigError(
                f"Cannot listen on {host}:{port}: {cause(error)}. Choose another --host or --port."
            ) from None
        port = getattr(self._server, "effective_port", port)
        self.url = self._web.config.dashboard.public_url or f"http://{f'[{host}]' if ':' in host else host}:{port}/"

    def run(self) -> NoReturn:
        """Serve until SIGTERM or Ctrl-C, and then end the process."""
        stop_on_signals(signalled := threading.Event(), self._stop)
        self._web.store.upgrade()
        self._start_worker()
        if self._dashboard:
            self._web.dashboard(self._web.prefix)
        threading.Thread(target=self._server.run, daemon=True).start()
        log.info("%s %s", "The dashboard is at" if self._dashboard else "Health and metrics are under", self.url)
        for edit in self._edits():
            try:
                self._follow(edit)
            except RocmonError as error:
                log.error("%s The last good configuration goes on.", error)
        # A supervisor's signal may reach the worker first.
        has_failed = not signalled.wait(0.5)
        if self._worker and has_failed:
            log.error("The scheduler's process ended with code %s. -9 may mean no memory.", self._worker.exit_code())
        if self._worker:
            self._worker.stop()
        log.info("Stopped.")
        self._web.store.close()
        os._exit(has_failed)  # A page that is being drawn would hold up a normal exit.

    def _edits(self) -> Iterator[str | ConfigError]:
        """Until the service stops, the text of the file each time that it is saved, or why it cannot be read.

        One counts when two looks in a row have found it, so that a file is not taken up while it is being written.
        """
        # A pipe can only be read once.
        pause = _LOOK_SECONDS if self._path.is_file() else None
        settled = seen = self._text, self._web.config.saved_at
        while not self._stop.wait(pause):
            found: str | ConfigError
            try:
                look = (found := read_config(self._path)), saved_at(self._path)
            except ConfigError as error:
                look = str(found := error), 0
            if seen == look != settled:
                settled = seen
                yield found
            seen = look

    def _follow(self, edit: str | ConfigError) -> None:
        if isinstance(edit, ConfigError):
            raise edit
        former, web = self._web, self._web_for(edit)
        if web.config.store != former.config.store:
            web.store.upgrade()
        self._text, self._web = edit, web
        former.store.close()
        # Its passes stop where they are, which loses nothing that they have committed.
        worker, self._worker = self._worker, None
        if worker:
            worker.stop()
        self._start_worker()
        log.info("Following %s as it now is.", self._path)

    def _web_for(self, text: str) -> Web:
        config = config_from_text(text, self._path, sources=self._arguments is not None)
        access = Access.of(config, is_loopback(self._host))
        if not is_loopback(self._host) and not access.is_guarded:
            raise ConfigError(
                f"Anyone who can reach {self._host} could read the results. In {config.path}, add\n"
                '[dashboard]\npassword = "${ROCMON_PASSWORD}"\nor, if a proxy does the asking, auth = "proxy".'
            )
        return Web(config, Store.of(config), access, dashboard=self._dashboard, is_scheduling=self._is_scheduling)

    def _start_worker(self) -> None:
        self._worker = None if self._arguments is None else Worker(self._arguments, self._text, on_exit=self._stop.set)

    def _answer(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        return self._web(environ, start_response)

    def _is_scheduling(self) -> bool:
        return (worker := self._worker) is None or worker.is_well()
