"""Every surface gives the same numbers for the same dates."""

import json
import re
from html import unescape

import numpy as np
import pytest
from typer.testing import CliRunner

import rocmon
from rocmon.cli import app
from rocmon.dashboards.ui.specs import Tiles
from rocmon.dashboards.words import number
from rocmon.metrics.catalog import METRICS
from tests.support import oracle
from tests.support.alerting import date, morning
from tests.support.pages import spec_on, table_on
from tests.support.project import BASE, BASE_RESULT, picked, rows_on

NAMES = ("auc", "sensitivity", "specificity", "ppv")
STEPS = [{"value": 0.5}, {"from": date(9), "value": 0.4}]


def command(project, *arguments):
    return CliRunner().invoke(app, [*map(str, arguments), "-c", str(project.path)], catch_exceptions=False).stdout


def exact_figures(project, first, last):
    """Model a's numbers, by surface."""
    choices = {"model": "a", "from": first, "to": last}
    compared = json.loads(command(project, "compare", "--from", first, "--to", last, "--format", "json"))["models"][0]
    sides = {row["metric"]: row["a"] for row in table_on(project.path, "compare", "sides", **choices)}
    whole, north = table_on(project.path, "segments", "groups", **choices)
    found = {"rocmon compare": compared, "Compare": sides, "Segments": whole, "its only group": north}
    return {surface: picked(numbers, NAMES) for surface, numbers in found.items()}


def shown_figures(project, first, last):
    """The same for the surfaces that round."""
    choices, path = {"model": "a", "from": first, "to": last}, project.folder / "report.html"
    command(project, "report", "--model", "a", "--from", first, "--to", last, "-o", path)
    tiles = re.findall(r'class="label">([^<]*)</span><span class="text">([^<]*)', path.read_text())
    roc = spec_on(project.path, "roc", Tiles, "selection", **choices).cells
    return {
        "report": {title: unescape(text) for title, text in tiles},
        "ROC": {title: roc[title].text for title in roc},
    }


def assert_all_give(project, first, last, expected):
    for surface, numbers in exact_figures(project, first, last).items():
        assert numbers == pytest.approx(picked(expected, NAMES), abs=1e-12), surface
    for surface, texts in shown_figures(project, first, last).items():
        assert texts == {METRICS[name].title: number(name, expected[name]) for name in NAMES}, surface


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"threshold": STEPS},
        {"grains": ["hour", "week"], "timezone": "Asia/Kolkata", "source_timezone": "UTC"},
        {"missing_label": "negative", "label_delay": "3d"},
        {"lower_is_positive": True},
        {"prediction": "decision"},
    ],
    ids=str,
)
def test_all_surfaces_give_a_published_weeks_numbers(project, keys):
    random = np.random.default_rng(0)
    for model in "ab":
        scores = random.random((21, 30)).round(2)
        labels = np.where(random.random(scores.shape) < 0.1, None, (random.random(scores.shape) < scores).astype(int))
        pairs = (zip(*day, strict=True) for day in zip(scores.tolist(), labels.tolist(), strict=True))
        project.insert(
            row for day, own in enumerate(pairs) for row in rows_on(date(day), own, model=model, region="north")
        )
    project.change("UPDATE predictions SET decision = score > 0.3")
    project.configure(model="model", segments=["region"], **keys).run(morning(30))

    (week,) = project.windows("week", f"model = 'a' AND window_date = '{date(7)}'")
    assert_all_give(project, date(7), date(13), week)
    frame = rocmon.read_metrics(project.path, model="a", grain="week", start=date(7), end=date(7))
    trend = table_on(project.path, "trends", "windows", model="a", grain="week")[1]
    assert picked(frame.iloc[0], NAMES) == picked(trend, NAMES) == picked(week, NAMES)
    if week["threshold"]:
        lines = table_on(project.path, "threshold", "matrix", model="a", from_=date(7), to=date(13))
        assert [line[column] for line in lines for column in ("flagged", "not_flagged")] == [
            week[cell] for cell in ("tp", "fn", "fp", "tn")
        ]


def test_young_day_whose_few_rows_are_all_labelled_is_left_out_everywhere(project):
    charged_back = [(score, label or None) for score, label in BASE]
    for model in "ab":
        project.insert(rows_on(date(0), charged_back, model=model, region="north"))
        project.insert(rows_on(date(9), [(0.05, 1), (0.15, 1)], model=model, region="north"))
    project.configure(model="model", segments=["region"], missing_label="negative", label_delay="5d").run(morning(10))
    expected = oracle.expected([label for _, label in BASE], [score for score, _ in BASE], 0.5)
    assert expected["auc"] == pytest.approx(BASE_RESULT["auc"])
    assert_all_give(project, date(0), date(9), expected)
