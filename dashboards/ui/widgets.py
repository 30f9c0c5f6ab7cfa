"""The pieces that pages are put together from."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from rocmon.alerts.alert import Alert
from rocmon.dashboards import words
from rocmon.dashboards.data.scope import Scope
from rocmon.dashboards.ui.specs import Block, Field, Spec, block
from rocmon.dashboards.ui.tables import Cell, Column, Spark, Table
from rocmon.dashboards.view import Address, NothingToShowError
from rocmon.metrics.catalog import METRICS, REJECTIONS, interval_columns
from rocmon.metrics.numbers import Numbers
from rocmon.store.tables.health import MetricHealth
from rocmon.store.tables.windows import StoredWindow

HEALTH = {
    "degraded": Cell("Degraded", tone="badge bad", tip="A watched metric is clearly below its baseline."),
    "alerting": Cell("Alerting", tone="badge bad", tip="An alert is firing."),
    "unjudgeable": Cell("Cannot judge", tone="badge warn", tip="A watched metric has too little to go on."),
    "learning": Cell("Learning", tone="badge", tip="It does not have enough final windows for a baseline yet."),
    "unwatched": Cell("Not watched", tone="badge", tip="Alerts are off, or no pass has judged it yet."),
    "healthy": Cell("Healthy", tone="badge good", tip="No watched metric is clearly below its baseline."),
    "retired": Cell("Retired", tone="badge", tip="It is no longer expected to predict."),
    "removed": Cell("No longer configured", tone="badge", tip="Its monitor was renamed or removed."),
}
_NOTICEABLE = 0.02


def card(title: str, *content: Spec, about: str = "", aside: Spec = None, kind: str = "") -> Block:
    heading = row(block("h2", title), block("p", about) if about else None)
    return block("section", block("header", heading, aside), *content, kind=f"card {kind}")


def row(*content: Spec, kind: str = "") -> Block:
    return block("div", *content, kind=kind)


def title(text: str, about: str, *beside: Spec) -> Block:
    return row(block("h1", text), *beside, block("p", about), kind="title")


def link(text: str, href: str, kind: str = "") -> Block:
    return block("a", text, kind=kind, href=href)


def badge(cell: Cell) -> Block:
    return Block("span", [cell.text], cell.tone, {"tabIndex": "0", "data-tip": cell.tip})


def health_cell(health: str, healths: Sequence[MetricHealth]) -> Cell:
    """Where it cannot be judged, the tip says why."""
    reasons = dict.fromkeys(each.reason for each in healths if each.reason and health == "unjudgeable")
    return replace(HEALTH[health], tip=" ".join(reasons) or HEALTH[health].tip)


def notice(text: str, tone: str = "", action: tuple[str, str] | None = None) -> Block:
    return block("p", text + " " * bool(action), link(*action) if action else None, kind=f"notice {tone}")


def footnote(text: str) -> Block:
    return block("p", text, kind="footnote")


def nothing(reason: NothingToShowError) -> Block:
    # Messages mark commands with backticks.
    advice = (block("code", part) if place % 2 else part for place, part in enumerate(reason.advice.split("`")))
    action = link(*reason.action, "button") if reason.action else None
    return block("section", block("h2", reason.title), block("p", *advice), action, kind="card nothing", role="status")


def search(address: Address, hint: str, *tables: str) -> Field:
    pages = [f"{name}.page" for name in tables]
    return Field("Search", "search", address.choices.get("search", ""), "search", pages, {"placeholder": hint})


def number_field(label: str, name: str, value: str, **limits: float) -> Field:
    return Field(label, name, value, "number", attributes={"step": "any", **limits})


def metric_cell(scope: Scope, metric: str, numbers: Numbers, status: str = "final", approximate: bool = False) -> Cell:
    """A value above its interval, or why there is none."""
    if numbers[metric] is None:
        return Cell(words.NONE, "undefined", "faint", tip=scope.why_undefined(metric, numbers, status))
    return value_cell(metric, numbers, approximate)


def value_cell(metric: str, numbers: Numbers, approximate: bool = False) -> Cell:
    mark = "≈ " * (approximate and numbers[metric] is not None)
    return Cell(mark + words.number(metric, numbers[metric]), words.interval(metric, numbers))


def metric_tile(cell: Cell, metric: str, numbers: Numbers, reference: float | None, against: str) -> Cell:
    """A metric's cell as a tile that explains itself, and says how far it is from a reference."""
    if (value := numbers[metric]) is None:
        return Cell(cell.text, cell.tip, cell.tone, tip=words.explanation(metric))
    tip = f"{words.explanation(metric)} 95% interval: {cell.note}."
    if reference is None:
        return replace(cell, tip=tip)
    note = f"{words.change(metric, value - reference)} {against}"
    return Cell(cell.text, note, change_tone(metric, numbers, reference), tip=tip)


