"""Commands that set models side by side."""

import math
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from rocmon.cli.options import DEFAULT_CONFIG, ConfigPath, First, Last, OneMonitor, Provisional, days, store_snapshot
from rocmon.errors import ConfigError, did_you_mean, listing
from rocmon.outputs import write_output

if TYPE_CHECKING:
    from rocmon.evaluation.files import FileEvaluation

Format = Annotated[Literal["table", "json"], typer.Option("--format", help="How to print.")]
_DATE = ["%Y-%m-%d"]


def compare(
    config: ConfigPath = DEFAULT_CONFIG,
    models: Annotated[
        list[str] | None,
        typer.Option("--model", metavar="NAME", help="A model, or MONITOR/MODEL. Repeat it. All models by default."),
    ] = None,
    monitor: OneMonitor = None,
    first: First = None,
    last: Last = None,
    against_from: Annotated[
        datetime | None, typer.Option(formats=_DATE, metavar="DATE", help="The first day of a second period.")
    ] = None,
    against_to: Annotated[
        datetime | None, typer.Option(formats=_DATE, metavar="DATE", help="The last day of a second period.")
    ] = None,
    metric: Annotated[str | None, typer.Option(metavar="NAME", help="What to judge by. The AUC by default.")] = None,
    grain: Annotated[str | None, typer.Option(metavar="NAME", help="The steps of the difference over time.")] = None,
    segment: Annotated[
        str | None, typer.Option(metavar="NAME", help="Compare one model's groups in this segment, each with the rest.")
    ] = None,
    provisional: Provisional = False,
    form: Format = "table",
) -> None:
    """Compare models over the same days, one model in two periods, or its groups."""
    from rocmon.cli.side_by_side import print_breakdown, print_comparison
    from rocmon.comparison import compare as comparing
    from rocmon.comparison.sides import Side, Subject, find_models, two_periods

    periods = [days(first, last)]
    if against_from and against_to and against_from > against_to:
        raise ConfigError("--against-from is after --against-to. Swap them.")
    if against_from or against_to:
        periods.append(days(against_from, against_to))
    with store_snapshot(config) as (_, connection):
        found = find_models(connection, models or (), monitor)
        if segment:
            if len(found) != 1 or len(periods) == 2:
                raise ConfigError("Groups are compared for one model and one period. Name it with one --model.")
            side = Side.load(connection, Subject(found[0], periods[0], provisional))
            print_breakdown(side, comparing.compare_groups(side, segment, metric), form)
            return
        if len(periods) == 2 and len(found) != 1:
            raise ConfigError("Two periods are compared for one model. Name it with one --model.")
        if len(periods) == 1 and not 2 <= len(found) <= comparing.MOST_SIDES:
            raise ConfigError(
                f"Name 2 to {comparing.MOST_SIDES} models with --model, "
                "or one and a second period with --against-from and --against-to."
            )
        if len(periods) == 2:
            periods = [*two_periods(Side.load(connection, Subject(found[0])).tallies, *periods)]
        subjects = [Subject(key, period, provisional) for key in found for period in periods]
        result = comparing.compare(connection, subjects, metric, grain)
    print_comparison(result, form)


def evaluate(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A CSV or Parquet file.")],
    label: Annotated[str, typer.Option(metavar="COLUMN", help="The outcome.")],
    scores: Annotated[list[str], typer.Option("--score", metavar="COLUMN", help="A score. Can be repeated.")],
    thresholds: Annotated[
        list[str] | None,
        typer.Option(
            "--threshold",
            metavar="[COLUMN=]VALUE",
            help="Flag from this value on, in one score or in all. Can be repeated. 0.5 for probabilities by default.",
        ),
    ] = None,
    lower_is_positive: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A score whose low values mean positive.")
    ] = None,
    positive: Annotated[list[str] | None, typer.Option(metavar="VALUE", help="A label that means positive.")] = None,
    negative: Annotated[list[str] | None, typer.Option(metavar="VALUE", help="A label that means negative.")] = None,
    form: Format = "table",
    html: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Also write this HTML file, with the ROC curves overlaid.")
    ] = None,
) -> None:
    """Evaluate scores in a file once, and test each pair. Needs no time column, configuration or store."""
    from rocmon.cli.side_by_side import print_evaluation
    from rocmon.evaluation.files import Score, evaluate_file
    from rocmon.labels import Labels

    if bool(positive) != bool(negative):
        raise ConfigError("Give both --positive and --negative, or neither.")
    labels = Labels.of(positive or (), negative or ())
    if labels.positive & labels.negative:
        raise ConfigError("A value is both --positive and --negative. Give it once.")
    cuts = _thresholds(thresholds or (), scores)
    lower = {_score_named(name, scores, "--lower-is-positive") for name in lower_is_positive or ()}
    chosen = [Score(name, cuts.get(name), name in lower) for name in scores]
    result = evaluate_file(file, label, chosen, labels)
    if html:
        write_output(html, _as_html(result, file, label), "HTML")
    print_evaluation(result, form)


def _as_html(result: FileEvaluation, file: Path, label: str) -> str:
    from rocmon.dashboards.reports.evaluation import evaluation_document

    tests = {(test.first, test.second): test.difference for test in result.tests}
    return evaluation_document(file.name, label, result.models, tests, list(map(str, result.warnings)))


def _thresholds(texts: Sequence[str], scores: Sequence[str]) -> dict[str, float]:
    """By score. A value without a name is for all the others, and several such go with the scores in order."""
    named, bare = {}, []
    for text in texts:
        name, _, number = text.rpartition("=")
        try:
            value = float(number)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise ConfigError(f'--threshold "{text}" is not a number. Write it like 0.3, or {scores[0]}=0.3.')
        if name:
            named[_score_named(name, scores, "--threshold")] = value
        else:
            bare.append(value)
    if 1 < len(bare) != len(scores):
        raise ConfigError(f"There are {len(bare)} thresholds for {len(scores)} scores. Name them: {scores[0]}=0.3.")
    return dict(zip(scores, bare * len(scores), strict=False)) | named


def _score_named(name: str, scores: Sequence[str], option: str) -> str:
    from rocmon.sources.base import matching_columns

    if not (matches := matching_columns(name, scores)):
        raise ConfigError(f'{option} names "{name}", but the scores are {listing(scores)}.{did_you_mean(name, scores)}')
    return matches[0]
