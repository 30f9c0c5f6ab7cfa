from contextlib import closing
from datetime import date, timedelta

import numpy as np
import pytest
import sqlalchemy as sa

import rocmon
from rocmon.metrics.estimation import ESTIMATED
from rocmon.store import Store
from rocmon.store.tables.estimates import EstimateStore
from tests.support.project import NOW, Project, rows_on

FIRST = date(2026, 4, 1)
GRADES = {0.2: 1, 0.8: 8}
"""How many of ten rows with each score are positive."""
AUC = (24 * 9 + (30 * 29 * 0.16 + 10 * 9 * 0.09) / 2) / (24 * 9 + 1 * 6 + 30 * 29 * 0.16 + 10 * 9 * 0.09)
"""Yesterday's, from the expected pairs of a positive and another row that is negative."""


def day(number, tens=(2, 2), labelled=True, **others):
    """Tens of rows with the low score and with the high one."""
    pairs = [
        (score, int(place < positives) if labelled else None)
        for (score, positives), count in zip(GRADES.items(), tens, strict=True)
        for place in list(range(10)) * count
    ]
    return rows_on(FIRST + timedelta(days=number), pairs, **others)


def history(project, days=30):
    """Labelled days, and yesterday with 10 low and 30 high scores that lack labels."""
    return project.insert([row for number in range(days) for row in day(number)] + day(60, (1, 3), labelled=False))


def yesterday(project):
    return project.query("SELECT * FROM rocmon_estimates WHERE grain = 'day' AND window_date = '2026-05-31'")[0]


def matrix(row):
    return [row[cell] for cell in ("tp", "fp", "fn", "tn")]


def stored(project):
    return project.query("SELECT * FROM rocmon_internal_estimates ORDER BY model, grain, window_start")


def assert_like_fresh(project):
    fresh = Project(project.folder / "fresh").configure(**project.monitor)
    fresh.run()
    assert stored(project) == stored(fresh)


def test_unlabelled_window_is_estimated_and_its_measured_columns_stay_empty(each_store):
    history(each_store).run()
    row = yesterday(each_store)
    assert matrix(row) == pytest.approx([24, 6, 1, 9])
    assert (row["sensitivity"], row["auc"]) == pytest.approx((24 / 25, AUC))
    assert row["auc_low"] < row["auc"] < row["auc_high"]
    assert row["psi"] == pytest.approx(0.25 * np.log(3), rel=0.1)
    assert (each_store.windows()[-1]["tp"], each_store.windows()[-1]["auc"]) == (0, None)


def test_labels_that_are_in_are_added(project):
    history(project).insert(rows_on("2026-05-31", [(0.8, 0)] * 5)).run()
    assert matrix(yesterday(project)) == pytest.approx([24, 11, 1, 9])


def test_estimate_of_a_labelled_window_is_its_measured_value(demo):
    with closing(Store.of(rocmon.load_config(demo))) as store, store.snapshot() as connection:
        series = EstimateStore(connection, "flights").series("live", "day")
    whole = rocmon.read_metrics(demo, model="live", grain="day")["n_unlabelled"].to_numpy() == 0
    assert whole.sum() > 50
    for name in ESTIMATED:
        band = series.estimated[name]
        for values in band.value, band.low, band.high:
            assert values[whole] == pytest.approx(series.measured[name][whole], abs=1e-12, nan_ok=True)


def test_track_record_leaves_out_the_baseline_and_windows_that_wait(project):
    history(project, days=28).insert(rows_on("2026-05-10", [(0.8, 1), (0.8, 0)] * 10)).run()
    with closing(Store.of(rocmon.load_config(project.path))) as store, store.snapshot() as connection:
        series = EstimateStore(connection, "m").series("m", "day")
    record = series.track_record("ppv")
    assert (record.windows, record.mean_absolute_error, record.coverage) == (1, pytest.approx(0.8 - 0.5), 0)
    assert series.waiting.tolist() == [False] * 29 + [True]


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE predictions SET label = 1 WHERE ts LIKE '2026-04-03%'",
        "UPDATE predictions SET label = 1 WHERE ts LIKE '2026-04-30%'",
        "UPDATE predictions SET label = rowid % 3 = 0 WHERE rowid % 2 AND label IS NULL",
        "INSERT INTO predictions (ts, score, label) VALUES ('2026-03-01 10:00:00', 0.8, 0)",
    ],
)
def test_estimates_equal_a_fresh_stores_after_the_source_changes(project, change):
    history(project).run()
    before = stored(project)
    project.change(change)
    project.run()
    assert stored(project) != before
    assert_like_fresh(project)


