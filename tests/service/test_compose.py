"""The Compose file, and its services as plain processes."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import sqlalchemy as sa

from rocmon.demo import write_demo
from tests.service.test_access import login
from tests.support.project import fetch
from tests.support.servers import Postgres, execute, free_port, program, wait_for

CHECKOUT = Path(__file__).parents[2]
ENTRYPOINT = ["sh", CHECKOUT / "deploy" / "entrypoint.sh"]


@pytest.fixture(scope="module")
def services():
    command = [program("docker-compose", "docker-compose from conda-forge"), "config", "--format", "json"]
    return json.loads(subprocess.check_output(command, cwd=CHECKOUT))["services"]


def test_ports_are_published_on_loopback_and_no_password_is_built_in(services):
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", ())} == {"127.0.0.1"}
    assert [name for service in services.values() for name in service["environment"] if name.endswith("PASSWORD")] == []


@pytest.mark.slow
def test_services_show_the_demo_behind_generated_passwords(services, tmp_path):
    (secrets := tmp_path / "secrets").mkdir()
    assert Path(services["dashboard"]["volumes"][0]["source"]).read_text() == write_demo(tmp_path).read_text()
    with Postgres.running() as database, ExitStack() as running:

        def start(name, *arguments):
            here = {"ROCMON_SECRETS": str(secrets), "ROCMON_DATABASE_ADDRESS": f"127.0.0.1:{database.port}"}
            assert here.keys() == services[name]["environment"].keys()
            environment = here | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
            command = [*ENTRYPOINT, *services[name]["command"], *arguments]
            process = running.enter_context(subprocess.Popen(command, cwd=tmp_path, env=environment))
            running.callback(process.terminate)
            return process

        def passwords():
            assert start("secrets").wait() == 0
            return {file.name: file.read_text().strip() for file in secrets.iterdir()}

        made = passwords()
        assert passwords() == made
        user, name = (services["database"]["environment"][key] for key in ("POSTGRES_USER", "POSTGRES_DB"))
        rules = "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256"
        (database.folder / "data" / "pg_hba.conf").write_text(rules)
        create = f"CREATE ROLE {user} LOGIN PASSWORD '{made['database']}'", f"CREATE DATABASE {name} OWNER {user}"
        execute(database.url(), *create, "SELECT pg_reload_conf()")

        start("scheduler", "--port", str(free_port()))
        # The container's 0.0.0.0 is published on loopback only, and so is this.
        start("dashboard", "--host", "127.0.0.1", "--port", str(port := free_port()))
        url = f"http://127.0.0.1:{port}"
        wait_for(lambda: 'model="weather"' in fetch(f"{url}/metrics", login(made["dashboard"]))[1], 120, OSError)
        assert [fetch(url)[0], fetch(url, login(made["dashboard"]))[0], fetch(f"{url}/healthz")[0]] == [401, 200, 200]
        months = "SELECT count(*) FROM rocmon_metrics WHERE grain = 'month'"
        assert wait_for(lambda: execute(database.url(name), months), ignoring=sa.exc.DBAPIError) == [(36,)]