def change_tone(metric: str, numbers: Numbers, reference: float) -> str:
    """A change has a colour only if it is of some size, and more than chance explains."""
    if abs(numbers.defined(metric) - reference) < _NOTICEABLE or not (interval := numbers.interval(metric)):
        return ""
    return "worse" if interval[1] < reference else "better" * (interval[0] > reference)


def spark(windows: Sequence[StoredWindow], metric: str, baseline: float | None, alerts: Sequence[Alert]) -> Spark:
    episodes = [alert for alert in alerts if alert.metric == metric]
    values: list[float | None] = []
    alerting: list[bool] = []
    for before, window in zip([*windows[:1], *windows], windows, strict=False):
        value, gap = window.numbers[metric] if window.status == "final" else None, before.end < window.start
        values += [None] * gap + [value and round(value, 3)]
        alerting += [False] * gap + [any(alert.touches(window) for alert in episodes)]
    return Spark(values, baseline, alerting)


def metric_columns[Row](
    metric: str, numbers: Callable[[Row], Numbers], cell: Callable[[Row], Cell] | None, interval: bool = False
) -> list[Column[Row]]:
    """A metric's column, and for the download its interval's. Without `cell` it is only in the download."""

    def column(name: str) -> Column[Row]:
        heading = METRICS[metric].title if cell and name == metric else None
        return Column(name, heading, lambda row: numbers(row).values.get(name), cell, True, words.explanation(metric))

    return list(map(column, interval_columns(metric) if interval else METRICS[metric].columns))


def row_counts(numbers: Numbers) -> Spec:
    """What became of the rows."""
    names = {"n": "Predictions", "n_labelled": "Labelled", "n_unlabelled": "Unlabelled"}
    rejected = {name: f"Rejected: {reason}" for name, reason in REJECTIONS.items() if numbers[name]}
    names |= rejected or {"n_rejected": "Rejected"}
    columns: list[Column[str]] = [
        Column("rows", "Rows", names.get),
        Column("count", "Count", lambda name: numbers[name], numeric=True),
    ]
    return Table("rows", "Rows", columns, list(names), sortable=False)


def matrix(numbers: Numbers, approximate: bool = False) -> Spec:
    names = {"tp": "true positives", "fn": "misses", "fp": "false alarms", "tn": "true negatives"}

    def column(name: str, heading: str, place: int) -> Column[tuple[str, str, str]]:
        def cell(line: tuple[str, str, str]) -> Cell:
            key = line[place]
            return Cell(
                "≈ " * approximate + words.count(numbers[key]), names[key], "right" if key[0] == "t" else "wrong"
            )

        return Column(name, heading, lambda line: numbers[line[place]], cell)

    columns = [Column("actual", "Actually", lambda line: line[0]), column("flagged", "Flagged", 1)]
    columns.append(column("not_flagged", "Not flagged", 2))
    lines = [("Positive", "tp", "fn"), ("Negative", "fp", "tn")]
    return Table("matrix", "Confusion matrix", columns, lines, sortable=False)
