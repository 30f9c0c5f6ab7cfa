import json
from contextlib import closing
from datetime import date, timedelta

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import rocmon
from rocmon.comparison.compare import compare
from rocmon.comparison.sides import Subject, find_models
from rocmon.errors import ConfigError
from rocmon.keys import SeriesKey
from rocmon.store import Store
from rocmon.windows import Span, day_of
from tests.support import oracle
from tests.support.project import BASE, rows_on

FIRST = date(2026, 3, 2)
GOOD, POOR = 2.5, 0.3


def predictions(model, days, separation, rows=60):
    """Models that are given the same days score the same rows."""
    found = []
    for day in days:
        random = np.random.default_rng(day)
        labels = (random.random(rows) < 0.4).astype(int)
        scores = 1 / (1 + np.exp(separation * (0.5 - labels) + random.normal(size=rows)))
        found += rows_on(FIRST + timedelta(days=day), zip(scores.tolist(), labels.tolist(), strict=True), model=model)
    return found


def period(start, end):
    return Span(day_of(FIRST) + start, day_of(FIRST) + end)


def columns(rows):
    return [row["label"] for row in rows], [row["score"] for row in rows]


def compared(path, *subjects, **options):
    with closing(Store.of(rocmon.load_config(path))) as store, store.snapshot() as connection:
        return compare(connection, subjects, **options)


def of_rows(project, rows, **options):
    project.configure(model="model").insert(rows).run()
    return compared(project.path, Subject(SeriesKey("m", "a")), Subject(SeriesKey("m", "b")), **options)


def test_live_is_preferred_to_weather_on_the_flights_from_april_to_july(demo):
    days = Span.between(date(2013, 4, 1), date(2013, 7, 31))
    verdict = compared(
        demo, Subject(SeriesKey("flights", "weather"), days), Subject(SeriesKey("flights", "live"), days)
    ).verdicts[0, 1]
    assert verdict.winner == "live"
    assert verdict.headline == "live is better than weather on AUC."


def test_sides_pool_their_rows_and_the_verdict_averages_the_weeks(each_store):
    a, b = predictions("a", range(21), GOOD), predictions("b", range(21), POOR)
    result = of_rows(each_store, a + b)
    oracle.assert_agrees(result.sides[1].sample.numbers, oracle.expected(*columns(b), 0.5))
    weeks = [slice(start, start + 420) for start in (0, 420, 840)]
    gaps = [roc_auc_score(*columns(a[week])) - roc_auc_score(*columns(b[week])) for week in weeks]
    found = result.verdicts[0, 1].difference
    assert (found.value, found.standard_error) == pytest.approx((np.mean(gaps), np.std(gaps, ddof=1) / 3**0.5))
    assert result.trend.difference(0, 1)[0] == pytest.approx(
        roc_auc_score(*columns(a[:60])) - roc_auc_score(*columns(b[:60]))
    )


def test_under_two_weeks_cannot_tell_however_large_the_gap(project):
    verdict = of_rows(project, predictions("a", range(13), GOOD) + predictions("b", range(13), POOR)).verdicts[0, 1]
    assert verdict.winner is None
    assert "14 days" in verdict.explanation


def test_only_days_that_both_models_have_are_judged(project):
    shared = [day for day in range(21) if day != 9]
    rows = predictions("a", shared, GOOD) + predictions("a", [9, 30, 31], -GOOD) + predictions("b", shared, GOOD)
    verdict = of_rows(project, rows).verdicts[0, 1]
    assert (verdict.difference.value, verdict.winner) == (0, None)


def test_lower_value_wins_where_lower_is_better(project):
    result = of_rows(project, predictions("a", range(28), POOR) + predictions("b", range(28), GOOD), metric="brier")
    assert result.verdicts[0, 1].winner == "b"


def test_blocks_that_agree_exactly_on_a_few_rows_name_no_winner(project):
    rows = [
        row
        for day in (FIRST, FIRST + timedelta(days=13))
        for model, pairs in (("a", [(0.9, 1), *BASE]), ("b", [(0.5, 1), *BASE]))
        for row in rows_on(day, pairs, model=model)
    ]
    verdict = of_rows(project, rows).verdicts[0, 1]
    assert (verdict.difference.value, verdict.winner) == (pytest.approx(0.1), None)


def test_one_model_is_compared_in_two_periods(project):
    project.insert(predictions("m", range(21), GOOD) + predictions("m", range(21, 49), POOR)).run()
    verdict = compared(
        project.path, Subject(SeriesKey("m", "m"), period(0, 21)), Subject(SeriesKey("m", "m"), period(21, 49))
    ).verdicts[0, 1]
    assert (verdict.winner, verdict.paired, verdict.blocks) == ("m (2026-03-02 to 2026-03-22)", False, (3, 4))


def test_days_that_hold_only_their_positives_so_far_are_left_out(project):
    project.configure(missing_label="negative", label_delay="60d")
    rows = predictions("a", range(40), GOOD) + predictions("b", range(40), POOR)
    result = of_rows(project, [row | {"label": row["label"] or None} for row in rows])
    assert result.sides[0].days == period(0, 31)
    assert result.verdicts[0, 1].winner == "a"


def test_models_without_labels_cannot_be_told_apart(project):
    rows = predictions("a", range(14), GOOD) + predictions("b", range(14), POOR)
    verdict = of_rows(project, [row | {"label": None} for row in rows]).verdicts[0, 1]
    assert str(verdict).startswith(
        "Cannot tell whether a or b is better on AUC. a cannot be judged. None of the days is"
    )


def test_name_that_two_monitors_share_needs_the_monitor(project):
    project.other_monitors["n"] = project.configure(model="model").monitor
    project.configure().insert(predictions("a", range(2), GOOD)).run()
    with closing(Store.of(rocmon.load_config(project.path))) as store, store.snapshot() as connection:
        with pytest.raises(ConfigError, match="Choose from m/a, n/a"):
            find_models(connection, ["a"])
        result = compare(connection, [Subject(key) for key in find_models(connection, ["n/a", "m/a"])])
    assert [side.name for side in result.sides] == ["n/a", "m/a"]


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        (Subject(SeriesKey("flights", "live")), {}, "compared with itself"),
        (Subject(SeriesKey("flights", "weather"), period(0, 9)), {}, "It has some from 2013-01-01 to 2013-12-31"),
        (Subject(SeriesKey("flights", "weather")), {"metric": "acuracy"}, 'Did you mean "accuracy"'),
    ],
)
def test_impossible_comparison_says_what_to_change(demo, other, options, message):
    with pytest.raises(ConfigError, match=message):
        compared(demo, Subject(SeriesKey("flights", "live")), other, **options)


def test_command_prints_the_verdict_as_text_and_as_json(project, demo):
    command = (
        "compare",
        "-c",
        demo,
        "--model",
        "live",
        "--model",
        "weather",
        "--from",
        "2013-04-01",
        "--to",
        "2013-07-31",
    )
    text, data = project.cli(*command), json.loads(project.cli(*command, "--format", "json").stdout)
    assert (text.stdout.splitlines()[0], text.stderr) == ("live is better than weather on AUC.", "")
    (verdict,) = data["comparisons"]
    assert 0 < verdict["difference_low"] < verdict["difference"] < verdict["difference_high"]
    assert ([model["n"] for model in data["models"]], len(verdict["over_time"])) == ([24_652] * 2, 18)
