"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import sys
from typing import Annotated

import typer

from rocmon.cli import alerting, comparing, history, passes, reporting, serving, setup, show
from rocmon.cli.process import tune_process
from rocmon.errors import ConfigError, RocmonError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

for command in (
    serving.demo,
    setup.init,
    passes.check,
    passes.run,
    serving.serve,
    show.show,
    alerting.status,
    alerting.alerts,
    comparing.compare,
    reporting.report,
    comparing.evaluate,
    history.recompute,
    history.restore,
    history.forget,
    passes.migrate,
):
    app.command()(command)
app.command(hidden=True)(serving.worker)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"rocmon {version('rocmon')}")
        raise typer.Exit


@app.callback()
def rocmon(
    debug: Annotated[bool, typer.Option("--debug", help="Log where an unexpected error came from.")] = False,
    _version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Watch binary classifiers in production. Start with `rocmon demo` or `rocmon init`."""
    from rocmon.service.logs import configure_logging

    configure_logging(debug=debug)


def main() -> None:
    tune_process()
    # Names from the data can hold any character, which a pipe on Windows would refuse.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    names = {command.callback.__name__ for command in app.registered_commands if command.callback}
    if next((word for word in sys.argv[1:] if word in names), None) == "status":
        alerting.as_plugin(app)
    try:
        app(prog_name="rocmon")
    except RocmonError as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, ConfigError) else 1)
