"""Numbers, times and reasons as people read them."""

from datetime import tzinfo

from rocmon.metrics.catalog import METRICS
from rocmon.store.browsing import Numbers
from rocmon.windows import Grain, Span, date_of, datetime_of

NONE = "–"
HEADLINES = ("auc", "sensitivity", "specificity", "ppv")
RULES = {
    "degraded": "Degraded",
    "below_floor": "Below floor",
    "no_predictions": "No predictions",
    "no_labels": "No labels",
    "run_failed": "Pass failed",
}
_SHARES = {
    *("sensitivity", "specificity", "ppv", "npv", "accuracy", "balanced_accuracy"),
    *("fpr", "fnr", "fdr", "false_omission_rate", "prevalence", "flag_rate"),
}
_UNITS = (("year", 365 * 86400), ("month", 30 * 86400), ("day", 86400), ("hour", 3600), ("minute", 60))


def is_share(metric: str) -> bool:
    return metric in _SHARES


def percent(share: float | None) -> str:
    if share is None:
        return NONE
    # Rare events must not read as none at all, nor nearly all as all.
    return f"{share:.3%}" if 0 < min(share, 1 - share) < 0.001 else f"{share:.1%}"


def number(metric: str, value: float | None) -> str:
    if value is None or is_share(metric):
        return percent(value)
    return f"{value:.3f}".replace("-", "−")


def count(value: float | None) -> str:
    return NONE if value is None else f"{value:,.0f}"


def counted(value: int, noun: str) -> str:
    return f"{value:,} {noun}{'s' * (value != 1)}"


def cutoff(value: float | None) -> str:
    return NONE if value is None else f"{value:.12g}"


def change(metric: str, difference: float) -> str:
    return (f"{difference * 100:+.1f} pts" if is_share(metric) else f"{difference:+.3f}").replace("-", "−")


def interval(metric: str, numbers: Numbers) -> str:
    low, high = numbers.get(f"{metric}_low"), numbers.get(f"{metric}_high")
    return "" if low is None else f"{number(metric, low)} to {number(metric, high)}"


def explanation(metric: str) -> str:
    about = METRICS[metric]
    return f"{about.meaning} Also called: {about.also}." if about.also else about.meaning


def labelled_share(numbers: Numbers) -> float | None:
    return numbers["n_labelled"] / numbers["n"] if numbers["n"] else None


def day(local_day: int) -> str:
    return f"{date_of(local_day):%d %b %Y}".lstrip("0")


def days(span: Span) -> str:
    return day(span.start) if len(span) == 1 else f"{day(span.start)} to {day(span.end - 1)}"


def moment(seconds: int | None, zone: tzinfo) -> str:
    return NONE if seconds is None else f"{datetime_of(seconds).astimezone(zone):%d %b %Y, %H:%M %Z}".lstrip("0")


def window(grain: Grain, start: int, zone: tzinfo) -> str:
    local = datetime_of(start).astimezone(zone)
    match grain:
        case "hour":
            return moment(start, zone)
        case "day" | "week":
            return f"{'Week of ' * (grain == 'week')}{local.day} {local:%b %Y}"
        case "quarter":
            return f"Q{(local.month + 2) // 3} {local.year}"
    return f"{local:%B %Y}" if grain == "month" else str(local.year)


def relative(seconds: int, now: int) -> str:
    distance = abs(now - seconds)
    amount = next((counted(distance // size, unit) for unit, size in _UNITS if distance >= size), "under a minute")
    return f"in {amount}" if seconds > now else f"{amount} ago"
