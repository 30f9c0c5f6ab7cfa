"""Losses that are no retention, and so are followed."""

import csv
from datetime import timedelta

import pytest

from rocmon.pipeline.read import plan
from tests.pipeline.test_history import START, fresh_numbers, held_days, numbers, stream
from tests.support.alerting import alerts, date, days, morning, watch
from tests.support.project import NOW, Project, rows_on

HOUR = timedelta(hours=1)
FLIPPED_COPIES = (
    "INSERT INTO predictions (id, ts, model, score, label) SELECT -1, ts, model, score, 1 - label FROM predictions"
)


@pytest.fixture
def filled(project):
    project.insert(stream(days=6)).configure(model="model").run()
    return project


def test_large_loss_is_followed_once_a_pass_six_hours_later_still_sees_it(filled):
    before = numbers(filled)
    filled.configure(recheck="never").change("DELETE FROM predictions WHERE id BETWEEN 300 AND 310")
    filled.configure(recheck=None).run()
    (warning,) = filled.configure(recheck="never").run(NOW + 5.9 * HOUR).warnings
    assert "recompute --monitor m --from 2025-11-04 --to 2025-11-04" in warning.text
    assert (numbers(filled), held_days(filled)) == (before, 1)
    filled.run(NOW + 6 * HOUR)
    assert (numbers(filled), held_days(filled)) == (fresh_numbers(filled), 0)


@pytest.mark.slow
def test_nightly_dedupe_before_the_labels_hides_no_collapse(project):
    watch(project, baseline={"from": date(0), "to": date(9)})
    for day in range(18):
        rows = days([day], caught=18 if day < 10 else 4)
        # Each row keeps its label in `decision` until that is due.
        rows = [row | {"id": place, "label": None, "decision": row["label"]} for place, row in enumerate(rows)]
        project.insert(rows + [row | {"id": -1} for row in rows[::12]]).run(morning(day + 0.7))
        project.change(
            "DELETE FROM predictions WHERE id = -1",
            f"UPDATE predictions SET label = decision WHERE ts < '{date(day - 1)}'",
        )
        project.run(morning(day + 0.9))
    project.run(morning(18.2))
    assert (numbers(project), held_days(project)) == (fresh_numbers(project), 0)
    assert alerts(project, "rule", "state") == [("degraded", "firing")]


@pytest.mark.parametrize("is_seen_before_the_labels", [True, False])
@pytest.mark.parametrize(("history", "erased"), [(0, 7), (2, 7), (2, 0)])
def test_row_erased_from_a_small_day_does_not_keep_its_labels_out(project, history, erased, is_seen_before_the_labels):
    day = stream(days=1, a_day=15, start=START + timedelta(history))
    project.insert([row | {"id": None} for row in stream(days=history)] + [row | {"label": None} for row in day]).run()
    project.change(f"DELETE FROM predictions WHERE id = {erased}")
    if is_seen_before_the_labels:
        project.run()
    project.change("UPDATE predictions SET label = id % 2 WHERE id IS NOT NULL")
    for hours in 1, 7:
        project.run(NOW + hours * HOUR)
    assert [(row["n"], row["n_labelled"], row["held"]) for row in project.windows()][-1] == (14, 14, False)


@pytest.mark.parametrize("purged", [0, 2])
def test_wrongly_labelled_copies_leave_no_trace_once_they_are_deleted(filled, purged):
    before = numbers(filled)
    filled.change(f"DELETE FROM predictions WHERE id < {96 * purged}", FLIPPED_COPIES)
    filled.run()
    assert filled.windows()[-1]["auc"] == 0.5
    filled.change("DELETE FROM predictions WHERE id = -1")
    warnings = {each.kind: each.text for each in filled.run().warnings}
    assert f"--from 2025-11-0{1 + purged} --to 2025-11-06" in warnings["waiting"]
    assert "recompute" not in warnings.get("held", "")
    assert [each.kind for each in filled.run(NOW + 6 * HOUR).warnings] == ["held"] * bool(purged)
    assert (numbers(filled), held_days(filled)) == (before, purged)


def test_copies_are_told_from_a_purge_of_a_class_where_scores_are_tied(project):
    rows = [
        row | {"score": round(row["score"] ** 3, 2), "label": row["id"] % 20 == 0 or None} for row in stream(3, 150)
    ]
    project.insert(rows).configure(missing_label="negative", label_delay="1d").run()
    before = numbers(project)
    project.insert(row | {"id": -1, "label": not row["label"]} for row in rows).run()
    project.change("DELETE FROM predictions WHERE id = -1")
    for hours in 1, 7:
        project.run(NOW + hours * HOUR)
    assert (numbers(project), held_days(project)) == (before, 0)