@pytest.mark.parametrize(
    "keys",
    [
        {"alerts": {"enabled": False, "baseline": {"from": date(2026, 4, 29), "to": date(2026, 5, 20)}}},
        {"threshold": 0.1},
        {"grains": ["hour", "month"]},
    ],
    ids=str,
)
def test_estimates_equal_a_fresh_stores_after_an_edit(project, keys):
    history(project).insert(rows_on("2026-05-10", [(0.8, 0)] * 20)).run()
    before = stored(project)
    project.configure(**keys).run()
    assert stored(project) != before
    assert_like_fresh(project)


def test_baseline_day_that_moves_to_another_model_restates_the_rest(project):
    project.configure(model="model", grains=["day"])
    history(project).insert(rows_on("2026-04-03", [(0.8, 0)] * 20)).run()
    project.change("UPDATE predictions SET model = 'other' WHERE ts LIKE '2026-04-03%'")
    project.run()
    assert_like_fresh(project)


def test_pass_that_changes_nothing_does_not_look_at_the_estimates(project):
    history(project).run()
    statements = []

    def record(_connection, _cursor, statement, *_):
        statements.append(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", record)
    try:
        project.run(NOW + timedelta(minutes=5))
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", record)
    assert statements
    assert not [statement for statement in statements if "rocmon_internal_estimates" in statement]


def test_early_positives_are_not_counted_twice_when_no_label_means_negative(project):
    history(project.configure(missing_label="negative", label_delay="14d"))
    project.change(
        "UPDATE predictions SET label = 1 WHERE label IS NULL AND score = 0.8 AND rowid % 2",
        "UPDATE predictions SET label = NULL WHERE label = 0",
    )
    project.run()
    assert matrix(yesterday(project)) == pytest.approx([24, 6, 1, 9])


def test_low_scores_can_mean_positive(project):
    history(project.configure(lower_is_positive=True, threshold=500))
    project.change("UPDATE predictions SET score = 1000 - 1000 * score")
    project.run()
    assert matrix(yesterday(project)) == pytest.approx([24, 6, 1, 9])


@pytest.mark.parametrize("score", ["score", None])
def test_logged_decisions_are_calibrated_apart_from_the_scores(project, score):
    history(project.configure(prediction="decision", score=score))
    project.change("UPDATE predictions SET decision = score < 0.5")
    project.run()
    row = yesterday(project)
    assert matrix(row) == pytest.approx([1, 9, 24, 6])
    assert row["auc"] == (pytest.approx(AUC) if score else None)
    assert (row["psi"] is None) == (score is None)


def test_model_without_a_threshold_gets_only_the_auc(project):
    history(project).change("UPDATE predictions SET score = 100 * score")
    project.run()
    row = yesterday(project)
    assert (row["tp"], row["sensitivity"], row["sensitivity_low"], row["auc"]) == (
        None,
        None,
        None,
        pytest.approx(AUC),
    )


def test_psi_needs_no_labels(project):
    history(project).change("UPDATE predictions SET label = NULL")
    project.run()
    assert (yesterday(project)["auc"], yesterday(project)["psi"]) == (None, pytest.approx(0.25 * np.log(3), rel=0.1))


def test_labels_that_are_still_coming_in_are_not_calibrated_on(project):
    history(project.configure(label_delay="90d")).run()
    assert (yesterday(project)["auc"], yesterday(project)["psi"]) == (None, pytest.approx(0.25 * np.log(3), rel=0.1))


def test_first_window_has_nothing_to_be_estimated_from(project):
    history(project, days=0).run()
    assert (yesterday(project)["auc"], yesterday(project)["psi"]) == (None, None)


def test_window_of_rejected_rows_has_no_estimate(project):
    history(project).insert(rows_on("2026-05-30", [(None, 1)])).run()
    row = project.query("SELECT * FROM rocmon_estimates WHERE grain = 'day' AND window_date = '2026-05-30'")[0]
    assert (row["accuracy"], row["auc"], row["psi"]) == (None, None, None)


def test_rare_positives_are_estimated_well_from_large_windows(project):
    random = np.random.default_rng(0)
    scores = 1 / (1 + np.exp(-random.normal(-9, 2.5, 60_000)))
    labels = (random.random(60_000) < scores).astype(int)
    lines = [f"2026-05-01,{score},{label}" for score, label in zip(scores, labels, strict=True)]
    lines += [f"2026-05-31,{score}," for score in scores]
    (project.folder / "rows.csv").write_text("\n".join(["ts,score,label", *lines]))
    project.configure(source="rows.csv", table=None, threshold=0.05).run()
    measured, row = project.windows()[0], yesterday(project)
    assert project.query("SELECT 1 FROM rocmon_internal_sketches")
    assert (row["auc"], row["sensitivity"]) == pytest.approx((measured["auc"], measured["sensitivity"]), abs=0.02)
