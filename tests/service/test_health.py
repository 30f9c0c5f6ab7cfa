import threading
import time
from contextlib import closing

import pytest
from apscheduler.schedulers.background import BackgroundScheduler
from werkzeug.test import Client

import rocmon
from rocmon.pipeline.reconcile.step import Reconciler
from rocmon.service import scheduler as scheduling
from rocmon.service.access import Access
from rocmon.service.web import Web
from rocmon.store import Store
from tests.support.alerting import falling, outbox, today, watch
from tests.support.channels import webhook
from tests.support.servers import execute, wait_for


@pytest.fixture
def schedule(project, monkeypatch):
    """Starts the project's jobs, with an outbox job that does not keep the test waiting."""
    monkeypatch.setattr(scheduling, "_OUTBOX_SECONDS", 0.05)
    scheduler = BackgroundScheduler(timezone="UTC")
    with closing(Store(project.store)) as store:

        def start():
            store.upgrade()
            passes = scheduling.Passes(rocmon.load_config(project.path), store)
            passes.add_to(scheduler)
            scheduler.start()
            return scheduler, passes

        yield start
        scheduler.shutdown()


def test_without_a_dashboard_health_is_open_and_metrics_need_the_password(project):
    project.dashboard = {"password": "sesame-street"}
    with project.configure().serving("--no-dashboard") as service:
        assert service.get("/healthz", {"Host": "pod.internal"}) == (200, "ok\n")
        assert service.get("/metrics")[0] == 401
        assert service.get("/metrics", {"Authorization": "Basic OnNlc2FtZS1zdHJlZXQ="})[0] == 200


def test_health_fails_with_the_store_and_does_not_say_why(each_store):
    each_store.run()
    client = Client(rocmon.create_app(each_store.path))
    assert client.get("/healthz").status_code == 200
    execute(each_store.store, "DROP TABLE rocmon_internal_version")
    answer = client.get("/healthz")
    assert (answer.status_code, answer.text) == (503, "failing\n")
    assert client.get("/metrics").status_code == 503


def test_health_fails_with_the_scheduler(project):
    project.run()
    config = rocmon.load_config(project.path)
    with closing(Store.of(config)) as store:
        web = Web(config, store, Access.of(config, on_loopback=True), is_scheduling=lambda: False)
        assert Client(web).get("/healthz").status_code == 503


def test_scheduler_that_no_longer_wakes_its_jobs_is_noticed(schedule):
    scheduler, passes = schedule()
    limit = time.monotonic() + scheduling._DEAD_AFTER
    wait_for(lambda: passes.are_moving(limit))
    scheduler.pause()
    assert not passes.are_moving(time.monotonic() + scheduling._DEAD_AFTER + 10)


def test_pass_that_outlasts_all_its_timeouts_is_noticed(schedule, monkeypatch):
    began, released = threading.Event(), threading.Event()
    monkeypatch.setattr(Reconciler, "run", lambda _: (began.set(), released.wait(60)))
    monkeypatch.setattr(scheduling, "_DEAD_AFTER", 10**6)
    _, passes = schedule()
    began.wait()
    assert passes.are_moving(time.monotonic() + 600)
    assert not passes.are_moving(time.monotonic() + 3600)
    released.set()
    wait_for(lambda: passes.are_moving(time.monotonic() + 3600))


def test_scheduler_retries_messages_between_passes(project, schedule):
    with webhook() as hook:
        hook.status = 500
        watch(project.configure(every="1d"), notify=[hook.url]).insert(falling(today()))
        schedule()
        wait_for(lambda: [message for message in outbox(project) if message["attempts"]])
        hook.status = 200
        execute(project.store, "UPDATE rocmon_internal_outbox SET next_attempt_at = created_at")
        wait_for(lambda: not outbox(project))
    assert len(hook.messages) == len(project.query("SELECT * FROM rocmon_runs")) == 1
