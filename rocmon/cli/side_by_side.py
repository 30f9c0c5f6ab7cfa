"""Printing comparisons and evaluations."""

import math
import sys
import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rocmon.cli.terminal import print_json, print_table
from rocmon.comparison.compare import Comparison
from rocmon.comparison.groups import Breakdown
from rocmon.comparison.sides import POOLED, Side
from rocmon.comparison.verdict import VERDICT_CAVEAT
from rocmon.errors import printable
from rocmon.metrics.catalog import METRICS, interval_columns
from rocmon.metrics.numbers import TITLES, Numbers, side_by_side_rows
from rocmon.store.tables.windows import METRICS_COLUMNS
from rocmon.windows import Day, Span, date_of, dates
from rocmon.withheld import small_groups

if TYPE_CHECKING:
    from rocmon.evaluation.files import FileEvaluation, PairedTest

_TITLES = TITLES | {"n": "Rows", "fp": "False positives", "fn": "False negatives"}
_WIDTH = 100


def print_comparison(result: Comparison, form: str) -> None:
    if form == "json":
        print_json(_comparison_as_json(result))
        return
    for verdict in result.verdicts.values():
        print(printable(verdict.headline), _wrapped(verdict.explanation, "  "), sep="\n")
    print("", *map(_wrapped, (*result.notes, VERDICT_CAVEAT)), "", sep="\n")
    sides, trend = result.sides, result.trend
    periods = [
        ["From", *(str(date_of(side.days.start)) for side in sides)],
        ["To", *(str(date_of(side.days.end - 1)) for side in sides)],
    ]
    _print_metrics({side.name: side.sample.numbers for side in sides}, periods)
    print(f"\n{_wrapped(POOLED)}")
    if any(side.sample.approximate for side in sides):
        print("With this many rows, AUCs are within 0.001 of the exact ones.")
    print(f"\n{result.metric.title} over time")
    pairs = {pair: verdict for pair, verdict in result.verdicts.items() if verdict.paired}
    columns = [*trend.values, *(trend.difference(*pair) for pair in pairs)]
    names = [*(side.name for side in sides), *(f"{verdict.first} - {verdict.second}" for verdict in pairs.values())]
    print_table(
        [trend.grain, *map(printable, names)],
        ([str(date_of(Day(day))), *map(_defined, values)] for day, *values in zip(trend.days, *columns, strict=True)),
    )


def print_breakdown(side: Side, result: Breakdown, form: str) -> None:
    min_cell, name = side.tallies.policy.settings.min_cell, result.metric.name
    notes = [side.members.not_final] * side.members.have_rates + [min_cell and small_groups(min_cell, is_set=True)]
    notes, days = list(filter(None, notes)), result.groups[0].sample.days if result.groups else side.days
    if form == "json":
        about = {"monitor": side.key.monitor, "model": side.key.model, "segment": result.segment, "metric": name}
        groups = [
            {"segment_value": each.value, "call": each.contrast.call, "rest": each.contrast.rest}
            | dict(zip(interval_columns("value"), each.contrast.interval or [None] * 3, strict=True))
            | each.sample.numbers.public()
            for each in result.groups
        ]
        verdict = {"verdict": result.headline, "withheld": result.withheld, "notes": notes}
        print_json(about | _dates(days) | verdict | {"groups": groups})
        return
    print(
        _wrapped(result.headline),
        "",
        *map(_wrapped, [f"The days are {dates(days)}.", *map(str, notes)]),
        "",
        sep="\n",
    )
    print_table(
        [printable(result.segment), "call", f"{name} (95% interval)", "the rest", "rows", "positives"],
        (
            [
                each.value,
                each.contrast.words.lower(),
                _figure(".3f", *each.contrast.interval or [None]),
                each.contrast.rest,
                *(each.sample.numbers[count] for count in ("n", "positives")),
            ]
            for each in result.groups
        ),
    )


