"""What retention takes is kept, and a held window still gets its late labels and later rows."""

from datetime import timedelta

import pytest

from tests.pipeline.test_history import FIGURES, START, fresh_numbers, held_days, numbers, stream
from tests.support.project import NOW, Project

HOUR = timedelta(hours=1)
PURGE, DECIDED = "DELETE FROM predictions WHERE", {"prediction": "decision"}
SCRUBS = [f"UPDATE predictions SET {column} = NULL WHERE" for column in ("label", "region", "model", "score")]
CLASS_PURGES = [f"DELETE FROM predictions WHERE {rows} AND" for rows in ("label = 0", "label = 1", "label IS NULL")]


def everything(project):
    keys = "model, grain, window_date, segment_value"
    return numbers(project), project.query(f"SELECT {keys}, {FIGURES} FROM rocmon_segment_metrics ORDER BY {keys}")


def untouched(project, rows):
    """What the store would have if the source had lost none of these rows."""
    other = Project(project.folder / "untouched").insert(rows)
    other.configure(**project.monitor | {"source": other.source}).run()
    return everything(other)


def partly_labelled(days):
    return [row | {"label": row["label"] if row["id"] % 5 else None} for row in stream(days=days)]


@pytest.fixture
def filled(project):
    project.insert(partly_labelled(6)).configure(model="model", segments=["region"]).run()
    return project


@pytest.mark.parametrize("policy", SCRUBS + CLASS_PURGES)
@pytest.mark.slow
def test_slow_retention_of_any_kind_wears_nothing_off(filled, policy):
    before = everything(filled)
    for step, rows in enumerate([2, 4, 9, 60, 150, 200]):
        filled.change(f"{policy} id < {rows}")
        filled.run(NOW + 7 * step * HOUR)
        assert everything(filled) == before
    assert held_days(filled) == 3


def test_purge_in_no_order_goes_back_to_the_last_whole_state(filled):
    before = everything(filled)
    for step, rows in enumerate(["id IN (40, 41)", "id IN (20, 70)", "id IN (30, 80)", "id < 96"]):
        filled.change(f"DELETE FROM predictions WHERE {rows}")
        filled.run(NOW + step * HOUR)
    assert everything(filled) == before


def test_purge_that_spares_some_rows_of_every_day_is_held(filled):
    before = everything(filled)
    filled.change("DELETE FROM predictions WHERE id < 480 AND id % 16 > 0")
    for hours in 0, 7:
        filled.run(NOW + hours * HOUR)
    assert everything(filled) == before


@pytest.mark.parametrize(
    ("policy", "keys"),
    [(policy, {}) for policy in (PURGE, *SCRUBS[:2], CLASS_PURGES[0])] + [(PURGE, DECIDED), (CLASS_PURGES[0], DECIDED)],
)
def test_held_window_gets_the_late_labels_of_the_rows_that_are_left(project, policy, keys):
    rows = [row | {"decision": int(row["score"] > 0.3)} for row in partly_labelled(2)]
    project.insert(rows).configure(segments=["region"], **keys).run()
    project.change(f"{policy} id < 48")
    project.run()
    project.change("UPDATE predictions SET label = 1 WHERE id IN (50, 55, 60)")
    project.run()
    assert everything(project) == untouched(
        project, [row | {"label": 1} if row["id"] in (50, 55, 60) else row for row in rows]
    )
    assert held_days(project) == 1


def test_window_whose_late_labels_cannot_be_told_to_their_decisions_stays_as_it_was(project):
    project.insert(row | {"decision": int(row["score"] > 0.3)} for row in partly_labelled(2)).configure(**DECIDED).run()
    before = numbers(project)
    project.change(f"{SCRUBS[0]} id < 48", "UPDATE predictions SET label = 1 WHERE id IN (50, 55, 60)")
    project.run()
    assert numbers(project) == before


@pytest.mark.parametrize("digits", [1, 15])
def test_table_that_is_rotated_during_the_day_loses_no_row(project, digits):
    rows = [row | {"score": round(row["score"], digits)} for row in stream(days=2, a_day=1200)]
    project.configure(segments=["region"])
    for first, hour in zip([0, 1500, 1550, 1800, 2100], [30, 31, 36, 42, 48], strict=True):
        if first in {1500, 2100}:
            project.change("DELETE FROM predictions")
        project.insert(rows[first : hour * 50]).run(START + hour * HOUR)
    project.run()
    assert everything(project) == untouched(project, rows)


