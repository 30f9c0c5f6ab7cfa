import csv
import io
import json
import os
import pty
import subprocess
import sys

import pytest

import rocmon
from tests.support.project import ROCMON, rows_on

HOSTILE = '=1+1<a href="x">%{y}\'\x1b[31m'


@pytest.fixture
def filled(project):
    project.insert(rows_on("2026-03-04", model="a", region="n") + rows_on("2026-03-05", model=HOSTILE))
    project.configure(model="model", segments=["region"]).run()
    return project


def test_bad_configuration_exits_with_2_and_creates_nothing(project):
    result = project.configure(scor="x").cli("run")
    assert result.returncode == 2
    assert result.stderr == 'rocmon.toml, monitors.m.scor: is not a known key. Did you mean "score"?\n'
    assert not (project.folder / "rocmon.db").exists()


def test_failing_monitor_exits_with_1_after_the_others_have_run(project):
    project.other_monitors["good"] = project.monitor
    result = project.insert(rows_on("2026-03-04")).configure(label="lable").cli("run")
    assert (result.returncode, 'Did you mean "label"?' in result.stderr) == (1, True)
    assert result.stdout.startswith("good: read 8 rows and wrote 3 windows")


def test_zone_of_the_host_changes_nothing(project):
    project.insert(rows_on("2026-03-04 23:30:00")).cli("run", env=os.environ | {"TZ": "Asia/Tokyo"})
    assert project.windows()[0]["window_start"] == "2026-03-04 00:00:00"


def test_run_draws_a_progress_bar_on_a_terminal(project):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    subprocess.run(
        [*ROCMON, "run"], cwd=project.folder, stdout=subprocess.PIPE, stderr=theirs, env=environment, check=True
    )
    assert "━" in os.read(ours, 1 << 16).decode(errors="replace")


def test_show_prints_a_table_of_the_chosen_windows(filled):
    assert filled.cli("show", "--grain", "day", "--to", "2026-03-04").stdout.splitlines() == [
        "model  grain  window      status  n  n_labelled  sensitivity  specificity    ppv    auc",
        "a      day    2026-03-04  final   8           8        0.667        0.600  0.500  0.867",
    ]


def test_names_from_the_data_stay_text_in_every_format(filled):
    assert "\x1b" not in filled.cli("show").stdout
    assert json.loads(filled.cli("show", "--format", "json").stdout)[0]["model"] == HOSTILE
    row = next(csv.DictReader(io.StringIO(filled.cli("show", "--format", "csv", "--segment", "region").stdout)))
    assert (row["model"], row["segment_value"], row["window_start"]) == (
        f"'{HOSTILE}",
        "(none)",
        "2026-03-05T00:00:00Z",
    )


def test_show_names_the_models_there_are(filled):
    result = filled.cli("show", "--model", "A")
    assert (result.returncode, 'Did you mean "a"?' in result.stderr) == (2, True)


def test_check_says_what_would_be_counted_and_writes_nothing(project):
    project.insert(
        rows_on("2026-03-04") + rows_on("2026-03-05", [(None, 1), (0.5, None)]) + rows_on("junk", [(0.5, 1)])
    )
    before = sorted(project.folder.iterdir())
    assert project.cli("check").stdout.splitlines() == [
        "m: 11 rows would give 4 windows.",
        "model  from        to          rows  positive  negative  unlabelled  rejected",
        "m      2026-03-04  2026-03-05    10         3         5           1         1",
        "  m: Rejected 1 row: missing or non-finite score.",
        '  Left out 1 row without a readable time in "ts", such as "junk".',
        "  Under `rocmon serve`, it would read about 2,880 rows a day.",
        '  The table has no index on "ts", so each pass scans all of it. Add one.',
        "  m: Labels show no delay, and days settle at 89% labelled.",
    ]
    assert sorted(project.folder.iterdir()) == before
    project.change("CREATE INDEX by_time ON predictions (ts)")
    assert "index" not in project.cli("check").stdout


def test_read_metrics_gives_a_typed_frame(filled):
    frame = rocmon.read_metrics(filled.path, model="a", grain="day", start="2026-03-04", end="2026-03-04")
    assert (frame.auc.tolist(), frame.tp.tolist(), str(frame.window_start[0])) == (
        [13 / 15],
        [2],
        "2026-03-04 00:00:00+00:00",
    )
    assert list(rocmon.read_metrics(filled.path, start="2030-01-01").columns) == list(frame.columns)


def test_help_and_import_load_no_heavy_library_and_start_nothing():
    script = (
        "import logging, sys, threading, rocmon, rocmon.cli;"
        "assert not {'numpy', 'sqlalchemy', 'pandas', 'dash'} & set(sys.modules);"
        "rocmon.add_jobs, rocmon.create_app, rocmon.run, rocmon.evaluate;"
        "assert threading.active_count() == 1 and not logging.getLogger().handlers"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
