"""Nothing is overwritten for good."""

import re
import shlex
from datetime import timedelta

import pytest

from rocmon.store.tables.earlier_states import MOST_KEPT
from tests.pipeline.test_history import START, fresh_numbers, held_days, numbers, stream
from tests.support.pages import table_on
from tests.support.project import NOW

HOUR = timedelta(hours=1)
AS_OF = "--as-of", "2026-06-01T12:30"
FLIP = "UPDATE predictions SET label = 1 - label WHERE ts LIKE '2025-11-02%'"


@pytest.fixture
def filled(project):
    project.insert(stream(days=4)).configure(model="model", segments=["region"]).run()
    return project


def kept(project):
    """How many earlier states, and how many tallies of base windows, the store has."""
    states = "SELECT count(*) FROM rocmon_internal_earlier_states"
    tallies = "SELECT sum(base_windows) FROM rocmon_internal_tallies WHERE segment = ''"
    return tuple(project.query(f"SELECT ({states}) AS a, ({tallies}) AS b")[0].values())


def test_window_that_only_grows_keeps_no_earlier_state(project):
    rows = [row | {"label": None, "decision": row["id"] % 2} for row in stream(days=2)]
    project.configure(segments=["region"], prediction="decision")
    for part in range(3):
        project.change("UPDATE predictions SET label = id % 3 = 0")
        project.insert([*rows[part::3], {"ts": rows[0]["ts"], "score": None}]).run()
    assert kept(project) == (0, 2)


def test_restore_shows_what_would_change_asks_and_then_holds(each_store):
    each_store.insert(stream(days=4)).configure(model="model", segments=["region"]).run()
    before = numbers(each_store), each_store.query("SELECT sum(tp) AS tp FROM rocmon_segment_metrics")
    each_store.change(FLIP)
    each_store.run(NOW + HOUR)
    refused = each_store.cli("restore", *AS_OF)
    assert (refused.returncode, held_days(each_store)) == (2, 0)
    assert refused.stdout.split("\n")[1].split() == ["m", "a", *["2025-11-02"] * 2, "1", "0", "0", *["96"] * 4]

    assert "restored values of 1 window on 2025-11-02 are held" in each_store.cli("restore", *AS_OF, "--yes").stdout
    each_store.run(NOW + 8 * HOUR)
    assert (numbers(each_store), each_store.query("SELECT sum(tp) AS tp FROM rocmon_segment_metrics")) == before
    assert each_store.query("SELECT reason FROM rocmon_revisions ORDER BY id DESC")[0] == {"reason": "restored"}
    each_store.change(FLIP)
    each_store.run(NOW + 9 * HOUR)
    assert (numbers(each_store), held_days(each_store)) == (before[0], 0)


def test_recompute_counts_what_it_would_drop_and_can_be_undone(filled):
    before = numbers(filled)
    filled.change("DELETE FROM predictions WHERE id < 240")
    filled.run()
    assert "This changes 1 stored window, drops 2 and adds 0." in filled.cli("recompute").stderr
    undo = filled.cli("recompute", "--yes").stdout.split("To undo it: rocmon ")[1]
    assert numbers(filled) == fresh_numbers(filled)
    assert filled.cli(*undo.split(), "--yes").returncode == 0
    assert (numbers(filled), held_days(filled)) == (before, 3)


def test_source_restored_to_midnight_is_followed_with_a_note_and_can_be_restored(project):
    rows = stream(days=2, a_day=1200)
    project.insert(rows[:1600]).run(START + 32 * HOUR)
    project.change("DELETE FROM predictions WHERE id >= 1200")
    project.insert(rows[1600:1650]).run(START + 33 * HOUR)
    (note,) = project.insert(rows[1650:]).run(START + 48 * HOUR).warnings
    assert [row["n"] for row in project.windows()] == [1200, 800]
    assert project.cli(*shlex.split(re.search("`rocmon (.*)`", note.text)[1]), "--yes").returncode == 0
    assert [row["n"] for row in project.windows()] == [1200, 1200]


@pytest.mark.parametrize("edit", [None, {"grains": ["hour", "day"]}])
def test_restore_undoes_a_rename_or_an_edit_without_counting_rows_twice(filled, edit):
    before = filled.query("SELECT model, n, auc FROM rocmon_metrics WHERE grain = 'day' ORDER BY window_start")
    if edit:
        filled.configure(**edit, table=None, query="SELECT * FROM predictions WHERE id % 2")
    else:
        filled.change("UPDATE predictions SET model = 'b'")
    filled.run(NOW + HOUR)
    assert filled.cli("restore", *AS_OF, "--yes").returncode == 0
    assert filled.query("SELECT model, n, auc FROM rocmon_metrics WHERE grain = 'day' ORDER BY window_start") == before


def test_restore_that_finds_nothing_names_the_times_that_it_has(filled):
    assert "have no earlier states" in filled.cli("restore", *AS_OF).stderr
    filled.change(FLIP)
    filled.run(NOW + HOUR)
    assert "states as of 2026-06-01T12:59:59Z" in filled.cli("restore", "--as-of", "2026-06-02").stderr
    assert "Write it like" in filled.cli("restore", "--as-of", "yesterday").stderr


def test_states_are_bounded_in_number_and_age_and_keep_the_oldest(filled):
    for night in range(1, MOST_KEPT + 4):
        filled.change(FLIP)
        filled.run(NOW + timedelta(night))
    assert kept(filled) == (MOST_KEPT, 4 + MOST_KEPT)
    listed = table_on(filled.path, "trends", "states", grain="day", window="2025-11-02")
    assert [row["replaced_at"][:10] for row in listed[-2:]] == ["2026-06-06", "2026-06-02"]
    filled.run(NOW + timedelta(MOST_KEPT + 3 + 89.5))
    assert kept(filled) == (1, 5)


def test_forget_deletes_the_earlier_states_of_a_model_that_has_no_windows_left(filled):
    filled.change("UPDATE predictions SET model = 'b'")
    filled.run()
    assert filled.cli("forget", "m", "--model", "a", "--yes").returncode == 0
    assert kept(filled) == (0, 4)