def test_note_of_a_loss_ends_when_the_rows_are_back(each_store):
    each_store.insert(rows := stream(days=3)).run()
    each_store.change("DELETE FROM predictions WHERE id BETWEEN 150 AND 179")
    each_store.run(NOW + HOUR)
    assert [each.kind for each in each_store.run(NOW + 7 * HOUR).warnings] == ["lost"]
    assert each_store.insert(rows[150:180]).run(NOW + 8 * HOUR).warnings == []


def test_undone_backfill_with_earlier_rows_is_followed_on_the_oldest_day_too(project):
    project.insert(stream(days=3, start=START + HOUR)).run()
    before = numbers(project)
    project.insert(row | {"id": -1} for row in stream(days=3, seed=1)).run()
    project.change("DELETE FROM predictions WHERE id = -1")
    for hours in 1, 7:
        project.run(NOW + hours * HOUR)
    assert (numbers(project), held_days(project)) == (before, 0)


def test_dedupe_of_a_join_that_multiplied_every_row_is_followed(project):
    project.insert(stream(days=3)).insert(row | {"id": -1} for row in stream(days=3) * 19).run()
    project.change("DELETE FROM predictions WHERE id = -1")
    for hours in 1, 7:
        project.run(NOW + hours * HOUR)
    assert (numbers(project), held_days(project)) == (fresh_numbers(project), 0)


def test_corrected_scores_are_followed_at_once(filled):
    filled.change("UPDATE predictions SET score = score / 2")
    filled.run()
    assert numbers(filled) == fresh_numbers(filled)


def test_table_that_comes_back_from_a_reload_with_corrections_is_followed(filled):
    filled.change("CREATE TABLE kept AS SELECT * FROM predictions WHERE id % 12 <> 5", "DELETE FROM predictions")
    filled.run()
    filled.change("INSERT INTO predictions SELECT * FROM kept")
    for hours in 1, 7:
        filled.run(NOW + hours * HOUR)
    assert (numbers(filled), held_days(filled)) == (fresh_numbers(filled), 0)


def test_rows_corrected_from_a_year_to_come_count_once(filled):
    filled.insert(stream(days=1, a_day=300, start=START.replace(year=2099), seed=1)).run()
    filled.change("UPDATE predictions SET ts = '2025' || substr(ts, 5)")
    filled.run()
    assert numbers(filled) == fresh_numbers(filled)


@pytest.mark.parametrize("columns", [["ts", "label", "score", "model"], ["ts", "label", "model", "score"]])
def test_line_that_was_cut_in_the_middle_is_gone_at_the_next_pass(project, columns):
    path, rows = project.folder / "rows.csv", stream(days=2, model="fraud")

    def write(rows):
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, columns, extrasaction="ignore", lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)

    write([*rows[:150], rows[150] | {"model": "frau", "score": rows[150]["score"] if columns[-1] == "model" else ""}])
    project.configure(source=str(path), table=None, model="model").run()
    write(rows)
    assert not project.run().warnings
    assert [(row["model"], row["n"]) for row in project.windows()] == [("fraud", 96)] * 2


def test_first_row_of_a_day_is_erased_when_the_days_before_it_are_not_due(project, monkeypatch):
    project.insert(stream(days=30)).run()
    monkeypatch.setattr(plan, "due", lambda checked, *_: [each for each in checked if each.n][20:21])
    project.change(f"DELETE FROM predictions WHERE id = {96 * 20}")
    assert project.run().rows_read == 95 + 96 + 95
    assert [row["n"] for row in project.windows()][19:22] == [96, 95, 96]


def test_erasure_shortly_before_a_purge_stays_followed(filled):
    filled.change("DELETE FROM predictions WHERE id = 50")
    filled.run()
    filled.change("DELETE FROM predictions WHERE id < 96")
    filled.run(NOW + HOUR)
    assert filled.windows()[0]["n"] == 95


@pytest.mark.parametrize("first_pass_sees_it", [True, False])
def test_correction_that_commits_after_a_later_stamped_one_is_found(tmp_path, first_pass_sees_it):
    project = Project(tmp_path).configure(updated_at="updated", recheck="never")
    project.insert(row for day in range(4) for row in rows_on(date(10 * day), updated="2026-06-01 11:00:00"))

    def correct(day, minute):
        stamp = f"2026-06-01 11:{minute}:00"
        project.change(f"UPDATE predictions SET label = 0, updated = '{stamp}' WHERE ts LIKE '{date(day)}%'")

    if not first_pass_sees_it:
        project.run()
    correct(10, 30)
    project.run()
    project.run(NOW + HOUR)
    correct(0, 20)
    assert project.run(NOW + 2 * HOUR).rows_read == 3 * 8
    assert [row["tp"] for row in project.windows()] == [0, 0, 2, 2]
