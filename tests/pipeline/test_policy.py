"""Status, thresholds, missing labels, warnings and limits, as they show in the store."""

from datetime import UTC, date, datetime, timedelta

import pytest

from rocmon import limits
from rocmon.pipeline.read import rows
from rocmon.store.tables import passes
from tests.support.oracle import assert_agrees
from tests.support.project import BASE, BASE_RESULT, rows_on

END = datetime(2026, 3, 5, tzinfo=UTC)
SECOND = timedelta(seconds=1)


def statuses(project, *moments):
    return [project.run(moment) and project.windows()[0]["status"] for moment in moments]


def kinds(result):
    return [note.kind for note in result.warnings]


def test_fully_labelled_window_is_final_when_it_ends(each_store):
    assert statuses(each_store.insert(rows_on("2026-03-04")), END - SECOND, END) == ["open", "final"]


def test_window_with_a_label_missing_is_final_after_seven_days(project):
    project.insert(rows_on("2026-03-04", [*BASE, (0.5, None)]))
    week = END + timedelta(days=7)
    assert statuses(project, END, week - SECOND, week) == ["provisional", "provisional", "final"]


def test_label_delay_keeps_even_a_fully_labelled_window_provisional(project):
    project.insert(rows_on("2026-03-04")).configure(label_delay="36h")
    due = END + timedelta(hours=36)
    assert statuses(project, due - SECOND, due) == ["provisional", "final"]


def test_latest_is_the_newest_final_window(each_store):
    each_store.insert(rows_on("2026-03-03") + rows_on("2026-03-04") + rows_on("2026-03-05")).run(END)
    latest = each_store.query("SELECT grain, window_date FROM rocmon_latest")
    assert [(row["grain"], str(row["window_date"])) for row in latest] == [("day", "2026-03-04")]


def test_rates_wait_until_a_missing_label_can_be_taken_as_negative(project):
    project.insert(rows_on("2026-03-04", [(score, label or None) for score, label in BASE]))
    project.configure(missing_label="negative", label_delay="90d").run(END + timedelta(days=89))
    assert_agrees(
        project.windows()[0], {"ppv": None, "sensitivity": None, "auc": None, "n_unlabelled": 5, "flag_rate": 0.5}
    )
    project.run(END + timedelta(days=90))
    assert_agrees(project.windows()[0], BASE_RESULT | {"ppv": 0.5, "n_unlabelled": 0})
    assert_agrees(project.windows("month")[0], {"ppv": None, "n_unlabelled": 0})


def test_thresholds_go_by_model_with_a_default(project):
    project.insert(row for model in "abc" for row in rows_on("2026-03-04", model=model))
    thresholds = {
        "a": 0.85,
        "b": [{"value": 0.1}, {"from": date(2026, 3, 4), "value": 0.35}],
        "default": 0.65,
        "d": 0.1,
    }
    result = project.configure(model="model", threshold=thresholds).run()
    assert [(row["threshold"], row["tp"], row["fp"]) for row in project.windows()] == [
        (0.85, 1, 0),
        (0.35, 3, 2),
        (0.65, 2, 1),
    ]
    assert kinds(result) == ["unused_threshold"]


@pytest.mark.parametrize("stray", [-1, 1.0000001])
def test_stray_score_changes_only_its_own_windows(project, stray):
    project.insert(rows_on("2026-01-01")).run()
    before = project.windows()[0]
    assert kinds(project.insert(rows_on("2026-03-04", [*BASE, (stray, 1)])).run()) == []
    first, second = project.windows()
    assert (first, first["brier"] is None) == (before, False)
    assert (second["tp"] + second["fn"], second["brier"]) == (4, None)


def test_scores_that_are_mostly_no_probabilities_get_no_default_threshold(project):
    project.insert(rows_on("2026-01-01", [(0, 0), (1, 1)]))
    assert kinds(project.insert(rows_on("2026-03-04", [(10 * score, y) for score, y in BASE])).run()) == [
        "no_threshold"
    ]
    assert [(row["tp"], row["brier"]) for row in project.windows()] == [(None, None)] * 2


