"""A metric is declared once: the manual's own example goes everywhere with its edit and its migration."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.alerting import alerts, days, falling, morning, watch

CHECKOUT = Path(__file__).parents[2]
USING = """
import json, rocmon
from rocmon.dashboards.ui.specs import Chart
from tests.support.alerting import morning
from tests.support.pages import spec_on, table_on

assert rocmon.run(now=morning(35))[0].outcome == "ok"
traces = spec_on("rocmon.toml", "trends", Chart, "trend", metric="youden", grain="day").figure["data"]
groups = table_on("rocmon.toml", "segments", "groups", metric="youden")
line = next(trace["y"] for trace in traces if trace.get("name") == "Youden's J")
print(json.dumps([line, {row["segment_value"]: row["against_all"] for row in groups[1:]}]))
"""


def test_youdens_j_is_stored_charted_watched_and_called_by_group(each_store, tmp_path):
    project = each_store.configure(segments=["region"]).insert(
        falling(region="north") + days(range(35), caught=20, region="south")
    )
    project.run(morning(35))

    package = shutil.copytree(CHECKOUT / "rocmon", tmp_path / "edited" / "rocmon")
    for name in "dashboards", "migrations":
        shutil.copytree(CHECKOUT / name, package / name)
    section = (CHECKOUT / "docs/architecture.md").read_text().partition("## Adding a metric")[2]
    declaration, migration = re.findall(r"```text\n(.*?)```", section, re.DOTALL)[:2]
    catalog = package / "metrics/catalog.py"
    catalog.write_text(catalog.read_text().replace("# fmt: on", declaration))
    (package / "migrations/versions" / re.search(r"versions/(\w+\.py)", section)[1]).write_text(migration)

    watch(project, metrics=["youden"], floor={"youden": 0.7})
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(package.parent), str(CHECKOUT)])}
    line, calls = json.loads(
        subprocess.check_output([sys.executable, "-c", USING], cwd=project.folder, env=environment)
    )
    expected = [0.85] * 30 + [0.55] * 5
    assert [row["youden"] for row in project.windows()] == pytest.approx(expected) == line
    assert project.query("SELECT youden FROM rocmon_latest WHERE grain = 'day'") == [{"youden": pytest.approx(0.55)}]
    assert project.query("SELECT min(youden) AS least FROM rocmon_segment_metrics") == [{"least": pytest.approx(0.2)}]
    assert calls == {"north": "Lower", "south": "Higher"}
    assert sorted(each for each in alerts(project, "rule", "metric", "value", "baseline") if each[1] == "youden") == [
        ("below_floor", "youden", pytest.approx(0.55), 0.7),
        ("degraded", "youden", pytest.approx(0.55), pytest.approx(0.85)),
    ]
