import logging
import subprocess
import sys
from datetime import timedelta

import pytest

from rocmon.pipeline import run
from rocmon.store.tables.outbox import Outbox
from tests.support.alerting import alerts, falling, morning, outbox, recovering, today, watch
from tests.support.channels import TOKEN, webhook
from tests.support.project import ROCMON
from tests.support.servers import wait_for


def after(seconds):
    return morning(35) + timedelta(seconds=seconds)


def start_run(project):
    return subprocess.Popen([*ROCMON, "run"], cwd=project.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def test_refused_message_is_tried_again_after_ever_longer_pauses(each_store, hook):
    project, hook.status, tries = watch(each_store, notify=[hook.url]).insert(falling()), 503, []
    for seconds in 0, 29, 30, 89, 90:
        project.run(after(seconds))
        tries.append(hook.requests)
    assert tries == [1, 1, 2, 2, 3]
    assert "HTTP status 503" in outbox(project)[0]["error"]
    hook.status = 200
    project.run(after(210))
    assert len(hook.messages) == 1
    assert not outbox(project)


def test_resolution_never_overtakes_its_alert(project, hook):
    hook.status = 500
    watch(project, notify=[hook.url]).insert(falling()).run(morning(35))
    hook.status = 200
    project.insert(recovering(35)).run(morning(45))
    assert [title.split(":")[0] for title in hook.titles] == ["rocmon alert", "rocmon resolved"]


def test_message_that_is_always_refused_holds_up_no_other_model(project, hook):
    hook.refusing = "alpha"
    watch(project.configure(model="model"), notify=[hook.url]).insert(falling(model="alpha") + falling(model="beta"))
    project.run(after(0))
    project.run(after(3600))
    assert hook.titles == ["rocmon alert: m, beta: Sensitivity fell"]


def test_hanging_channel_delays_no_other_and_no_later_pass(project, hook, monkeypatch):
    monkeypatch.setattr(run, "DELIVERY_SECONDS", 0.1)
    with webhook() as hanging:
        hanging.answering.clear()
        watch(project, notify=[hanging.url, hook.url]).insert(falling()).run(morning(35))
        wait_for(lambda: hook.messages and hanging.requests)
        project.insert(recovering(35)).run(morning(45))
        wait_for(lambda: len(hook.messages) == 2)
        assert hanging.requests == 1


def test_corrected_url_gets_what_is_still_firing(project, hook):
    watch(project, notify=["nonsense://" + TOKEN]).insert(falling()).run(after(0))
    assert "notify, entry 1 (nonsense): Apprise cannot use this URL" in outbox(project)[0]["error"]
    watch(project, notify=[hook.url]).run(after(1))
    assert len(hook.messages) == 1
    assert not outbox(project)


def test_alert_is_not_recorded_without_its_message(project, hook, monkeypatch):
    watch(project, notify=[hook.url]).insert(falling())
    with monkeypatch.context() as patch:
        patch.setattr(Outbox, "add", lambda *_: 1 / 0)
        assert project.attempt(morning(35)).outcome == "failed"
    assert not alerts(project)
    project.run(morning(35))
    assert len(hook.messages) == 1


@pytest.mark.parametrize(
    "url", ["json://{0}/{1}", "json://me:{1}@{0}", "nonsense://{0}/{1}", "json://{0}/{1}?method={1}"]
)
def test_url_reaches_no_log_and_no_table(project, hook, caplog, url):
    caplog.set_level(logging.NOTSET)
    hook.status = 401
    watch(project, notify=[url.format(hook.address, TOKEN)]).insert(falling()).run(morning(35))
    assert "not delivered yet" in caplog.text
    assert TOKEN not in caplog.text
    assert not any(TOKEN.encode() in file.read_bytes() for file in project.folder.glob("rocmon.db*") if file.is_file())


@pytest.mark.slow
def test_two_processes_and_one_killed_while_sending_give_one_alert_and_one_message(each_store, hook):
    project = watch(each_store, notify=[hook.url]).insert(falling(today()))
    hook.answering.clear()
    with start_run(project) as doomed:
        wait_for(lambda: hook.requests)
        project.run(None)
        assert hook.requests == 1
        doomed.kill()
    hook.answering.set()
    wait_for(lambda: project.run(None) and not outbox(project))
    assert len(alerts(project)) == len(hook.messages) == 1


def test_process_killed_just_before_it_commits_its_alert_leaves_it_to_the_other(each_store, hook):
    project = watch(each_store, notify=[hook.url]).insert(falling(today()))
    stalling = (
        "import time, rocmon, rocmon.store.tables.watches as store\n"
        "store.WatchStore.replace = lambda *_: (print(flush=True), time.sleep(100))\n"
        "rocmon.run()"
    )
    with subprocess.Popen([sys.executable, "-c", stalling], cwd=project.folder, stdout=subprocess.PIPE) as doomed:
        doomed.stdout.readline()
        assert project.attempt(None).outcome == "busy"
        doomed.kill()
    wait_for(lambda: project.attempt(None).outcome == "ok")
    assert len(alerts(project)) == len(hook.messages) == 1
    assert len(project.windows()) == 35


def test_check_sends_nothing(project, hook):
    assert watch(project, notify=[hook.url]).insert(falling(today())).cli("check").returncode == 0
    assert not hook.requests


def test_pass_with_nothing_to_send_does_not_import_apprise(project, hook):
    watch(project, notify=[hook.url]).insert(falling(today())).run(None)
    script = "import sys, rocmon; assert rocmon.run()[0].outcome == 'ok'; assert 'apprise' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], cwd=project.folder, check=True)
