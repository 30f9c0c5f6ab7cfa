"""Days of a model whose rates are exactly as asked, for tests of alerts. Days are counted from a Monday."""

from datetime import UTC, datetime, timedelta

from tests.support.project import rows_on

FIRST_DAY = datetime(2026, 1, 5, tzinfo=UTC)
HOSTILE = '<a href="x">=1+1%{y}\''


def date(day):
    return (FIRST_DAY + timedelta(days=day)).date()


def morning(day):
    return FIRST_DAY + timedelta(days=day, hours=6)


def today():
    """For tests that run on the real clock."""
    return (datetime.now(UTC) - FIRST_DAY).days


def days(which, caught=18, positives=20, negatives=20, labelled=True, **others):
    """Each day `caught` of the positives are flagged, and a tenth of the negatives."""
    false_alarms = negatives // 10
    pairs = [(0.9, 1)] * caught + [(0.3, 1)] * (positives - caught)
    pairs += [(0.6, 0)] * false_alarms + [(0.1, 0)] * (negatives - false_alarms)
    pairs = pairs if labelled else [(score, None) for score, _ in pairs]
    return [row for day in which for row in rows_on(date(day), pairs, **others)]


def falling(last=35, **others):
    """Thirty good days, and then five bad ones that end on the eve of day `last`."""
    return days(range(last - 35, last - 5), **others) + days(range(last - 5, last), caught=6, **others)


def recovering(first, **others):
    """Ten days good enough to end an episode."""
    return days(range(first, first + 10), caught=20, **others)


def watch(project, **keys):
    """Change alert settings. Only sensitivity is watched unless they say otherwise."""
    return project.configure(alerts={"metrics": ["sensitivity"]} | project.monitor.get("alerts", {}) | keys)


def alerts(project, *columns):
    rows = project.query("SELECT * FROM rocmon_alerts ORDER BY began_at, id")
    return [tuple(row[name] for name in columns) for row in rows] if columns else rows


def health(project):
    rows = project.query("SELECT * FROM rocmon_internal_health")
    return {(row["model"], row["metric"]): row["health"] for row in rows}


def outbox(project):
    return project.query("SELECT * FROM rocmon_internal_outbox ORDER BY id")
