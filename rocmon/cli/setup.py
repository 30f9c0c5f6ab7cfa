"""Writing a first configuration."""

from typing import Annotated

import typer

from rocmon.cli.options import DEFAULT_CONFIG, ConfigPath


def _column(help_text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="COLUMN", help=help_text)
    return option


def init(
    source: Annotated[str, typer.Argument(help="A database URL, or a CSV or Parquet file.")],
    table: Annotated[str | None, typer.Option(metavar="NAME", help="The table or view of predictions.")] = None,
    time: Annotated[str | None, _column("When each prediction was made.")] = None,
    label: Annotated[str | None, _column("What really happened.")] = None,
    score: Annotated[list[str] | None, _column("The model's score. Can be repeated.")] = None,
    prediction: Annotated[str | None, _column("The logged decision, in place of a threshold.")] = None,
    model: Annotated[str | None, _column("The model's name.")] = None,
    positive: Annotated[list[str] | None, typer.Option(metavar="VALUE", help="A label that means positive.")] = None,
    negative: Annotated[list[str] | None, typer.Option(metavar="VALUE", help="A label that means negative.")] = None,
    threshold: Annotated[float | None, typer.Option(help="The score from which a row is flagged.")] = None,
    time_format: Annotated[str | None, typer.Option(metavar="FORMAT", help="For dates such as 03/04/2025.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the configuration if there is one.")] = False,
    config: ConfigPath = DEFAULT_CONFIG,
) -> None:
    """Look at a source's columns and write a commented configuration. Asks where it cannot tell."""
    from rocmon.onboarding.interview import Answers, write_configuration

    answers = Answers(
        table, time, label, score or [], prediction, model, positive or [], negative or [], threshold, time_format
    )
    write_configuration(source, answers, config, force)
