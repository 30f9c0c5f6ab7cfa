"""No output takes the place of the store, a source or the configuration."""

from operator import itemgetter

import pytest
from typer.testing import CliRunner

from rocmon.cli import app
from rocmon.errors import ConfigError
from tests.support.project import rows_on

EVALUATE = ("evaluate", "rows.csv", "--label", "label", "--score", "score", "--html")


@pytest.fixture
def folder(project, monkeypatch):
    project.insert(rows_on("2026-03-04")).run()
    (project.folder / "rows.csv").write_text("ts,label,score\n2026-03-04,1,0.9\n2026-03-04,0,0.2\n")
    (project.folder / "link.html").symlink_to("rocmon.db")
    monkeypatch.chdir(project.folder)
    return project.folder


def rocmon(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


@pytest.mark.parametrize(
    "command", [("report", "-o"), EVALUATE, ("init", "rows.csv", "--force", "-c")], ids=itemgetter(0)
)
def test_file_of_another_kind_is_left_as_it_is(folder, command):
    for name in "rocmon.db", "link.html", "source.db", "rows.csv", *["rocmon.toml"] * (command[0] != "init"):
        before = (folder / name).read_bytes()
        with pytest.raises(ConfigError, match="would overwrite the data"):
            rocmon(*command, name)
        assert (folder / name).read_bytes() == before


@pytest.mark.parametrize("name", ["report.html", "latest"])
def test_earlier_output_is_replaced(folder, name):
    rocmon(*EVALUATE, name)
    rocmon("report", "-o", name)
    assert "rocmon report</title>" in (folder / name).read_text()
