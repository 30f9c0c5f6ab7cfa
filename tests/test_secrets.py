"""A secret is planted in every URL, and looked for wherever words end up."""

import os
from urllib.parse import quote

import pytest
import sqlalchemy as sa

from rocmon.config import urls
from rocmon.errors import redact
from rocmon.onboarding.template import source_for_file
from rocmon.store.table import metadata
from tests.service.test_access import login
from tests.support.channels import webhook
from tests.support.project import Project, rows_on
from tests.support.servers import free_port, wait_for

MARK = "pl4nted"
SECRET = f"{MARK}@/%#{MARK}"
ENCODED = quote(SECRET, safe="")
PAGES = ["", "trends", "roc", "threshold", "segments", "compare", "service", "alerts"]


def with_secret(url):
    return url.replace("postgres@", "postgres:${SECRET}@")


@pytest.mark.slow
def test_no_kind_of_failure_leaks_a_secret(tmp_path, postgres, mariadb, browser):
    store, closed = postgres.new_database(), f"127.0.0.1:{free_port()}"
    project = Project(tmp_path, with_secret(store)).insert(rows_on("2026-03-04"))
    project.dashboard = {"password": "${SECRET}"}
    good = {"source": with_secret(postgres.url()), "table": None, "query": "SELECT now() AS ts, 1 AS score, 1 AS label"}
    failures = {
        "unreachable": {"source": f"postgresql://me:{ENCODED}@{closed}/db"},
        "parameter": {"source": f"postgresql://{closed}/db?password={ENCODED}&sslmode={ENCODED}"},
        "refused": {"source": mariadb.url().replace("root@", "root:${SECRET}@")},
        "no_driver": {"source": f"mssql+pyodbc://me:${{SECRET}}@{closed}/db"},
        "no_dialect": {"source": f"nonsense://me:${{SECRET}}@{closed}/db"},
        "clickhouse": {"source": f"clickhousedb://me:${{SECRET}}@{closed}/db"},
        "trino": {"source": f"trino://me:${{SECRET}}@{closed}/db"},
        "no_table": {"source": good["source"]},
        "no_column": good | {"label": "absent"},
        "bad_query": good | {"query": "SELEKT"},
        "slow": good | {"query": f"{good['query']} FROM pg_sleep(9)", "timeout": "0.1s"},
    }
    environment, said = {"SECRET": SECRET}, []
    with webhook() as hook:
        hook.status = 500
        notify = [
            f"json://me:{MARK}@{hook.address}/{MARK}",
            f"mailto://me:{MARK}@{closed}?to=a@example.org",
            f"nonsense://{MARK}",
        ]
        common = project.monitor | {"every": "0.5s", "alerts": {"notify": notify}}
        for name, keys in failures.items():
            project.other_monitors[name] = {key: value for key, value in (common | keys).items() if value}
        with project.configure().serving(env=environment) as service:
            wait_for(lambda: hook.requests >= len(failures))
            with browser.new_context(extra_http_headers=login(SECRET)) as context:
                page = context.new_page()
                for path in PAGES:
                    page.goto(f"{service.url}/{path}")
                    page.locator("main h2").first.wait_for()
                    said.append(page.content())
            said += [service.get("/metrics", login(SECRET))[1], service.get("/healthz")[1], service.log]
        for command in "--debug run", "check", "status", "alerts", "alerts --test":
            result = project.cli(*command.split(), env=os.environ | environment)
            said += [result.stdout, result.stderr]
    with sa.create_engine(store, poolclass=sa.NullPool).connect() as connection:
        said += [str(connection.execute(table.select()).all()) for table in metadata.sorted_tables]
    assert "cannot connect" in said[PAGES.index("service")]
    assert [line for text in said for line in text.splitlines() if MARK in line] == []


@pytest.mark.parametrize(
    "line",
    [
        f'store = "postgresql://me:{ENCODED}@127.0.0.1:{{port}}/db"',
        f'store = "postgresql://me:{SECRET}@127.0.0.1:{{port}}/db"',
        f'store = "oracle://me:{ENCODED}@127.0.0.1:{{port}}/db"',
        f'store = ["postgresql://me:{ENCODED}@127.0.0.1:{{port}}/db"]',
        f'stor = "postgresql://me:{ENCODED}@127.0.0.1:{{port}}/db"',
        f"store = postgresql://me:{ENCODED}@127.0.0.1:{{port}}/db",
    ],
)
def test_no_mistake_in_the_store_leaks_its_password(project, line):
    project.path.write_text("\n".join([line.format(port=free_port()), *project.path.read_text().splitlines()[1:]]))
    result = project.cli("--debug", "run")
    assert result.returncode
    assert MARK not in result.stdout + result.stderr


@pytest.mark.parametrize("name", ["credentials_base64", "sig", "Authorization"])
@pytest.mark.parametrize("account", ["postgres", "postgres:${PASSWORD}"])
def test_value_of_an_unknown_parameter_is_a_secret(tmp_path, monkeypatch, name, account):
    monkeypatch.setenv("PASSWORD", "unused")
    given = f"postgresql://{account}@127.0.0.1/db?sslmode=require&{name}={name}-{ENCODED}"
    resolved = urls.resolve(urls.expand(given), tmp_path)
    assert source_for_file(given, resolved, tmp_path / "rocmon.toml") == "${ROCMON_SOURCE}"
    assert redact(f"bad value {name}-{SECRET} with sslmode=require") == "bad value *** with sslmode=require"


def test_sqlite_file_is_written_as_its_path_whatever_its_parameters(tmp_path):
    given = f"sqlite:///{tmp_path}/s.db?mode=ro&uri=true"
    assert source_for_file(given, urls.resolve(given, tmp_path), tmp_path / "rocmon.toml") == "sqlite:///s.db"


def test_harmless_parameters_are_written_to_the_file(tmp_path):
    given = "postgresql://me@127.0.0.1/db?connect_timeout=30&keepalives=1&sslmode=require"
    assert source_for_file(given, urls.resolve(given, tmp_path), tmp_path / "rocmon.toml") == given
