"""Commands that keep running."""

import logging
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from rocmon.cli.options import DEFAULT_CONFIG, ConfigPath
from rocmon.errors import ConfigError

Host = Annotated[str, typer.Option(help="The address to listen on. Any but loopback needs a password.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")]
LogFormat = Annotated[Literal["text", "json"], typer.Option(help="How to write the log.")]


def serve(
    config: ConfigPath = DEFAULT_CONFIG,
    host: Host = "127.0.0.1",
    port: Port = 8050,
    no_scheduler: Annotated[bool, typer.Option("--no-scheduler", help="Run no passes.")] = False,
    no_dashboard: Annotated[bool, typer.Option("--no-dashboard", help="Serve only /healthz and /metrics.")] = False,
    log_format: LogFormat = "text",
) -> None:
    """Run passes on schedule, and serve the dashboard."""
    from rocmon.service.logs import configure_logging
    from rocmon.service.server import Service

    if no_scheduler and no_dashboard:
        raise ConfigError("With --no-scheduler and --no-dashboard there is nothing to do. Leave one out.")
    configure_logging(log_format == "json", _is_debugging())
    Service(config, host, port, None if no_scheduler else _worker_arguments(config, log_format), not no_dashboard).run()


def worker(config: ConfigPath = DEFAULT_CONFIG, log_format: LogFormat = "text") -> None:
    """Run the passes of `serve`, which starts this."""
    from rocmon.service.logs import configure_logging
    from rocmon.service.worker import work

    configure_logging(log_format == "json", _is_debugging())
    work(config)


def demo(
    folder: Annotated[Path, typer.Option("--dir", help="Where to put the demo's files.")] = Path("rocmon-demo"),
    host: Host = "127.0.0.1",
    port: Port = 8050,
    no_serve: Annotated[bool, typer.Option("--no-serve", help="Compute, then exit.")] = False,
) -> None:
    """Load a year of real flights, compute, and serve the dashboard."""
    from rocmon.cli.terminal import run_and_report
    from rocmon.config import load_config
    from rocmon.demo import write_demo
    from rocmon.service.server import Service

    config = load_config(write_demo(folder))
    service = None if no_serve else Service(config.path, host, port, _worker_arguments(config.path, "text"))
    print(f"The demo is an ordinary setup: {config.path} reads the table flights in {folder / 'flights.db'}.")
    run_and_report(config)
    if service:
        sys.stdout.flush()
        service.run()


def _worker_arguments(config: Path, log_format: str) -> list[str]:
    return [*["--debug"] * _is_debugging(), "worker", f"--config={config}", f"--log-format={log_format}"]


def _is_debugging() -> bool:
    return logging.getLogger("rocmon").isEnabledFor(logging.DEBUG)
