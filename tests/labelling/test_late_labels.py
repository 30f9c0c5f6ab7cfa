"""Conclusions while one class is labelled sooner than the other."""

import json
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from rocmon.dashboards.ui.specs import Tiles
from tests.support import simulated
from tests.support.pages import spec_on, text_of
from tests.support.project import NOW, Project
from tests.support.simulated import ago, between, delayed, frame, load, ppv, subject

THRESHOLD = 0.2


@pytest.fixture(scope="module")
def stays():
    return simulated.predictions(np.random.default_rng(1), 120, 150)


@pytest.fixture(params=[None, "30d"])
def readmissions(request, project, stays):
    """They are known at once, and the rest at day 30."""
    load(project, delayed(stays, 0, 30)).configure(threshold=THRESHOLD, label_delay=request.param).run()
    return project


def test_weeks_are_final_only_with_their_true_ppv(readmissions, stays):
    weeks = frame(readmissions, "rocmon_metrics", "week")
    final = weeks[weeks.status == "final"]
    assert final.age.tolist() == [age for age in weeks.age if age - 6 > 30]
    assert final.ppv.tolist() == pytest.approx([ppv(stays[stays.age.between(a - 6, a)], THRESHOLD) for a in final.age])


def test_report_uses_final_days_and_says_what_it_left_out(readmissions, stays):
    report = simulated.report(readmissions, "--from", ago(90))
    assert f"{ppv(stays[stays.age.between(31, 90)], THRESHOLD):.1%}" in report
    assert (
        f"Left out as not final: 30 days with {(stays.age <= 30).sum():,} predictions, {ago(30)} to {ago(1)}." in report
    )
    assert f"With the days that are not final there are {(stays.age <= 90).sum():,} predictions" in report


def test_switch_takes_provisional_days_in(readmissions, stays):
    labelled = delayed(stays, 0, 30).dropna()
    for choices, rows in ({}, stays[stays.age > 30]), ({"provisional": "yes"}, labelled):
        assert f"{ppv(rows, THRESHOLD):.1%}" in text_of(readmissions.path, "roc", **choices)
    assert "None of the days is final yet." in text_of(readmissions.path, "threshold", from_=ago(20))


def test_provisional_window_is_not_set_against_the_baseline(readmissions):
    for page, tiles in ("trends", "window"), ("roc", "selection"):
        found = (spec_on(readmissions.path, page, Tiles, tiles, grain="day", window=ago(age)) for age in (40, 10))
        assert ["from baseline" in each.cells["PPV"].note for each in found] == [True, False]


def test_early_positives_do_not_bias_estimates(readmissions, stays):
    days = frame(readmissions, "rocmon_estimates").query("age <= 30")
    true = np.array([ppv(stays[stays.age == age], THRESHOLD) for age in days.age])
    assert days.ppv.mean() == pytest.approx(true.mean(), abs=0.03)
    assert ((days.ppv_low <= true) & (true <= days.ppv_high)).mean() >= 0.9


def test_recent_loans_are_not_better_for_their_early_defaults(project):
    loans = simulated.predictions(np.random.default_rng(2), 600, 20)
    load(project, delayed(loans, 20, 365)).configure(threshold=THRESHOLD, label_delay="365d").run()
    periods = "--from", ago(300), "--against-to", ago(301), "--model", "m", "--metric", "ppv", "--format", "json"
    (verdict,), (naive,) = (
        json.loads(simulated.command(project, "compare", *periods, *more))["comparisons"]
        for more in ([], ["--provisional"])
    )
    assert (verdict["winner"], "label_delay" in verdict["withheld"], naive["difference"] > 0.3) == (None, True, True)
    halves = subject("m", between(480, 1)), subject("m", between(600, 481))
    assert simulated.compared(project, *halves, metric="ppv").verdicts[0, 1].winner is None


def test_estimates_follow_a_break_that_labels_have_shown(project):
    random = np.random.default_rng(3)
    rows = simulated.predictions(random, 200, 200, auc=0.9)
    is_broken = rows.age <= 120
    rows.loc[is_broken, "score"] = random.permutation(rows.score[is_broken])
    load(project, delayed(rows, 90, 90)).configure(threshold=THRESHOLD, label_delay="90d").run()
    days = frame(project, "rocmon_estimates")
    assert days.ppv[days.age <= 90].mean() == pytest.approx(ppv(rows[rows.age <= 90], THRESHOLD), abs=0.03)
    assert days.ppv[days.age > 130].mean() > 0.4

    project.configure(alerts={"enabled": False}).run()
    assert frame(project, "rocmon_estimates").query("age <= 90").ppv.mean() > 0.4


@pytest.mark.parametrize("keys", [{}, {"label_delay": "12d"}, {"min_cell": 5, "segments": ["region"]}], ids=str)
@pytest.mark.slow
def test_store_that_watched_the_labels_come_equals_a_fresh_one(project, keys):
    random = np.random.default_rng(4)
    rows = simulated.predictions(random, 75, 120, 0.3, auc=0.9)
    rows.loc[rows.age < 30, "score"] = random.permutation(rows.score[rows.age < 30])
    rows["region"] = random.choice(list("nsew"), len(rows), p=[0.5, 0.3, 0.15, 0.05])
    takes = np.where(random.random(len(rows)) < 0.1, np.inf, random.random(len(rows)) * np.where(rows.truth, 2, 12))
    for back in 70, 60, 41, 25, 12, 5, 1, 0:
        seen = rows.assign(label=rows.label.where(takes < rows.age - back))[rows.age > back]
        load(project, seen).configure(**keys).run(NOW - timedelta(back))
    fresh = Project(project.folder / "fresh").configure(**project.monitor)
    fresh.run()
    for view in "rocmon_metrics", "rocmon_segment_metrics", "rocmon_estimates":
        ours, theirs = (pd.DataFrame(each.query(f"SELECT * FROM {view}")) for each in (project, fresh))
        keys = [name for name in ("grain", "window_start", "segment_value") if name in ours]
        ours, theirs = (
            each.drop(columns="computed_at", errors="ignore").sort_values(keys, ignore_index=True)
            for each in (ours, theirs)
        )
        pd.testing.assert_frame_equal(ours, theirs)


@pytest.mark.parametrize(
    ("keys", "wanted"),
    [
        ({}, "Labels take about 30 days, and days settle at 100% labelled. The positives get theirs sooner."),
        ({"label_delay": "7d"}, 'label_delay is shorter, so windows would turn final too soon. Set it to "30d".'),
        ({"label_delay": "9000d"}, "Nothing can be judged, since no day is final. A day's labels are due 9000 days"),
        ({"grains": ["month"]}, "Nothing can be judged until 28 months are final."),
        ({"alerts": {"baseline": {"from": ago(400), "to": ago(300)}}}, "Its baseline has too few labelled rows."),
        ({"segments": ["model"], "min_cell": 10**6}, "No value of model can be shown."),
    ],
)
def test_check_tells_the_delay_and_what_could_not_be_judged(project, stays, keys, wanted):
    assert wanted in simulated.command(load(project, delayed(stays, 0, 30)).configure(**keys), "check")
