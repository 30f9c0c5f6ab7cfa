"""Calls of groups against the rest."""

import json

import numpy as np
import pytest

from benchmarks.verdicts.groups import simulated_groups
from rocmon.dashboards.ui.specs import Chart
from rocmon.metrics.calls import GroupNumbers, call_groups, call_values
from rocmon.metrics.catalog import METRICS
from tests.support import simulated
from tests.support.pages import spec_on, text_of
from tests.support.project import rows_on
from tests.support.simulated import command, load


def calls_of(project, segment, *options):
    printed = command(project, "compare", "--model", "m", "--segment", segment, "--format", "json", *options)
    return {each["segment_value"]: each["call"] for each in json.loads(printed)["groups"]}


@pytest.mark.parametrize("metric", ["auc", "sensitivity", "ppv", "f1"])
def test_equal_groups_are_seldom_called(metric):
    random, sizes = np.random.default_rng(0), np.geomspace(20, 600, 50)
    views = (call_groups(METRICS[metric], simulated_groups(random, sizes, 0.2, np.full(50, 1.4))) for _ in range(200))
    assert sum(each.signs.any() for each in views) <= 18


def test_two_groups_are_called_as_often_as_by_a_test_of_two_samples():
    random, none, called = np.random.default_rng(0), np.zeros(2), []
    for tp in random.binomial(225, [0.58, 0.70], (500, 2)):
        groups = GroupNumbers(none + 225, none, tp * 1.0, none, 225.0 - tp, none, none, none)
        called.append(call_groups(METRICS["sensitivity"], groups).signs.tolist() == [-1, 1])
    assert np.mean(called) == pytest.approx(0.76, abs=0.06)


def test_groups_are_not_higher_just_for_standing_beside_a_poor_one():
    none, tp = np.zeros(3), np.array([800.0, 790, 500])
    groups = GroupNumbers(none + 1000, none, tp, none, 1000 - tp, none, none, none)
    assert call_groups(METRICS["sensitivity"], groups).signs.tolist() == [1, 1, -1]
    assert call_values(METRICS["sensitivity"], groups).signs.tolist() == [0, 0, -1]


def test_small_group_that_is_worse_comes_first_everywhere(project):
    random, shares = np.random.default_rng(1), np.linspace(3, 1, 50)
    rows = simulated.predictions(random, 30, 1000, 0.25)
    rows["region"] = random.choice([f"r{place}" for place in range(1, 51)], len(rows), p=shares / shares.sum())
    load(project, simulated.scored(random, rows, np.where(rows.region == "r40", 0.65, 0.85), 0.25))
    project.configure(segments=["region"]).run()
    calls = calls_of(project, "region")
    assert (next(iter(calls.items())), sum(map(bool, calls.values()))) == (("r40", "lower"), 1)
    for chart in "groups-region", "heat":
        assert (
            spec_on(project.path, "segments", Chart, chart, metric="auc").figure["layout"]["yaxis"]["ticktext"][0]
            == "r40"
        )
    report = simulated.report(project)
    assert report.index("Against the rest, AUC is lower for r40.") < report.index("What was monitored")


def test_views_say_when_no_group_differs(project):
    project.insert(rows_on("2026-03-04", region=region)[place] for region in "ns" for place in list(range(8)) * 5)
    project.configure(segments=["region"]).run()
    texts = command(project, "compare", "--segment", "region"), text_of(project.path, "segments", metric="auc")
    for text in *texts, simulated.report(project):
        assert "None of the 2 groups differs from the rest on AUC by more than chance." in text


def test_crossed_values_stay_apart_and_outlive_a_scrub_of_one_column(project):
    pairs = ("a/b", "c"), ("a", "b/c"), ("a", None)
    project.insert(row for day in "345" for x, y in pairs for row in rows_on(f"2026-03-0{day}", region=x, updated=y))
    project.configure(segments=[["region", "updated"]], grains=["day"]).run()
    assert set(calls_of(project, "region/updated")) == {r"a\/b/c", r"a/b\/c", "a/(none)"}
    query = "SELECT segment_value, n FROM rocmon_segment_metrics ORDER BY window_start, segment_value"
    before = project.query(query)
    project.change("UPDATE predictions SET region = NULL WHERE ts < '2026-03-05'")
    for day in 2, 3:
        project.run(simulated.NOW.replace(day=day))
    assert project.query(query) == before
