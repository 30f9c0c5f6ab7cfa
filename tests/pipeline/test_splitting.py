"""A read that is too large or too slow is split and tried again."""

import csv

import pytest

from rocmon import limits
from tests.support.alerting import date, morning
from tests.support.project import rows_on
from tests.support.servers import execute


def shops(days):
    """Three values a day, and new ones every other day."""
    return [
        row for day in days for shop in range(3) for row in rows_on(date(day), region=f"shop {day // 2 * 3 + shop}")
    ]


@pytest.fixture(autouse=True)
def few_values(monkeypatch):
    monkeypatch.setattr(limits, "SEGMENT_VALUES", 10)


def sizes(project):
    return [row["n"] for row in project.query("SELECT n FROM rocmon_segment_metrics WHERE grain = 'day'")]


def test_table_that_is_reloaded_after_a_pass_saw_it_empty_is_read_again(project):
    project.configure(segments=["region"]).insert(shops(range(30))).run(morning(30))
    project.change("DELETE FROM predictions")
    project.run(morning(30.1))
    project.insert(shops(range(40))).run(morning(40))
    assert sizes(project) == [8] * 3 * 40
    assert not project.windows(where="held")


def test_file_with_many_values_over_time_is_read(project):
    with (project.folder / "rows.csv").open("w") as file:
        writer = csv.DictWriter(file, ["ts", "score", "label", "region"])
        writer.writeheader()
        writer.writerows([*shops(range(30)), {"ts": "", "score": 0.5}])
    result = project.configure(source="rows.csv", table=None, segments=["region"]).run()
    assert (sizes(project), result.rows_read) == ([8] * 3 * 30, 8 * 3 * 30 + 1)


def test_column_of_ids_is_still_refused_however_few_rows_a_day_has(project):
    project.insert(row | {"id": f"{day}{place}"} for day in range(60) for place, row in enumerate(rows_on(date(day))))
    assert '"id" has over 10 values' in project.configure(segments=["id"]).attempt().error


@pytest.mark.parametrize(
    "query",
    [
        "SELECT ts, slowly(x) AS score, label FROM t",
        pytest.param("SELECT ts, x AS score, label FROM t WHERE slowly(x) >= 0", marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow
def test_read_that_times_out_is_tried_again_in_pieces(project, postgres, query):
    """The scores of 64 days take 3.2 s to hand over. In the second case, so do their count and their times."""
    execute(
        url := postgres.new_database(),
        "CREATE FUNCTION slowly(x float) RETURNS float STABLE COST 1000 LANGUAGE sql AS 'SELECT x FROM pg_sleep(0.05)'",
        "CREATE TABLE t AS SELECT date '2026-01-01' + n AS ts, n / 64.0 AS x, n % 2 AS label "
        "FROM generate_series(0, 63) n",
    )
    project.configure(source=url, table=None, query=query, timeout="1.5s").run()
    assert len(project.windows()) == 64
