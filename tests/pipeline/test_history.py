"""Changes that are followed, and losses that are not."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest

from rocmon.pipeline.read import plan
from tests.support.oracle import assert_agrees
from tests.support.project import BASE_RESULT, NOW, Project, rows_on

START = datetime(2025, 11, 1, tzinfo=UTC)
FIGURES = "n, n_labelled, n_rejected, threshold, tp, fp, fn, tn, auc, brier"


def stream(days=60, a_day=96, start=START, model="a", seed=0):
    rng = np.random.default_rng(seed)
    return [
        {"id": number, "ts": f"{start + timedelta(days=number / a_day):%Y-%m-%d %H:%M:%S}", "model": model}
        | {"score": rng.random(), "label": int(rng.random() < 0.4), "region": "ns"[number % 2]}
        for number in range(days * a_day)
    ]


def numbers(project):
    return project.query(f"SELECT model, grain, window_date, {FIGURES} FROM rocmon_metrics ORDER BY 1, 2, window_start")


def fresh_numbers(project):
    other = Project(project.folder / "fresh")
    other.configure(**dict.fromkeys(other.monitor) | project.monitor).run()
    return numbers(other)


def held_days(project):
    return len(project.windows(where="held"))


@pytest.fixture
def filled(project):
    project.insert(stream()).configure(model="model").run()
    return project


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("INSERT INTO predictions (ts, model, score, label) VALUES ('2025-11-03 00:00:01', 'a', 0.9, 1)", "rows added"),
        ("UPDATE predictions SET label = 1 - label WHERE id = 200", "rows corrected"),
        ("DELETE FROM predictions WHERE id = 200", "rows removed"),
        ("DELETE FROM predictions WHERE id = 192", "rows removed"),
    ],
)
def test_small_change_to_an_old_day_is_followed_and_revises_its_windows(filled, change, reason):
    (before,) = filled.windows(where="window_date = '2025-11-03'")
    filled.change(change)
    assert filled.run().windows_written == 3
    assert numbers(filled) == fresh_numbers(filled)
    revisions = {row["grain"]: row for row in filled.query("SELECT * FROM rocmon_revisions")}
    assert revisions.keys() == {"day", "week", "month"}
    assert_agrees(
        revisions["day"], {name: before[name] for name in ("n", "tp", "auc", "window_start")} | {"reason": reason}
    )


def test_label_that_arrives_200_days_late_revises_its_window(each_store):
    each_store.insert(rows_on("2025-11-13") + rows_on("2025-11-13", [(0.95, None)])).run()
    each_store.change("UPDATE predictions SET label = 1 WHERE label IS NULL")
    each_store.run()
    assert_agrees(each_store.windows()[0], {"tp": 3, "n_unlabelled": 0})
    assert {row["reason"] for row in each_store.query("SELECT reason FROM rocmon_revisions")} == {"labels added"}


@pytest.mark.parametrize(
    "loss",
    [
        "DELETE FROM predictions WHERE ts < '2025-12-11 12:00:00'",
        "DELETE FROM predictions WHERE ts < '2025-12-11 00:30:00'",
        "UPDATE predictions SET label = NULL WHERE ts < '2025-12-11 12:00:00'",
        "DELETE FROM predictions",
        "DELETE FROM predictions WHERE id % 10 >= 6",
    ],
)
def test_loss_changes_no_stored_number_and_the_hold_ends_when_the_rows_return(filled, loss):
    before = numbers(filled)
    filled.change("CREATE TABLE backup AS SELECT * FROM predictions", loss)
    assert "are held" in filled.run().warnings[0].text
    assert numbers(filled) == before
    filled.change("DELETE FROM predictions", "INSERT INTO predictions SELECT * FROM backup")
    filled.run()
    assert (numbers(filled), held_days(filled)) == (before, 0)
    assert filled.query("SELECT * FROM rocmon_revisions") == []


@pytest.mark.parametrize("stays", [-1, 0, 50])
@pytest.mark.slow
def test_hourly_purge_around_one_row_that_stays_changes_no_stored_number(project, stays):
    project.insert([*stream(days=4), *rows_on("2025-01-01", [(0.5, 1)], id=-1)]).run()
    before = numbers(project)
    for hour in range(1, 51):
        project.change(f"DELETE FROM predictions WHERE id < {4 * hour} AND id <> {stays}")
        project.run(NOW + timedelta(hours=hour))
    assert numbers(project) == before


def test_purge_is_told_from_a_correction_when_the_days_before_it_are_not_due(filled, monkeypatch):
    monkeypatch.setattr(plan, "due", lambda stretches, *_: [each for each in stretches if each.n][5:6])
    before = numbers(filled)
    filled.change("DELETE FROM predictions WHERE ts < '2025-11-06 00:30:00'")
    filled.run()
    assert (numbers(filled), held_days(filled)) == (before, 6)


@pytest.mark.slow
def test_many_small_deletions_are_followed(filled):
    for first in range(200, 240, 2):
        filled.change(f"DELETE FROM predictions WHERE id IN ({first}, {first + 1})")
        filled.run()
    assert numbers(filled) == fresh_numbers(filled)


def test_renamed_model_takes_its_history_along(filled):
    filled.change("UPDATE predictions SET model = 'b'")
    filled.run()
    assert numbers(filled) == fresh_numbers(filled)


def test_model_renamed_after_a_purge_has_no_row_counted_twice(filled):
    filled.change("DELETE FROM predictions WHERE ts < '2025-11-05 12:00:00'", "UPDATE predictions SET model = 'b'")
    filled.run()
    filled.run()
    by_model = filled.query("SELECT model, sum(n) AS n FROM rocmon_metrics WHERE grain = 'month' GROUP BY 1")
    assert by_model == [{"model": "a", "n": 5 * 96}, {"model": "b", "n": 55 * 96}]


def test_dated_threshold_leaves_earlier_matrices_and_restates_later_ones_from_the_store(filled):
    before = filled.windows()
    filled.change("DELETE FROM predictions")
    filled.configure(threshold=[{"value": 0.5}, {"from": date(2025, 12, 10), "value": 0.0}]).run()
    after = filled.windows()
    assert [row["tp"] for row in after] == [row["tp"] + row["fn"] * (day >= 39) for day, row in enumerate(before)]
    assert [row["threshold"] for row in filled.windows("month")] == [0.5, None]


def test_segment_added_after_a_purge_covers_the_rows_that_are_left(filled):
    before = numbers(filled)
    filled.change("DELETE FROM predictions WHERE ts < '2025-12-11 12:00:00'")
    filled.configure(segments=["region"]).run()
    assert numbers(filled) == before
    assert filled.query("SELECT count(*) AS n FROM rocmon_segment_metrics WHERE grain = 'day'") == [{"n": 2 * 19}]


def test_filter_applies_wherever_the_source_still_has_the_rows(filled):
    filled.change("DELETE FROM predictions WHERE ts < '2025-11-02 12:00:00'")
    filled.configure(table=None, query="SELECT * FROM predictions WHERE region = 's'").run()
    assert [row["n"] for row in filled.windows()] == [96, 96] + [48] * 58


@pytest.mark.parametrize(
    "edit", [{"table": None, "query": "SELECT * FROM predictions WHERE 0"}, {"model": "region", "score": "id"}]
)
def test_edit_that_finds_none_of_a_models_rows_deletes_no_history(filled, edit):
    before = numbers(filled)
    filled.configure(**edit).run()
    assert [row for row in numbers(filled) if row["model"] == "a"] == before


def test_hours_can_be_added_and_removed_around_held_days(filled):
    before = numbers(filled)
    filled.change("DELETE FROM predictions WHERE ts < '2025-12-30'")
    filled.configure(grains=["hour", "day", "week", "month"]).run()
    assert len(filled.windows("hour")) == 24
    filled.change("DELETE FROM predictions WHERE ts < '2025-12-30 01:00'")
    filled.configure(grains=None).run()
    assert numbers(filled) == before


@pytest.mark.parametrize("edit", [{"timezone": "Asia/Tokyo"}, {"source_timezone": "Asia/Tokyo"}])
def test_change_of_zone_gives_what_a_fresh_store_would(filled, edit):
    filled.insert(rows_on("2026-02-01 01:00:00", model="a")).configure(source_timezone="UTC").run()
    filled.configure(**edit).run()
    assert numbers(filled) == fresh_numbers(filled)


def test_change_of_calendar_that_would_orphan_held_windows_is_refused_until_they_are_given_up(filled):
    before = numbers(filled)
    filled.change("DELETE FROM predictions WHERE ts < '2025-11-10'")
    assert 'Keep timezone = "UTC"' in filled.configure(timezone="Asia/Tokyo", source_timezone="UTC").attempt().error
    assert numbers(filled) == before
    assert filled.cli("recompute", "--yes").returncode == 0
    assert numbers(filled) == fresh_numbers(filled)


def test_recompute_takes_the_sources_word_for_its_dates_only_and_asks_first(filled):
    filled.change("DELETE FROM predictions WHERE ts < '2025-11-04 12:00:00'")
    filled.run()
    refused = filled.cli("recompute", "--from", "2025-11-03")
    assert (refused.returncode, held_days(filled)) == (2, 4)
    assert filled.cli("recompute", "--from", "2025-11-03", "--yes").returncode == 0
    assert [(row["window_date"], row["n"]) for row in filled.windows()[1:3]] == [("2025-11-02", 96), ("2025-11-04", 48)]
    assert {row["reason"] for row in filled.query("SELECT reason FROM rocmon_revisions")} == {"recomputed"}


def test_forget_deletes_one_model_or_the_whole_monitor(each_store):
    each_store.insert(rows_on("2026-01-01", model="a") + rows_on("2026-01-01", model="b")).configure(
        model="model"
    ).run()
    assert each_store.cli("forget", "m", "--model", "a", "--yes").returncode == 0
    assert [row["model"] for row in each_store.windows()] == ["b"]
    assert 'no monitor "n"' in each_store.cli("forget", "n", "--yes").stderr
    assert each_store.cli("forget", "m", "--yes").returncode == 0
    assert each_store.windows() + each_store.query("SELECT * FROM rocmon_runs") == []
    each_store.run()
    assert_agrees(each_store.windows()[0], BASE_RESULT)


def test_one_pass_fills_all_the_days_that_the_service_was_down(project):
    project.configure(recheck="never").insert(stream(days=3)).run(START + timedelta(days=2.5))
    project.change("DELETE FROM predictions")
    project.insert(stream(days=9)).run(START + timedelta(days=9))
    assert [row["n"] for row in project.windows()] == [96] * 9


def test_wrong_model_column_after_a_purge_of_labels_counts_no_row_twice_and_can_be_undone(filled):
    filled.change("UPDATE predictions SET model = 'b' WHERE id % 3 = 0")
    filled.run()
    before = numbers(filled)
    filled.change("UPDATE predictions SET label = NULL WHERE ts < '2025-11-10' AND model = 'a'")
    filled.configure(model="region").run()
    assert sum(row["n"] for row in filled.windows()) == 60 * 96
    filled.configure(model="model").run()
    assert numbers(filled) == before


def test_model_that_recompute_drops_under_a_new_calendar_leaves_its_numbers_in_revisions(project):
    project.insert(rows_on("2026-01-01", model="a") + rows_on("2026-01-01", model="b")).configure(model="model").run()
    project.change("DELETE FROM predictions WHERE model = 'a'")
    assert project.configure(timezone="Asia/Tokyo", source_timezone="UTC").cli("recompute", "--yes").returncode == 0
    found = project.query("SELECT reason, n FROM rocmon_revisions WHERE model = 'a' AND grain = 'day'")
    assert found == [{"reason": "recomputed", "n": 8}]


def test_held_day_without_logged_decisions_asks_for_no_threshold(project):
    project.insert(rows_on("2026-01-01") + rows_on("2026-01-02", decision=1)).run()
    project.change("DELETE FROM predictions WHERE ts < '2026-01-02'")
    assert [each.kind for each in project.configure(prediction="decision").run().warnings] == ["held"]
