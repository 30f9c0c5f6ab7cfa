"""Counting in the user's cluster."""

import pytest

from rocmon.sources.sql.database import Server
from tests.support.project import Project
from tests.support.servers import execute
from tests.support.sources import Database

ROWS = {
    "trino": "SELECT orderkey * 8 + linenumber AS i FROM tpch.sf1.lineitem WHERE orderkey < {}",
    "duckdb": "SELECT range AS i FROM range(4 * {})",
}


def generated(kind, size):
    return f"""
        SELECT 1741089600 + i % 3 * 86400 AS ts, abs(sin(i)) AS score, i % 7 = 0 AS label
        FROM ({ROWS[kind].format(size)}) AS numbers
    """


@pytest.mark.cluster
def test_both_nodes_of_a_trino_cluster_do_the_counting(project, trino):
    query = generated("trino", 2_000_000)
    project.configure(source=trino.url(), table=None, query=query, score_digits=2).run()
    (wanted,) = execute(trino.url(), f"SELECT count(*), count_if(label AND score >= 0.5) FROM ({query})")
    assert project.query("SELECT n, tp FROM rocmon_metrics WHERE grain = 'month'") == [
        dict(zip(("n", "tp"), wanted, strict=True))
    ]
    tasks = "system.runtime.tasks JOIN system.runtime.queries USING (query_id)"
    reads = "query LIKE '%lineitem%GROUP BY%' AND query NOT LIKE '%runtime%'"
    by_node = f"SELECT node_id, sum(processed_input_rows) FROM {tasks} WHERE {reads} GROUP BY 1 ORDER BY 1"
    work = execute(trino.url(), by_node)
    assert [(node, rows > wanted[0] / 10) for node, rows in work] == [("coordinator", True), ("worker", True)]


def test_what_is_sent_under_score_digits_does_not_grow_with_the_rows(project, monkeypatch):
    source, fetch, sent = Database("duckdb", f"duckdb:///{project.folder}/data.duckdb"), Server.fetch, []
    source.run("SELECT 1")

    def counting(*arguments):
        for columns in fetch(*arguments):
            sent[-1] += len(columns[0])
            yield columns

    monkeypatch.setattr(Server, "fetch", counting)
    for size in 25_000, 500_000:
        sent.append(0)
        keys = {"source": source.url, "table": None, "query": generated("duckdb", size), "score_digits": 2}
        run = Project(project.folder / str(size)).configure(**keys).run()
        assert run.rows_read == 4 * size
    assert sent[0] <= sent[1] <= 3 * 2 * 101 + 2
