"""From a source to a configuration, with a question wherever the columns leave a doubt."""

import re
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import typer

from rocmon.config import urls
from rocmon.config.loading import parse_config
from rocmon.errors import ConfigError, SourceError, listing, printable
from rocmon.evaluation.arrays import classify, sample_of_rows
from rocmon.labels import USUAL, Labels, canonical
from rocmon.metrics.thresholds import default_threshold
from rocmon.onboarding.guessing import TIMEOUT, ColumnSample
from rocmon.onboarding.template import render, source_for_file
from rocmon.outputs import write_output
from rocmon.quality import NO_READABLE_TIME, such_as
from rocmon.sources.base import find_column
from rocmon.sources.parsing.columns import coded
from rocmon.sources.sql.database import Server, name_parts


@dataclass(frozen=True)
class Answers:
    """What the command line has said already."""

    table: str | None
    time: str | None
    label: str | None
    scores: Sequence[str]
    prediction: str | None
    model: str | None
    positive: Sequence[str]
    negative: Sequence[str]
    threshold: float | None
    time_format: str | None


def write_configuration(source: str, answers: Answers, path: Path, force: bool) -> None:
    if path.exists() and not force:
        raise ConfigError(f"{path} exists already. Name another with -c, or replace it with --force.")
    try:
        location = urls.resolve(urls.expand(source), Path.cwd())
    except ValueError as error:
        raise ConfigError(f"SOURCE: {error}") from None
    table = (answers.table or _table(location)) if urls.is_url(location) else None
    sample = ColumnSample.of(location, table)
    if not any(sample.columns.values()):
        raise ConfigError("There are no rows to look at yet. Run this again once there are some.")
    keys = ({"table": table} if table else {}) | _columns(sample, answers, source)
    name = name_parts(table)[-1] if table else Path(location).name.partition(".")[0] or "predictions"
    parse_config({"monitors": {name: {"source": location, **keys}}}, path)

    used = [column for value in keys.values() for column in (value if isinstance(value, list) else [value])]
    decisions = sample.decisions(keys["label"])
    suggested = {"segments": sample.segments(used + decisions), "prediction": next(iter(decisions), None)}
    written = source_for_file(source, location, path)
    write_output(path, render(name, {"source": written, **keys}, suggested), "TOML")
    print(f"Wrote {path}:", *(printable(f"  {key} = {value}") for key, value in keys.items()), sep="\n")
    if written != source and (variable := re.search(r"\$\{(ROCMON_\w+)", written)):
        what = "password" if written != f"${{{variable[1]}}}" else "URL"
        print(f"The {what} is not in the file. Set it first: export {variable[1]}=...")
    option = "" if path == Path("rocmon.toml") else f" -c {path}"
    print(f"Next, `rocmon check{option}` shows what would be counted, and `rocmon serve{option}` the dashboard.")


def _table(url: str) -> str:
    with closing(Server(url, TIMEOUT)) as server:
        tables = server.tables()
    if not tables:
        raise ConfigError(f"{urls.describe(url)} has no table that this account can see. Check the address.")
    return _one("Which table has the predictions?", "--table", tables)


