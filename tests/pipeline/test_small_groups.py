"""Under min_cell, no small group can be read or worked out."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.support import simulated
from tests.support.alerting import alerts, falling, morning, watch
from tests.support.pages import table_on, text_of
from tests.support.project import rows_on
from tests.support.simulated import ago, command, load

MIN_CELL = 8


def patients(seed, days=45):
    random = np.random.default_rng(seed)
    rows = simulated.predictions(random, days, 500, 0.3, until=1)
    rows["sex"] = random.choice(["F", "M", "X"], len(rows), p=[0.55, 0.448, 0.002] if seed % 2 else [0.55, 0.45, 0])
    rows["band"] = random.choice(["a", "b", "c", "d", "tiny"], len(rows), p=[0.45, 0.3, 0.2, 0.047, 0.003])
    return rows


def derivable_cells(project, rows):
    """The groups in a window, shown or not, whose counts are a linear combination of the published ones."""
    cells = rows.groupby(["age", "sex", "band"]).truth.agg(positives="sum", n="size").reset_index()
    cells = cells.assign(**{"sex/band": cells.sex + "/" + cells.band, "": ""})
    known, windows = [], []
    for grain in project.monitor.get("grains", ["day", "week", "month"]):
        whole = simulated.frame(project, "rocmon_metrics", grain)
        lengths = (pd.to_datetime(whole.window_end) - pd.to_datetime(whole.window_start)).dt.days
        own = {
            start: cells.age.between(age - days + 1, age)
            for start, age, days in zip(whole.window_start, whole.age, lengths, strict=True)
        }
        shown = project.query(f"SELECT * FROM rocmon_segment_metrics WHERE grain = '{grain}'")
        known += [
            *own.values(),
            *(own[row["window_start"]] & (cells[row["segment"]] == row["segment_value"]) for row in shown),
        ]
        windows += own.values()
    groups = [cells[name] == value for name in ("sex", "band", "sex/band") for value in cells[name].unique()]
    wanted = np.array([window & group for window in windows for group in groups], float)
    wanted = wanted[wanted.any(axis=1)]
    known = np.array(known, float)
    is_derivable = np.abs(wanted @ np.linalg.pinv(known, rtol=1e-9) @ known - wanted).max(axis=1) < 1e-6
    return wanted[is_derivable] @ np.array([cells.positives, cells.n - cells.positives]).T


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("segments", [["band"], [["sex", "band"]], ["sex", "band", ["sex", "band"]]], ids=str)
@pytest.mark.slow
def test_no_combination_of_the_public_views_gives_a_small_group(project, segments, seed):
    rows = patients(seed)
    load(project, rows).configure(segments=segments, min_cell=MIN_CELL).run()
    derivable = derivable_cells(project, rows)
    assert len(derivable) > 20
    assert derivable.min() >= MIN_CELL
    project.configure(min_cell=None).run()
    assert derivable_cells(project, rows).min() < MIN_CELL


def test_any_dates_give_only_what_the_views_do(project):
    rows = patients(0)
    load(project, rows).configure(segments=["band"], min_cell=MIN_CELL).run()
    published = project.query("SELECT * FROM rocmon_segment_metrics WHERE segment_value = 'c'")
    assert {row["grain"] for row in published} >= {"month"}

    def sizes(oldest, newest):
        printed = command(
            project, "compare", "--segment", "band", "--format", "json", "--from", ago(oldest), "--to", ago(newest)
        )
        found = {each["segment_value"]: each["n"] for each in json.loads(printed)["groups"]}
        _, *table = table_on(project.path, "segments", "groups", from_=ago(oldest), to=ago(newest))
        assert found == {row["segment_value"]: row["n"] for row in table}
        return found

    may = rows[rows.age <= 31].band.value_counts()
    assert (sizes(31, 1)["a"], sizes(31, 1)["c"], sum(sizes(31, 1).values())) == (may["a"], may["c"], may.sum())
    assert set(sizes(10, 10)) <= {"a", "b", "c", "(small groups)"}
    texts = [
        text_of(project.path, page, segment="band", value="tiny", from_=ago(9))
        for page in ("trends", "roc", "threshold")
    ]
    assert ["Nothing in this selection" in text for text in texts] == [True] * 3


def test_models_on_nearly_the_same_rows_hide_the_same_groups(project):
    def shown():
        rows = project.query("SELECT model, segment_value FROM rocmon_segment_metrics")
        return [{row["segment_value"] for row in rows if row["model"] == model} for model in ("live", "shadow")]

    def add(model, **sizes):
        project.insert(row for ward, n in sizes.items() for row in rows_on("2026-03-04", region=ward, model=model) * n)

    add("live", med=40, surgery=22, heart=20, burns=1)
    add("shadow", med=40, surgery=19, heart=20, burns=1)
    project.configure(model="model", segments=["region"], min_cell=MIN_CELL, grains=["day"]).run()
    assert shown() == [{"med", "surgery"}] * 2
    add("shadow", heart=2)
    project.run()
    assert shown() == [{"med", "heart"}] * 2


def test_ward_of_one_sex_is_no_cover_for_a_small_cell(project):
    sizes = {("med", "F"): 40, ("med", "M"): 40, ("eye", "F"): 30, ("eye", "M"): 30, ("maternity", "F"): 10}
    sizes |= {("urology", "M"): 20, ("urology", "F"): 1}
    project.insert(row for (ward, sex), n in sizes.items() for row in rows_on("2026-03-04", region=ward, model=sex) * n)
    project.configure(segments=["region", "model", ["region", "model"]], min_cell=MIN_CELL, grains=["day"]).run()
    shown = project.query("SELECT segment_value FROM rocmon_segment_metrics WHERE segment = 'region/model'")
    assert {row["segment_value"] for row in shown} == {"med/F", "med/M"}


def test_group_that_is_hidden_in_some_months_is_not_judged_on_the_others(project):
    random = np.random.default_rng(0)
    rows = simulated.predictions(random, 151, 150, 0.3)
    rows["band"] = random.choice(["a", "b", "c"], len(rows), p=[0.45, 0.35, 0.2])
    rows.loc[rows[rows.age > 61].index[::400], "band"] = "tiny"
    load(project, simulated.scored(random, rows, np.where(rows.age > 61, 0.85, 0.65)))
    project.configure(segments=["band"], min_cell=MIN_CELL).run()
    groups = json.loads(command(project, "compare", "--segment", "band", "--format", "json"))["groups"]
    sizes = rows.band.replace({"c": "(small groups)", "tiny": "(small groups)"}).value_counts()
    assert {each["segment_value"]: (each["n"], each["call"]) for each in groups} == {
        name: (n, None) for name, n in sizes.items()
    }


def test_report_folds_small_groups_unless_told_not_to(project):
    rows = patients(0, days=10)
    rows.loc[0, "band"] = "solo"
    load(project, rows).configure(segments=[["sex", "band"]]).run()
    report = simulated.report(project)
    assert ["solo" in report, "tiny" in report, "F/a" in report, "(small groups)" in report] == [
        False,
        False,
        True,
        True,
    ]
    project.configure(min_cell=0).run()
    assert "solo" in simulated.report(project)


def test_alerts_of_groups_that_are_now_hidden_are_gone(project):
    project.insert(falling(region="north") + falling(region="south") + falling(region="south"))
    watch(project.configure(segments=["region"]), segments=True).run(morning(35))
    assert set(alerts(project, "segment_value")) == {(None,), ("north",), ("south",)}
    project.configure(min_cell=10_000).run(morning(35))
    assert alerts(project, "segment_value") == [(None,)]
