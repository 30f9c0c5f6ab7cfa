"""What real services are sent. Those with a fixed address have it replaced by the webhook's."""

import html

import pytest
from apprise.plugins import pagerduty, slack

from tests.support.alerting import HOSTILE, days, falling, morning, recovering, watch
from tests.support.channels import mailbox


def alert_for(project, model, url, **settings):
    watch(project.configure(model="model"), notify=[url], **settings).insert(falling(model=model)).run(morning(35))


def test_name_stays_text_in_a_webhook(project, hook):
    alert_for(project, HOSTILE, hook.url)
    assert hook.titles == [f"rocmon alert: m, {HOSTILE}: Sensitivity fell"]
    assert hook.messages[0]["message"].startswith(f"{HOSTILE}: Sensitivity fell")


@pytest.mark.parametrize("form", ["text", "html"])
def test_name_stays_text_in_a_mail_and_adds_no_header(project, form):
    with mailbox() as box:
        alert_for(project, f"{HOSTILE}\r\nX-Extra: é", f"{box.url}&format={form}")
    (mail,) = box.mails
    assert mail["Subject"] == f"rocmon alert: m, {HOSTILE} X-Extra: é: Sensitivity fell"
    assert "X-Extra" not in mail
    body = mail.get_body().get_content()
    if form == "html":
        assert "<a " not in body
        body = html.unescape(body).replace("\xa0", " ")
    assert HOSTILE in body


def test_name_is_no_mention_and_no_link_in_slack(project, hook, monkeypatch):
    monkeypatch.setattr(slack.NotifySlack, "webhook_url", f"http://{hook.address}")
    alert_for(project, "<!channel> <https://example.org|here>", "slack://T00000000/B00000000/XXXXXXXXXXXXXXXXXXXXXXXX")
    (attachment,) = hook.messages[0]["attachments"]
    assert attachment["text"].startswith("&lt;!channel&gt; &lt;https://example.org|here&gt;: Sensitivity fell")
    assert "<" not in attachment["title"]


def test_pagerduty_incident_is_resolved_with_the_models_last_alert(project, hook, monkeypatch):
    monkeypatch.setitem(pagerduty.PAGERDUTY_API_LOOKUP, "us", f"http://{hook.address}")
    alert_for(project, "a", "pagerduty://integration@key", floor={"sensitivity": 0.6})
    project.insert(days(range(35, 45), caught=15, model="a")).run(morning(45))
    project.insert(recovering(45, model="a")).run(morning(55))
    assert [message["event_action"] for message in hook.messages] == ["trigger", "trigger", "resolve"]
    assert len({message["dedup_key"] for message in hook.messages}) == 1
    assert "Still firing: Sensitivity fell." in hook.messages[1]["payload"]["summary"]