def test_other_labels_are_rejected_once_both_classes_are_named(project):
    project.insert(rows_on("2026-03-04", [*BASE, (0.5, 9)])).configure(positive="1.0", negative=False).run()
    assert_agrees(project.windows()[0], BASE_RESULT | {"n_rejected": 1})


@pytest.mark.parametrize(
    ("negative", "lines"), [(-1, "positive = 1\nnegative = -1"), (2, "positive = 2\nnegative = 1")]
)
def test_unusual_labels_get_the_two_lines_to_add(project, negative, lines):
    assert (
        project.insert(rows_on("2026-03-04", [(score, label or negative) for score, label in BASE]))
        .attempt()
        .error.endswith(lines)
    )


def test_class_that_only_the_store_still_has_is_not_taken_for_misspelt(project):
    project.insert(rows_on("2026-03-04")).configure(positive=1, negative=0).run()
    project.change("DELETE FROM predictions")
    project.insert(rows_on("2026-03-05", [(0.5, 0), (0.5, 9)])).run()
    assert project.windows()[1]["n_rejected"] == 1


def test_auc_below_chance_is_pointed_out(project):
    assert kinds(project.insert(rows_on("2026-03-04", [(1 - score, label) for score, label in BASE])).run()) == [
        "inverted"
    ]


@pytest.mark.parametrize(("blocked", "wanted"), [(None, ["label_bias"]), (1, [])])
def test_flagged_rows_that_get_no_labels_are_pointed_out(project, blocked, wanted):
    pairs = [(0.9, blocked)] * 40 + [(0.9, 1)] + [(0.1, 0)] * 100
    assert kinds(project.insert(rows_on("2026-03-04", pairs)).run()) == wanted


def test_roc_points_are_those_of_the_true_curve(each_store):
    each_store.insert(rows_on("2026-03-04")).run()
    columns = "cutoff, false_positive_rate, true_positive_rate"
    points = each_store.query(f"SELECT {columns} FROM rocmon_roc_points WHERE grain = 'day' ORDER BY point")
    wanted = [(None, 0, 0), (0.9, 0, 1 / 3), (0.8, 0, 2 / 3), (0.6, 0.4, 2 / 3), (0.4, 0.4, 1), (0.1, 1, 1)]
    assert [tuple(point.values()) for point in points] == wanted


@pytest.mark.parametrize(
    ("limit", "keys", "way_out"),
    [
        (
            "SEGMENT_VALUES",
            {"segments": ["id"]},
            'monitors.m.segments: "id" has over 5 values. Use a column with fewer',
        ),
        ("MODELS", {"model": "id"}, 'monitors.m.model: "id" has over 5 values'),
        ("LABEL_VALUES", {"label": "id"}, 'monitors.m.label: "id" has over 5 values'),
        ("SCORES_IN_WINDOW", {}, "Set score_digits"),
    ],
)
@pytest.mark.parametrize("part_rows", [4, 1000])
def test_source_past_a_limit_is_refused_with_the_way_out(project, monkeypatch, limit, keys, way_out, part_rows):
    monkeypatch.setattr(limits, limit, 5)
    monkeypatch.setattr(rows, "PART_ROWS", part_rows)
    project.insert(row | {"id": place} for place, row in enumerate(rows_on("2026-03-04")))
    assert way_out in project.configure(**keys).attempt().error
    assert project.windows() == []


def test_only_the_latest_runs_are_kept(each_store, monkeypatch):
    monkeypatch.setattr(passes, "KEPT_PASSES", 3)
    for _ in range(5):
        each_store.run()
    assert [row["id"] for row in each_store.query("SELECT id FROM rocmon_runs ORDER BY id")] == [3, 4, 5]
