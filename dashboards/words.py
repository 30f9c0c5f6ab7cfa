"""Numbers, times and reasons as people read them."""

from datetime import tzinfo

from rocmon.metrics.catalog import METRICS
from rocmon.metrics.numbers import Numbers
from rocmon.windows import Day, Grain, Moment, Span, date_of, datetime_of

NONE = "–"
HEADLINES = ("auc", "sensitivity", "specificity", "ppv")
RULES = {
    "degraded": "Degraded",
    "below_floor": "Below floor",
    "no_predictions": "No predictions",
    "no_labels": "No labels",
    "run_failed": "Pass failed",
}
_UNITS = (("year", 365 * 86400), ("month", 30 * 86400), ("day", 86400), ("hour", 3600), ("minute", 60))


def percent(share: float | None) -> str:
    if share is None:
        return NONE
    # Rare events must not read as none at all, nor nearly all as all.
    return f"{share:.3%}" if 0 < min(share, 1 - share) < 0.001 else f"{share:.1%}"


def number(metric: str, value: float | None) -> str:
    return percent(value) if METRICS[metric].is_percent else decimal(value)


def decimal(value: float | None) -> str:
    return NONE if value is None else f"{value:.3f}".replace("-", "−")


def count(value: float | None) -> str:
    return NONE if value is None else f"{value:,.0f}"


def counted(value: int, noun: str) -> str:
    return f"{value:,} {noun}{'s' * (value != 1)}"


def cutoff(value: float | None) -> str:
    return NONE if value is None else f"{value:.12g}"


def change(metric: str, difference: float) -> str:
    return (f"{difference * 100:+.1f} pts" if METRICS[metric].is_percent else f"{difference:+.3f}").replace("-", "−")


def interval(metric: str, numbers: Numbers) -> str:
    return " to ".join(number(metric, end) for end in numbers.interval(metric) or ())


def explanation(metric: str) -> str:
    about = METRICS[metric]
    return f"{about.meaning} Also called: {about.also}." if about.also else about.meaning


def day(local_day: Day) -> str:
    return f"{date_of(local_day):%d %b %Y}".lstrip("0")


def days(span: Span) -> str:
    return day(span.start) if len(span) == 1 else f"{day(span.start)} to {day(span.end - 1)}"


def moment(seconds: Moment | None, zone: tzinfo) -> str:
    return NONE if seconds is None else f"{datetime_of(seconds).astimezone(zone):%d %b %Y, %H:%M %Z}".lstrip("0")


def window(grain: Grain, start: Moment, zone: tzinfo) -> str:
    local = datetime_of(start).astimezone(zone)
    match grain:
        case "hour":
            return moment(start, zone)
        case "day" | "week":
            return f"{'Week of ' * (grain == 'week')}{local.day} {local:%b %Y}"
        case "quarter":
            return f"Q{(local.month + 2) // 3} {local.year}"
    return f"{local:%B %Y}" if grain == "month" else str(local.year)


def relative(seconds: Moment, now: Moment) -> str:
    distance = abs(now - seconds)
    amount = next((counted(distance // size, unit) for unit, size in _UNITS if distance >= size), "under a minute")
    return f"in {amount}" if seconds > now else f"{amount} ago"
