"""Options that several commands share."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from rocmon.errors import ConfigError

if TYPE_CHECKING:
    import sqlalchemy as sa

    from rocmon.config import Config
    from rocmon.windows import Span

DEFAULT_CONFIG = Path("rocmon.toml")

ConfigPath = Annotated[Path, typer.Option("--config", "-c", metavar="PATH", help="The configuration file.")]
Monitors = Annotated[
    list[str] | None, typer.Option("--monitor", metavar="NAME", help="Only this monitor. Can be repeated.")
]
OneMonitor = Annotated[str | None, typer.Option("--monitor", metavar="NAME", help="Only this monitor.")]
OneModel = Annotated[str | None, typer.Option("--model", metavar="NAME", help="Only this model.")]
First = Annotated[datetime | None, typer.Option("--from", formats=["%Y-%m-%d"], metavar="DATE", help="The first day.")]
Last = Annotated[
    datetime | None, typer.Option("--to", formats=["%Y-%m-%d"], metavar="DATE", help="The last day, included.")
]
Format = Annotated[Literal["table", "csv", "json"], typer.Option("--format", help="How to print.")]
Provisional = Annotated[bool, typer.Option("--provisional", help="Also use the days whose labels are not all in.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


@contextmanager
def store_snapshot(config: Path) -> Iterator[tuple[Config, sa.Connection]]:
    """For the commands that only read the store, and so need none of the sources' secrets."""
    from rocmon.config import load_config
    from rocmon.store import Store

    loaded = load_config(config, sources=False)
    with closing(Store.of(loaded)) as store, store.snapshot() as connection:
        yield loaded, connection


def days(first: datetime | None, last: datetime | None) -> Span:
    from rocmon.windows import Span

    if first and last and first > last:
        raise ConfigError("--from is after --to. Swap them.")
    return Span.between(first.date() if first else None, last.date() if last else None)
