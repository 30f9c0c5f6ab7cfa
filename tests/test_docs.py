"""The manual's references are current, and its configurations, queries and code work."""

import re
import shutil
import subprocess
import sys
import tomllib
from datetime import UTC, datetime
from pathlib import Path

import pytest
import sqlalchemy as sa

import rocmon
from docs.generate import refreshed
from rocmon.config.loading import parse_config
from tests.support.oracle import assert_agrees
from tests.support.project import BASE, Project
from tests.support.servers import execute

CHECKOUT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]}
MONITOR = {"source": "a.csv", "time": "t", "label": "l", "score": "s"}


def blocks(language, *names):
    texts = (PAGES[name].read_text() for name in names or PAGES)
    return [
        block for text in texts for block in re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    ]


@pytest.mark.parametrize("name", PAGES)
def test_page_is_current_and_its_links_lead_somewhere(name):
    page = PAGES[name].read_text()
    assert page == refreshed(page), "run `make docs`"
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page):
        target = PAGES[name].parent / (file or name)
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_every_configuration_is_valid():
    for block in blocks("toml"):
        document = tomllib.loads(block)
        if not {"monitors", "dashboard", "store"} & document.keys():
            document = {"monitors": {"m": document}}
        monitors = document.get("monitors", {"m": {}})
        completed = {name: keys if "source" in keys else MONITOR | keys for name, keys in monitors.items()}
        assert parse_config(document | {"monitors": completed}, Path("rocmon.toml"), sources=False).monitors


def test_every_public_column_is_described(demo):
    inspector = sa.inspect(sa.create_engine(f"sqlite:///{demo.parent}/rocmon.db", poolclass=sa.NullPool))
    public = [name for name in (*inspector.get_table_names(), *inspector.get_view_names()) if "internal" not in name]
    text = "".join(PAGES[name].read_text() for name in ("sql.md", "metrics.md", "estimates.md"))
    columns = {column["name"] for name in public for column in inspector.get_columns(name)}
    assert {name for name in {*public, *columns} if f"`{name}`" not in text} == set()


def test_every_query_gives_rows_on_the_demo(demo, postgres, monkeypatch):
    monkeypatch.setenv("ROCMON_STORE", store := postgres.new_database())
    rocmon.run(demo)
    for query in blocks("sql"):
        filled = query.replace("$__timeFilter(window_start)", "window_start > '2013-06-01'").replace(
            "{{model}}", "'live'"
        )
        assert len(rows := execute(store, filled)), query
        if "INTERVAL" not in query:
            assert len(execute(f"sqlite:///{demo.parent}/rocmon.db", filled)) == len(rows)
        else:
            months = "SELECT * FROM rocmon_metrics WHERE model = 'weather' AND grain = 'month' ORDER BY window_start"
            assert rows[119].sensitivity_30d == execute(store, months)[3].sensitivity


def test_python_example_runs(demo, tmp_path):
    shutil.copytree(demo.parent, tmp_path, dirs_exist_ok=True)
    (example,) = blocks("python", "python.md")
    assert "weather" in subprocess.check_output([sys.executable, "-c", example], cwd=tmp_path, text=True)


def test_worked_example_has_the_intervals_that_it_states():
    result = rocmon.evaluate([label for _, label in BASE], [score for score, _ in BASE])
    text = " ".join(PAGES["metrics.md"].read_text().split())
    assert f"from {result.sensitivity_low:.2f} to {result.sensitivity_high:.2f}, and" in text
    assert f"the AUC from {result.auc_low:.2f} to {result.auc_high:.2f}" in text


@pytest.fixture
def recipe(tmp_path, postgres, monkeypatch):
    """Sets up tables, and reads them as the manual's read-only account."""

    def follow(place, tables, *statements):
        url, project = postgres.new_database(), Project(tmp_path)
        (grant,) = blocks("pgsql")
        execute(url, *statements, grant.replace("predictions", tables).replace("rocmon_reader", f"reader_{place}"))
        monkeypatch.setenv("DB_URL", url.replace("postgres@", f"reader_{place}@"))
        project.path.write_text(blocks("toml", "recipes.md")[place])
        return project

    return follow


def test_recipe_for_chargebacks(recipe):
    project = recipe(
        0,
        "payments, chargebacks",
        """CREATE TABLE payments AS
           SELECT id, timestamptz '2026-01-15 12:00Z' AS scored_at, id % 100 / 100.0 AS score,
                  'NO' AS country, id < 100 AS holdout
           FROM generate_series(0, 4999) AS id""",
        """CREATE TABLE chargebacks AS
           SELECT id AS payment_id, reason FROM payments, unnest(ARRAY['fraud', 'fraud', 'not received']) AS reason
           WHERE (holdout OR score < 0.8) AND (score >= 0.85 OR id % 20 = 0 OR reason <> 'fraud')""",
    )
    project.run(datetime(2026, 3, 1, tzinfo=UTC))
    assert_agrees(project.windows()[0], {"status": "provisional", "n": 100, "ppv": None})
    assert project.run(datetime(2026, 6, 1, tzinfo=UTC)).warnings == []
    assert_agrees(project.windows()[0], {"tp": 16, "fp": 4, "fn": 4, "tn": 76})
    project.path.write_text(project.path.read_text().replace("WHERE p.holdout", ""))
    assert "label_bias" in [note.kind for note in project.run().warnings]


def test_recipe_for_hospital_stays(recipe):
    project = recipe(
        1,
        "stays, risk_scores",
        """CREATE TABLE stays
           (id int, ward text, admitted_at timestamptz, sepsis_at timestamptz, discharged_at timestamptz)""",
        """INSERT INTO stays VALUES
           (1, 'A', '2026-01-05', '2026-01-07', '2026-01-20'), (2, 'A', '2026-01-06', '2026-01-08', '2026-01-20'),
           (3, 'B', '2026-01-06', NULL, '2026-01-20'), (4, 'B', '2026-01-07', '2026-01-09', NULL)""",
        """CREATE TABLE risk_scores AS
           SELECT id AS stay_id, admitted_at + hour * interval '1 hour' AS scored_at,
                  CASE WHEN hour >= 48 AND sepsis_at IS NOT NULL THEN 0.99
                       WHEN id = 1 AND hour = 40 THEN 0.7 ELSE 0.2 END AS risk
           FROM stays, generate_series(1, 200) AS hour""",
    )
    project.run()
    assert_agrees(project.windows("month")[0], {"n": 4, "tp": 1, "fn": 1, "tn": 1, "fp": 0, "n_unlabelled": 1})
