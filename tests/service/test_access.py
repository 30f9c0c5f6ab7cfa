"""Who gets an answer from a real server."""

import base64
import subprocess
from contextlib import contextmanager

import pytest
from werkzeug.test import Client

import rocmon
from tests.support.project import fetch, rows_on
from tests.support.servers import free_port, program, wait_for

PATHS = ["/", "/trends", "/_dash-layout", "/_dash-dependencies", "/_dash-update-component", "/metrics", "/anything"]


def login(password):
    return {"Authorization": "Basic " + base64.b64encode(f"anyone:{password}".encode()).decode()}


def test_password_guards_everything_but_the_health_check(project):
    project.dashboard["password"] = "${PASSWORD}"
    with project.configure().serving(env={"PASSWORD": "pässword"}) as service:
        for headers in None, login("wrong"), login(""), {"Authorization": "Bearer pässword"}:
            assert {service.get(path, headers)[0] for path in PATHS} == {401}
        assert fetch(f"{service.url}/_dash-update-component", data=b"{}")[0] == 401
        assert {service.get(path, login("pässword"))[0] for path in ("/", "/_dash-layout", "/metrics")} == {200}
        assert service.get("/healthz") == (200, "ok\n")


def test_foreign_host_header_is_refused_on_loopback(project):
    with project.serving() as service:
        hosts = [
            "localhost:1",
            "127.0.0.1",
            "[::1]:8050",
            "example.org",
            "localhost.example.org",
            "127.0.0.1.example.org",
        ]
        assert [service.get("/", {"Host": host})[0] for host in hosts] == [200, 200, 200, 400, 400, 400]


def test_listening_beyond_loopback_needs_a_password_or_a_proxy(project):
    result = project.cli("serve", "--host", "0.0.0.0")
    assert (result.returncode, 'auth = "proxy"' in result.stderr) == (2, True)


def test_port_in_use_is_one_message(project):
    with project.serving("--no-dashboard") as service:
        result = project.cli("serve", "--port", service.url.rpartition(":")[2])
    assert (result.returncode, result.stderr.count("\n"), "Choose another" in result.stderr) == (2, 1, True)


@pytest.mark.parametrize(("dashboard", "status"), [({}, 403), ({"auth": "proxy"}, 200)])
def test_mounted_app_answers_other_machines_only_once_it_is_guarded(project, dashboard, status):
    project.dashboard = dashboard
    project.configure().run()
    client = Client(rocmon.create_app(project.path))
    assert client.get("/metrics", environ_base={"REMOTE_ADDR": "192.0.2.1"}).status_code == status


@contextmanager
def nginx(folder, port, location):
    temporary = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "fastcgi", "proxy", "scgi", "uwsgi"))
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}"
        f"http {{ access_log off; {temporary} server {{ listen 127.0.0.1:{port}; {location} }} }}"
    )
    with subprocess.Popen([program("nginx", "nginx-light"), "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            wait_for(lambda: fetch(f"http://127.0.0.1:{port}/"), ignoring=OSError)
            yield
        finally:
            process.terminate()


@pytest.mark.parametrize("upstream_path", ["", "/"], ids=["prefix passed on", "prefix stripped"])
@pytest.mark.slow
def test_dashboard_works_under_a_prefix_behind_nginx(project, browser, upstream_path):
    port = free_port()
    public = f"http://127.0.0.1:{port}/team/rocmon"
    project.dashboard = {"public_url": public, "password": "secret"}
    project.insert(rows_on("2026-03-04", model="champion")).configure(model="model").run()
    with project.serving("--no-scheduler") as service:
        proxy = (
            f"location /team/rocmon/ {{ proxy_pass {service.url}{upstream_path}; proxy_set_header Host $http_host; }}"
        )
        credentials = {"username": "me", "password": "secret"}
        with nginx(project.folder, port, proxy), browser.new_context(http_credentials=credentials) as context:
            page, answers = context.new_page(), []
            page.on("response", lambda response: answers.append((response.url, response.status)))
            page.goto(public)
            page.get_by_role("link", name="champion").first.click()
            page.locator(".js-plotly-plot .main-svg").first.wait_for()
            assert page.url.startswith(f"{public}/trends")
    assert [answer for answer in answers if answer[1] > 401 or not answer[0].startswith((public, "blob:"))] == []