def test_source_that_keeps_only_some_hours_loses_no_row(project):
    rows = stream(days=1)
    for hour in range(0, 24, 2):
        project.change(f"DELETE FROM predictions WHERE id < {4 * (hour - 3)}")
        project.insert(rows[4 * hour : 4 * hour + 8]).run(START + (hour + 2) * HOUR)
    project.run()
    assert everything(project) == untouched(project, rows)


@pytest.mark.parametrize("hours_away", [0, 7])
@pytest.mark.parametrize("digits", [1, 15])
@pytest.mark.parametrize(("a_day", "minutes"), [(96, 0), (150, 0), (40, 3), (1, 1439)])
@pytest.mark.slow
def test_wrong_source_leaves_no_trace_on_purged_days_or_the_others(project, a_day, minutes, digits, hours_away):
    def rounded(rows):
        return [row | {"score": round(row["score"], digits)} for row in rows]

    staging = Project(project.folder / "staging")
    staging.insert(rounded(stream(days=6, a_day=a_day, start=START + timedelta(minutes=minutes), seed=1)))
    project.insert(rounded(stream(days=6))).run()
    before = numbers(project)
    project.change(f"DELETE FROM predictions WHERE id < {4 * 96}")
    project.run()
    for hours in {0, hours_away}:
        project.configure(source=staging.source).run(NOW + hours * HOUR)
    project.configure(source=project.source).run(NOW + 8 * HOUR)
    assert (numbers(project), held_days(project)) == (before, 4)


def test_dropped_partition_is_held_until_its_own_rows_return(filled):
    before = everything(filled)
    filled.change("CREATE TABLE kept AS SELECT * FROM predictions WHERE ts LIKE '2025-11-03%'")
    filled.change("DELETE FROM predictions WHERE ts LIKE '2025-11-03%'")
    filled.run()
    filled.insert(row | {"id": -1} for row in stream(days=1, start=START + timedelta(2), seed=1))
    for hours in 1, 8:
        filled.run(NOW + hours * HOUR)
    assert (everything(filled), held_days(filled)) == (before, 1)
    filled.change("DELETE FROM predictions WHERE id = -1", "INSERT INTO predictions SELECT * FROM kept")
    filled.run(NOW + 9 * HOUR)
    assert (numbers(filled), held_days(filled)) == (fresh_numbers(filled), 0)


def test_reload_that_stalls_half_way_changes_nothing(filled):
    before = everything(filled)
    filled.change("CREATE TABLE kept AS SELECT * FROM predictions", "DELETE FROM predictions")
    filled.run()
    filled.change("INSERT INTO predictions SELECT * FROM kept WHERE id % 2 = 0")
    for hours in 1, 8:
        filled.run(NOW + hours * HOUR)
    assert everything(filled) == before


def test_idle_pass_after_a_purge_decodes_and_writes_nothing(filled, monkeypatch):
    filled.change("DELETE FROM predictions WHERE id < 150", "UPDATE predictions SET model = NULL WHERE id < 300")
    filled.run()
    monkeypatch.setattr("rocmon.store.tables.tallies.decode", None)
    assert filled.run(NOW + HOUR).windows_written == 0


def test_reload_does_not_end_the_hold_of_a_day_that_a_purge_had_begun_on(filled):
    before = everything(filled)
    filled.change(
        "DELETE FROM predictions WHERE label IS NULL AND id < 6", "CREATE TABLE kept AS SELECT * FROM predictions"
    )
    filled.run(NOW + HOUR)
    filled.change("DELETE FROM predictions")
    filled.run(NOW + 2 * HOUR)
    filled.change("INSERT INTO predictions SELECT * FROM kept")
    for hours in 3, 10:
        filled.run(NOW + hours * HOUR)
    assert (everything(filled), held_days(filled)) == (before, 1)


def test_rows_since_a_rotation_count_once_after_a_reload(project):
    rows, now = stream(days=1), START.replace(tzinfo=NOW.tzinfo) + 23 * HOUR
    for step, shown in enumerate([rows[:40], rows[40:60], rows[40:56], rows[40:90]]):
        project.change("DELETE FROM predictions")
        project.insert(shown).run(now + step * HOUR / 10)
    assert project.windows()[0]["n"] == 90
