"""Small tallies share packs."""

from tests.support.alerting import date, days, morning
from tests.support.project import rows_on


def packs(project):
    return project.query("SELECT * FROM rocmon_internal_tallies WHERE segment = '' ORDER BY pack")


def test_small_windows_share_packs_and_a_large_one_has_its_own(project):
    large = rows_on(date(3), [(at / 5000, at % 2) for at in range(5000)], model="m5")
    project.configure(model="model").insert(
        [row for at in range(20) for row in days(range(20), model=f"m{at}")] + large
    ).run()
    sizes = [row["base_windows"] for row in packs(project)]
    assert sum(sizes) == 400
    assert 1 in sizes
    assert len(sizes) < 8


def test_windows_that_change_leave_their_packs_and_the_others_stay_whole(each_store):
    keys = {"model": "model", "segments": ["region"]}
    project = each_store.configure(**keys).insert(
        row for model in "abc" for row in days(range(10), model=model, region=model)
    )
    project.run(morning(10))
    for day in 2, 5, 2:
        project.insert(days([day], caught=3, model="b", region="east")).run(morning(10))
    assert project.cli("forget", "m", "--model", "c", "--yes").returncode == 0
    project.change("DELETE FROM predictions WHERE model = 'c'")
    project.configure(threshold=0.2).run(morning(10))
    assert sum(row["base_windows"] for row in packs(project)) == 20
    query = "SELECT * FROM rocmon_segment_metrics ORDER BY model, grain, window_start, segment_value"
    found = project.query(query)
    assert project.cli("forget", "m", "--yes").returncode == 0
    assert not packs(project)
    project.run(morning(10))
    assert project.query(query) == found