def _columns(sample: ColumnSample, answers: Answers, source: str) -> dict[str, Any]:
    names = list(sample.columns)

    def column(key: str, given: str | None, question: str, likely: Sequence[str]) -> str:
        return find_column(given or _one(question, f"--{key}", likely or names), names, "source", key)

    times = sample.times()
    if not times and not answers.time:
        file = "FILE" if urls.is_url(source) else source
        raise ConfigError(
            f"None of these columns holds times: {listing(names)}. If one does, name it with --time. "
            f"For data without times, use `rocmon evaluate {file} --label LABEL --score SCORE`."
        )
    keys: dict[str, Any] = {
        "time": column("time", answers.time, "Which column says when a prediction was made?", times)
    }
    keys |= _time_format(sample, keys["time"], answers.time_format)
    label = keys["label"] = column("label", answers.label, "Which column says what really happened?", sample.labels())
    keys |= _classes(label, sorted(sample.values(label)), answers)

    scores = [find_column(name, names, "source", "score") for name in answers.scores]
    likely, decisions = sample.scores([keys["time"], label]), sample.decisions(label)
    if answers.prediction or (not scores and decisions and not any(map(sample.is_like_a_score, likely))):
        keys["prediction"] = column("prediction", answers.prediction, "Which column has the decision?", decisions)
    elif not scores:
        several = likely and all(map(sample.are_probabilities, likely)) and not sample.models([])
        scores = likely if several else [column("score", None, "Which column has the score?", likely)]
    if scores:
        keys["score"] = scores if len(scores) > 1 else scores[0]
    if answers.model or (len(scores) < 2 and (models := sample.models([keys["time"], label, *scores]))):
        keys["model"] = column("model", answers.model, "Which column names the model?", [] if answers.model else models)
    if scores and "prediction" not in keys:
        labels = Labels.of(keys.get("positive", ()), keys.get("negative", ()))
        thresholds = {name: _threshold(sample, name, label, labels, answers.threshold) for name in scores}
        keys["threshold"] = thresholds if len(set(thresholds.values())) > 1 else thresholds[scores[0]]
    if len(updated := sample.updated_at(keys["time"])) == 1:
        keys["updated_at"] = updated[0]
    return keys


def _time_format(sample: ColumnSample, time: str, given: str | None) -> dict[str, str]:
    try:
        readable = sample.readable_times(time, given)
    except SourceError as error:
        if given:
            raise ConfigError(f"--time-format {error}") from None
        return _time_format(sample, time, _ask(f"{error}\nWhich format is it?", "--time-format"))
    if not readable:
        examples = such_as(filter(None, sample.columns[time]))
        raise ConfigError(f"In the rows looked at, {NO_READABLE_TIME.format(time, examples)}")
    return {"time_format": given} if given else {}


def _classes(label: str, values: Sequence[str], answers: Answers) -> dict[str, list[str]]:
    if not answers.positive and not USUAL.complaint(values):
        return {}
    question = f'Which value of "{label}" means positive, the thing that the model looks for? ({listing(values)})'
    positive = list(map(canonical, answers.positive or [_ask(question, "--positive")]))
    if len(values) > 1 and set(positive).isdisjoint(values):
        raise ConfigError(f'No row has the label "{positive[0]}". The labels are: {listing(values)}.')
    others = [value for value in values if value not in positive]
    negative = answers.negative or [_one(f'Which value of "{label}" means negative?', "--negative", others)]
    return {"positive": positive, "negative": list(map(canonical, negative))}


def _threshold(sample: ColumnSample, score: str, label: str, labels: Labels, given: float | None) -> float:
    """The given one, or a half for probabilities, or else the one that splits the sample best."""
    if (usual := default_threshold(sample.are_probabilities(score)) if given is None else given) is not None:
        return usual
    scores = sample.numbers(score)
    inputs = sample_of_rows(classify(coded(sample.columns[label]), labels), scores, None, False).inputs
    cutoffs, false, true = inputs.ranking.points(len(scores))[0].T
    youden = true * inputs.negatives - false * inputs.positives
    best = float(cutoffs[youden.argmax()] if len(cutoffs) else np.nanmedian(scores))
    if sys.stdin.isatty():
        return float(typer.prompt(f"From which {score} is a row flagged?", default=best, type=float))
    print(f"{printable(score)} is not a probability, so its threshold is a first guess. Set the one that you act on.")
    return best


def _one(question: str, option: str, choices: Sequence[str]) -> str:
    return choices[0] if len(choices) == 1 else _ask(f"{question} ({printable(listing(choices))})", option)


def _ask(question: str, option: str) -> str:
    if not sys.stdin.isatty():
        raise ConfigError(f"{question} Say so with {option}, or run this in a terminal.")
    return str(typer.prompt(question, prompt_suffix=" ")).strip()
