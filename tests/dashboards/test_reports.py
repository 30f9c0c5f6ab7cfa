"""The HTML files of `rocmon report` and `rocmon evaluate`, opened from disk."""

import json
from datetime import timedelta

import pytest
from typer.testing import CliRunner

from rocmon.cli import app
from rocmon.errors import ConfigError
from rocmon.export import write_csv
from tests.support.alerting import HOSTILE, date, falling, morning, watch
from tests.support.project import BASE, picked, rows_on

A4_PRINTABLE_WIDTH = 703


def rocmon(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_report_has_the_stored_numbers_and_fits_a_sheet(read, demo, sql, tmp_path):
    path = tmp_path / "april.html"
    rocmon("report", "-c", demo, "--model", "weather", "--from", "2013-04-01", "--to", "2013-04-30", "-o", path)
    april = "model = 'weather' AND grain = 'month' AND window_date = '2013-04-01'"
    (month,), report = sql(f"SELECT * FROM rocmon_metrics WHERE {april}"), read(path)
    assert report.matrix() == picked(month, ["tp", "fp", "fn", "tn"])
    assert ["Unlabelled", f"{month['n_unlabelled']:,}"] in report.rows("rows")
    assert f"{month['auc']:.3f}\n{month['auc_low']:.3f} to {month['auc_high']:.3f}" in report.text
    assert ["Decision", "Flagged when the score is at least 0.25"] in report.rows("facts")
    origins = sql(f"SELECT * FROM rocmon_segment_metrics WHERE {april} AND segment = 'origin'")
    assert {row[0]: row[5] for row in report.rows("groups-origin")[1:]} == {
        row["segment_value"]: f"{row['sensitivity']:.1%}" for row in origins
    }
    assert [row[0] for row in report.rows("alerts")] == ["Sensitivity degraded"]
    assert {"These dates", "Baseline period"} <= set(report.drawn("roc"))
    assert "Observed" in report.drawn("calibration")

    report.page.set_viewport_size({"width": A4_PRINTABLE_WIDTH, "height": 1000})
    report.page.emulate_media(media="print")
    assert report.page.evaluate("document.documentElement.scrollWidth") <= A4_PRINTABLE_WIDTH


def test_report_keeps_names_as_text_and_lists_exclusions_and_revisions(read, project):
    name = f"</script></title>{HOSTILE}"
    rows = falling(model=name, region=name) + rows_on(date(33), [(0.9, None), (None, 1)], model=name, region=name)
    watch(project.configure(model="model", segments=["region"], label_delay="1h")).insert(rows).run(morning(35))
    project.change("UPDATE predictions SET label = 1 WHERE label IS NULL")
    project.run(morning(35) + timedelta(hours=1))
    rocmon("report", "-c", project.path, "--from", date(30), "-o", path := project.folder / "r.html")
    report = read(path)
    assert report.page.title().startswith(name)
    assert report.page.inner_text("h1") == report.rows("groups-region")[1][0] == report.rows("alerts")[0][1] == name
    assert report.page.locator("a").count() == 0
    assert ["Rejected: missing or non-finite score", "1"] in report.rows("rows")
    assert [[row[0], *row[2:]] for row in report.rows("revisions")] == [["7 Feb 2026", "40 labelled", "41 labelled"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name it with --model. The store has: live, schedule, weather"),
        (["--model", "wether"], 'Did you mean "weather"'),
        (["--model", "live", "--from", "2020-01-01"], "no predictions on those days"),
        (["--model", "live", "--grain", "hour"], "It has: day, week, month"),
        (["--model", "live", "--to", "2013-01-02", "-o", "nowhere/report.html"], "Cannot write nowhere/report.html"),
    ],
)
def test_report_that_cannot_be_made_says_why(demo, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ConfigError, match=message):
        rocmon("report", "-c", demo, *arguments)
    assert list(tmp_path.iterdir()) == []


def test_evaluation_overlays_the_curves_and_marks_their_cutoffs(read, tmp_path):
    data, path = tmp_path / "patients.csv", tmp_path / "roc.html"
    with data.open("w") as file:
        write_csv(file, ["ill", HOSTILE, "glucose"], [(y, s, 100 + 50 * s - 12 * y) for s, y in BASE])
    command = "evaluate", data, "--label", "ill", "--score", HOSTILE, "--score", "glucose", "--threshold", "glucose=132"
    printed = json.loads(rocmon(*command, "--format", "json", "--html", path))
    page = read(path)
    assert {f"{model['model']}: AUC {model['auc']:.3f}" for model in printed["models"]} <= set(page.drawn("roc"))
    marks = page.page.eval_on_selector("#chart-roc", "box => box.data.filter(trace => trace.mode === 'markers')")
    assert [(*mark["x"], *mark["y"]) for mark in marks] == [(2 / 5, 2 / 3), (1 / 5, 1 / 3)]
    assert page.rows("tests")[0][1::2] == [HOSTILE, f"{printed['comparisons'][0]['p_value']:.4f}"]
    with pytest.raises(ConfigError, match="would overwrite the data"):
        rocmon(*command, "--html", data)
