import random
from contextlib import closing
from datetime import timedelta

from rocmon.store import MonitorStore, Store
from rocmon.store.table import metadata
from rocmon.store.tables.checked_spans import DayContent
from rocmon.windows import ALL_TIME, Span
from tests.support.alerting import days, morning
from tests.support.project import Project


def test_each_day_keeps_the_time_and_the_rows_of_its_last_read(tmp_path):
    choose, first, expected = random.Random(0), ALL_TIME.start, {}
    edges = [*range(first, first + 20), ALL_TIME.end]
    with closing(Store(f"sqlite:///{tmp_path}/rocmon.db")) as store:
        store.upgrade()
        with store.connect() as connection:
            table = MonitorStore(connection, "m").checked_spans
            for now in range(1, 200):
                span = Span(*sorted(choose.sample(edges, 2)))
                dated = {
                    day: DayContent(choose.randint(1, 2), choose.randint(1, 2)) for day in choose.sample(edges[:-1], 12)
                }
                table.record(span, dated, {}, now)
                expected |= {day: (dated.get(day, DayContent()), now) for day in edges[:-1] if day in span}
                found = {
                    day: (DayContent(each.n, each.digest) if day == each.span.start else DayContent(), each.checked_at)
                    for each in table.all()
                    for day in edges[:-1]
                    if day in each.span
                }
                assert found == dict.fromkeys(edges[:-1], (DayContent(), None)) | expected


def test_idle_pass_over_a_year_rewrites_only_a_few_rows_of_a_postgresql_store(tmp_path, postgres):
    project = Project(tmp_path, postgres.new_database()).insert(days(range(365), caught=1, positives=2, negatives=2))
    project.run(morning(366))

    def versions():
        tables = " UNION ALL ".join(f"SELECT '{name}', ctid::text, xmin::text FROM {name}" for name in metadata.tables)
        return {tuple(row.values()) for row in project.query(tables)}

    before = versions()
    assert project.run(morning(366) + timedelta(minutes=5)).rows_read == 365 * 4
    assert len(versions() - before) <= 4
