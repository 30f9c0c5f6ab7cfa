import os
import pty
import subprocess
import tomllib

import pytest

from tests.support.oracle import assert_agrees
from tests.support.project import BASE, BASE_RESULT, NOW, ROCMON
from tests.support.servers import execute
from tests.support.sources import Database


@pytest.fixture
def empty(project):
    project.path.unlink()
    return project


def write(project, header, line):
    lines = [
        line.format(score=score, label=label, word=["stayed", "left"][label], level=round(200 * score))
        for score, label in BASE
    ]
    (project.folder / "data.csv").write_text("\n".join([header, *lines]))


def written(project):
    (keys,) = tomllib.loads(project.path.read_text())["monitors"].values()
    return keys


def test_obvious_columns_give_a_working_configuration_without_its_password(empty, postgres):
    url = postgres.new_database()
    columns = {"id": "integer", "scoredAt": "zoned", "updated_at": "zoned", "model_name": "text", "prob": "double"}
    columns |= {"predicted": "boolean", "is_fraud": "boolean", "country": "text"}
    rows = [
        (place, NOW, NOW, "v1", score, score >= 0.5, bool(label), "ab"[label])
        for place, (score, label) in enumerate(BASE)
    ]
    Database("postgresql", url).load(columns, rows, "scores")
    result = empty.cli("init", url.replace("postgres@", "postgres:s3cr%40t@"))
    assert "s3cr" not in result.stdout + result.stderr + empty.path.read_text()
    assert written(empty) == {
        "source": url.replace("postgres@", "postgres:${ROCMON_SOURCE_PASSWORD}@"),
        "table": "scores",
        "time": "scoredAt",
        "label": "is_fraud",
        "score": "prob",
        "model": "model_name",
        "threshold": 0.5,
        "updated_at": "updated_at",
    }
    assert '# segments = ["country"]' in empty.path.read_text()
    assert empty.cli("run", env=os.environ | {"ROCMON_SOURCE_PASSWORD": "s3cr@t"}).returncode == 0
    assert_agrees(empty.windows()[0], BASE_RESULT)


def test_doubts_are_asked_about_on_a_terminal(empty):
    write(empty, "day,glucose,outcome", "03/04/2025,{level},{word}")
    ours, theirs = pty.openpty()
    os.write(ours, b"%d/%m/%Y\nleft\n\n")
    subprocess.run(
        [*ROCMON, "init", "data.csv"], cwd=empty.folder, stdin=theirs, capture_output=True, check=True, timeout=60
    )
    assert written(empty) == {
        "source": "data.csv",
        "time": "day",
        "time_format": "%d/%m/%Y",
        "label": "outcome",
        "score": "glucose",
        "positive": ["left"],
        "negative": ["stayed"],
        "threshold": 160,
    }


@pytest.mark.parametrize(
    ("header", "line", "advice"),
    [
        ("day,score,outcome", "2025-03-04,{score},{word}", "(left, stayed) Say so with --positive"),
        ("start,end,score,y", "2025-03-04,2025-03-05,{score},{label}", "(start, end) Say so with --time"),
        ("score,y", "{score},{label}", "use `rocmon evaluate data.csv"),
    ],
)
def test_without_a_terminal_a_doubt_names_the_option_that_settles_it(empty, header, line, advice):
    write(empty, header, line)
    result = empty.cli("init", "data.csv")
    assert (result.returncode, advice in result.stderr, empty.path.exists()) == (2, True, False)


def test_several_tables_need_one_named(empty):
    execute(empty.source, "CREATE TABLE labels (id)")
    assert "(labels, predictions) Say so with --table" in empty.cli("init", "sqlite:///source.db").stderr


def test_configuration_that_is_there_is_kept(project):
    before = project.path.read_text()
    assert (project.cli("init", "sqlite:///source.db").returncode, project.path.read_text()) == (2, before)


def test_written_password_stays_out_of_the_file_beside_a_variable(empty, postgres):
    execute(url := postgres.new_database(), "CREATE SCHEMA ml; CREATE TABLE ml.t AS SELECT now() AS ts, 0.5 p, true y")
    given = url.replace("postgres@127.0.0.1", "postgres:s3cret@${HOST}")
    result = empty.cli("init", given, env=os.environ | {"HOST": "127.0.0.1"})
    assert "export ROCMON_SOURCE_PASSWORD=" in result.stdout
    assert (written(empty)["table"], "s3cret" in empty.path.read_text()) == ("ml.t", False)


def test_outcome_of_three_values_is_found_and_can_be_settled_by_options(empty):
    lines = ["day,score,Outcome,country", "2025-03-04,0.1,Fraud,de", "2025-03-04,0.2,Fine,us", "2025-03-04,0.3,Open,us"]
    (empty.folder / "data.csv").write_text("\n".join(lines))
    empty.cli("init", "data.csv", "--positive", "Fraud", "--negative", "Fine")
    assert [written(empty)[key] for key in ("label", "positive", "negative")] == ["Outcome", ["fraud"], ["fine"]]