def print_evaluation(result: FileEvaluation, form: str) -> None:
    models = {name: model.numbers for name, model in result.models.items()}
    if form == "json":
        rows = [dict.fromkeys(METRICS_COLUMNS) | {"model": name} | numbers.public() for name, numbers in models.items()]
        print_json({"models": rows, "comparisons": list(map(_test_as_json, result.tests))})
    else:
        _print_metrics(models)
        print("\nIn brackets are 95% intervals.")
        if result.tests:
            print("\nDeLong's paired test, on the labelled rows that have both scores")
            names = ["pair", "rows", "AUC difference", "standard error", "p", "higher AUC"]
            print_table(names, map(_test_as_row, result.tests))
    sys.stdout.flush()
    for warning in result.warnings:
        print(printable(str(warning)), file=sys.stderr)


def _print_metrics(models: Mapping[str, Numbers], above: Sequence[Sequence[str]] = ()) -> None:
    """A column for each model. A metric that none of them has is left out."""

    def figure(name: str, numbers: Numbers) -> str:
        spec = ".3f" if name in METRICS else ".15g" if name == "threshold" else ","
        return _figure(spec, numbers[name], *numbers.interval(name) or ())

    rows = [
        [_TITLES[name], *(figure(name, each) for each in models.values())]
        for name in side_by_side_rows(models.values())
    ]
    print_table(["", *map(printable, models)], [*above, *rows])


def _figure(spec: str, value: float | None, low: float | None = None, high: float | None = None) -> str:
    if value is None:
        return "-"
    return f"{value:{spec}}" if low is None or high is None else f"{value:{spec}} ({low:{spec}} to {high:{spec}})"


def _test_as_row(test: PairedTest) -> list[Any]:
    found, chance = test.difference, test.p_value
    decided = test.first if found.value > 0 else test.second
    return [
        f"{test.first} - {test.second}",
        test.rows,
        _figure("+.4f", *map(_defined, (found.value, found.low, found.high))),
        _figure(".4f", _defined(found.standard_error)),
        "<0.0001" if chance < 0.0001 else _figure(".4f", _defined(chance)),
        decided if chance < 0.05 else "cannot tell",
    ]


def _test_as_json(test: PairedTest) -> dict[str, Any]:
    found = test.difference
    numbers = {"auc_difference": found.value, "se": found.standard_error, "p_value": test.p_value}
    return {"model_a": test.first, "model_b": test.second, **numbers}


def _comparison_as_json(result: Comparison) -> dict[str, Any]:
    trend = result.trend
    days = [date_of(day) for day in trend.days.tolist()]

    def over_time(values: Any) -> list[dict[str, Any]]:
        pairs = zip(days, values.tolist(), strict=True)
        return [{"window_date": day, "value": value} for day, value in pairs if not math.isnan(value)]

    models = [
        {"name": side.name, "monitor": side.key.monitor, "model": side.key.model}
        | _dates(side.days)
        | {"exact": not side.sample.approximate}
        | side.sample.numbers.public()
        | {"over_time": over_time(values)}
        for side, values in zip(result.sides, trend.values, strict=True)
    ]
    comparisons = [
        {
            "model_a": verdict.first,
            "model_b": verdict.second,
            "difference": verdict.difference.value,
            "difference_low": verdict.difference.low,
            "difference_high": verdict.difference.high,
            "paired": verdict.paired,
            "blocks": verdict.blocks,
            "same_rows": verdict.paired and verdict.populations.are_same,
            "within": verdict.populations.within,
            "winner": verdict.winner,
            "withheld": verdict.withheld,
            "verdict": str(verdict),
            "over_time": over_time(trend.difference(*pair)),
        }
        for pair, verdict in result.verdicts.items()
    ]
    about = {"metric": result.metric.name, "grain": trend.grain, "notes": result.notes}
    return about | {"models": models, "comparisons": comparisons}


def _dates(days: Span) -> dict[str, Any]:
    return {"from": date_of(days.start), "to": date_of(days.end - 1)}


def _defined(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(
        printable(text), _WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )
