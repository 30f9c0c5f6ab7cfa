import json
import subprocess
import time

import pytest
from prometheus_client.parser import text_string_to_metric_families
from werkzeug.test import Client

import rocmon
from tests.support.alerting import HOSTILE, days, falling, morning, watch
from tests.support.project import fetch
from tests.support.servers import free_port, program, wait_for

MODEL = f"{HOSTILE}\\\n"


def fill(project):
    project.insert(falling(model=MODEL) + days([35], model=MODEL) + days([34], caught=0, positives=0, model="quiet"))
    watch(project.configure(model="model")).run(morning(35))
    return project


def scrape(project):
    return Client(rocmon.create_app(project.path)).get("/metrics").text


def test_gauges_are_the_newest_final_values_the_alerts_and_the_last_good_pass(each_store):
    samples = [
        sample for family in text_string_to_metric_families(scrape(fill(each_store))) for sample in family.samples
    ]

    def values(name, **labels):
        return [each.value for each in samples if each.name == name and labels.items() <= each.labels.items()]

    assert values("rocmon_sensitivity", model=MODEL, grain="day") == [0.3]
    assert values("rocmon_sensitivity", model="quiet") == []
    assert values("rocmon_specificity", model="quiet", grain="day") == [0.9]
    assert values("rocmon_alerts_firing", rule="degraded") == [1, 0]
    assert values("rocmon_health", model=MODEL, state="degraded") == [1]
    assert values("rocmon_last_good_pass_timestamp_seconds") == [morning(35).timestamp()]
    assert values("rocmon_last_good_pass_age_seconds") == [
        pytest.approx(time.time() - morning(35).timestamp(), abs=600)
    ]


def test_promtool_finds_no_fault(project):
    command = [program("promtool", "prometheus"), "check", "metrics"]
    result = subprocess.run(command, input=scrape(fill(project)), capture_output=True, text=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


@pytest.mark.slow
def test_prometheus_scrapes_the_service(project):
    address, settings = f"127.0.0.1:{free_port()}", project.folder / "prometheus.yml"
    command = [program("prometheus", "prometheus"), f"--config.file={settings}", f"--web.listen-address={address}"]
    command.append(f"--storage.tsdb.path={project.folder}/tsdb")

    def firing():
        status, text = fetch(f"http://{address}/api/v1/query?query=rocmon_alerts_firing%7Brule=%22degraded%22%7D%3E0")
        return status == 200 and json.loads(text)["data"]["result"]

    with fill(project).serving("--no-dashboard") as service:
        job = {"job_name": "rocmon", "static_configs": [{"targets": [service.url.removeprefix("http://")]}]}
        settings.write_text(json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}))
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as prometheus:
            try:
                (series,) = wait_for(firing, ignoring=OSError)
            finally:
                prometheus.kill()
    assert series["metric"]["model"] == MODEL
