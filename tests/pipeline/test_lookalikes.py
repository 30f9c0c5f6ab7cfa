"""Changes that could be taken for one another, where the wrong guess would lose history or hide rows."""

from datetime import timedelta

import pytest

from rocmon.errors import SourceError
from rocmon.pipeline.reconcile.step import Reconciler
from tests.pipeline.test_history import START, fresh_numbers, held_days, numbers, stream
from tests.support.project import NOW, rows_on

ROUNDED = "UPDATE predictions SET score = round(score, 1)"
PURGE = "DELETE FROM predictions WHERE ts < '2025-11-03'"


@pytest.fixture
def filled(project):
    project.insert(stream(days=5)).configure(model="model").run()
    return project


def sizes(project):
    return [(row["model"], row["n"]) for row in project.windows("month")]


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        ({"time_format": "%d/%m/%Y"}, '480 more rows would have no readable time, such as "2025-11-01 00:00:00"'),
        ({"time": "updated"}, "480 more rows would have no readable time."),
        ({"timezone": "Europe/Berlin"}, "carry no zone"),
        ({"timezone": "Europe/Berlin", "source_timezone": "UTC", "label": "id"}, "Say which is which"),
        ({"timezone": "Europe/Berlin", "source_timezone": "UTC", "table": "recent"}, "cannot be cut anew"),
    ],
)
def test_edit_that_fails_can_be_undone_after_a_purge(filled, edit, complaint):
    before, keys = numbers(filled), dict.fromkeys(edit) | filled.monitor
    filled.change("CREATE TABLE recent AS SELECT * FROM predictions WHERE ts > '2025-11-04'")
    assert complaint in filled.configure(**edit).attempt().error
    filled.change(PURGE)
    filled.configure(**keys).run()
    assert (numbers(filled), held_days(filled)) == (before, 2)


@pytest.mark.parametrize("time", ["ts", "moment"])
def test_edit_of_the_table_and_its_times_at_once_keeps_the_days_that_it_lacks(filled, time):
    before = numbers(filled)
    filled.change(f"CREATE TABLE recent AS SELECT ts AS {time}, model, score, label FROM predictions WHERE id >= 288")
    filled.configure(table="recent", time=time, source_timezone="UTC").run()
    assert (numbers(filled), held_days(filled)) == (before, 3)


def test_new_calendar_keeps_its_days_if_the_pass_fails_and_a_purge_follows(filled, monkeypatch):
    filled.configure(timezone="Europe/Berlin", source_timezone="UTC")
    expected, read = fresh_numbers(filled), Reconciler._read

    def failing(sync, source):
        if sync.monitor.timezone != "UTC":
            raise SourceError("the line broke.")
        read(sync, source)

    with monkeypatch.context() as patch:
        patch.setattr(Reconciler, "_read", failing)
        assert "the line broke" in filled.attempt().error
    filled.change(PURGE)
    filled.run()
    assert (numbers(filled), held_days(filled)) == (expected, 3)


def test_edit_that_finds_more_rows_does_not_replace_those_that_were_purged(project):
    project.insert(stream(days=1) + stream(days=1, a_day=200, model="b", seed=1))
    project.configure(table=None, query="SELECT * FROM predictions WHERE model = 'a'").run()
    project.change("DELETE FROM predictions WHERE model = 'a'")
    project.configure(table="predictions", query=None).run()
    assert (sizes(project), held_days(project)) == ([("m", 96)], 1)


@pytest.mark.parametrize("at_once", [False, True])
@pytest.mark.parametrize("a_day", [20, 2000])
def test_new_rows_with_tied_scores_are_not_taken_for_purged_ones(project, a_day, at_once):
    project.insert(stream(days=1, a_day=200)).change(ROUNDED)
    project.configure(model="model").run()
    project.change(PURGE)
    if not at_once:
        project.run()
    project.insert(stream(days=1, a_day=a_day, model="b")).change(ROUNDED)
    project.run()
    assert sizes(project) == [("a", 200), ("b", a_day)]


@pytest.mark.parametrize(("decision", "at_once"), [("1 - label", True), ("label", False)])
def test_as_many_new_decisions_are_not_taken_for_purged_ones(project, decision, at_once):
    project.insert(stream(days=1)).change("UPDATE predictions SET decision = label")
    project.configure(model="model", score=None, prediction="decision").run()
    project.change(PURGE)
    if not at_once:
        project.run()
    project.insert(stream(days=1, model="b")).change(f"UPDATE predictions SET decision = {decision}")
    project.run()
    assert sizes(project) == [("a", 96), ("b", 96)]


@pytest.mark.parametrize("keys", [{}, {"score": None, "prediction": "decision"}])
def test_model_with_tied_scores_can_be_renamed(project, keys):
    project.insert(stream(days=2)).change(ROUNDED, "UPDATE predictions SET decision = score > 0.5")
    project.configure(model="model", **keys).run()
    project.insert(rows_on("2025-11-02", [(0.5, 1)], decision=1)).change("UPDATE predictions SET model = 'b'")
    project.run()
    assert numbers(project) == fresh_numbers(project)


def test_deleted_test_row_does_not_freeze_a_models_first_day(project):
    project.insert(rows_on("2025-11-01 00:00:00", [(0.5, 1)])).run(START + timedelta(minutes=5))
    project.change("DELETE FROM predictions")
    project.insert(stream(days=1)[1:]).run()
    assert (sizes(project), held_days(project)) == ([("m", 95)], 0)


def test_updated_at_in_the_future_hides_no_change(project):
    project.insert(rows_on("2026-01-01", updated="2026-01-01 12:00:00") + rows_on("2026-03-01", updated="2099-01-01"))
    project.configure(updated_at="updated", recheck="never").run()
    project.change("UPDATE predictions SET label = 0, updated = '2026-06-01 12:01:00' WHERE ts < '2026-02'")
    project.run(NOW + timedelta(minutes=5))
    assert [row["tp"] for row in project.windows()] == [0, 2]


def test_source_is_read_in_slices_again_once_its_odd_time_is_gone(project):
    project.insert(stream(days=5) + rows_on("May 31 2026 10:00")).configure(recheck="never").run()
    project.change("DELETE FROM predictions WHERE ts LIKE 'May%'")
    assert [project.run(NOW + timedelta(hours=hour)).rows_read for hour in (1, 2)] == [480, 96]
