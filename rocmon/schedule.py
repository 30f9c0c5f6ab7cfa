"""When a monitor's next pass is due."""

from datetime import UTC, datetime, timedelta

from cronsim import CronSim

from rocmon.config import Monitor


def next_pass(monitor: Monitor, after: datetime) -> datetime:
    """A crontab line has crontab's meaning, in the monitor's zone. APScheduler's own reading differs."""
    if isinstance(monitor.every, str):
        return next(CronSim(monitor.every, after.astimezone(monitor.calendar.zone))).astimezone(UTC)
    return after.astimezone(UTC) + timedelta(seconds=monitor.every)
