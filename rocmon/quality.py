"""The data warnings: what a person should know about the rows before trusting their numbers."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from shlex import quote

from rocmon.config import Settings
from rocmon.config.thresholds import DEFAULT
from rocmon.errors import did_you_mean
from rocmon.labelling.arrival import Arrival
from rocmon.labelling.selection import Selective
from rocmon.metrics.tally import REASONS
from rocmon.windows import Moment, Span, date_of, iso, joined
from rocmon.withheld import SELECTIVE, is_overdue, why_provisional

NO_READABLE_TIME = (
    'no row has a readable time in "{}"{}. Check the column, or give its time_format, such as "%d/%m/%Y %H:%M". '
    "In a spreadsheet, format the column as dates."
)
_ROWS_TO_TELL = 100

Examples = Mapping[str, Collection[str]]
"""Of values that could not be read, by the key of their column."""


@dataclass(frozen=True)
class DataWarning:
    kind: str
    """Such as rejected or held. A model has at most one warning of a kind."""
    text: str
    model: str | None = None

    def __str__(self) -> str:
        return self.text if self.model is None else f"{self.model}: {self.text}"


@dataclass(frozen=True)
class ModelFacts:
    """Totals over a model's rows."""

    model: str
    rejected: Mapping[str, float]
    """By reason."""
    has_matrix: bool
    auc: float | None
    flagged: float
    unflagged: float


class Hold(IntEnum):
    """Why a base window keeps what the source lacks. The store has the numbers."""

    NONE = 0
    WAITING = 1
    """For a large loss to be seen again."""
    PURGED = 2
    RESTORED = 3


_HELD = {
    Hold.WAITING: (
        "waiting",
        "The source lost over 5% of {}. The stored values are held until a pass six hours later still sees that.",
    ),
    Hold.PURGED: (
        "held",
        "The source no longer has all of {}, as after a purge, so the stored values are held. That needs no action.",
    ),
    Hold.RESTORED: ("restored", "The restored values of {} are held."),
}


@dataclass(frozen=True)
class HeldWindows:
    model: str
    hold: Hold
    count: int
    days: Span


@dataclass(frozen=True)
class FollowedLoss:
    """Rows that a model's windows lost lately, in the store as in the source."""

    model: str
    count: int
    days: Span
    before: Moment
    """When the store last had them all."""


def model_warnings(
    facts: ModelFacts, examples: Examples, threshold: float | None, *, in_file: bool
) -> Iterator[DataWarning]:
    """`threshold` is one that was set. A file has all its rows, and its fixes are options of `rocmon evaluate`."""
    model, flagged, unflagged = facts.model, facts.flagged, facts.unflagged

    def warning(kind: str, text: str, for_file: str = "") -> DataWarning:
        return DataWarning(kind, for_file if in_file and for_file else text, model)

    if reasons := [
        f"{_rows(n)}: {REASONS[key]}{such_as(examples.get(key, ()))}" for key, n in facts.rejected.items() if n
    ]:
        yield warning("rejected", f"Rejected {'; '.join(reasons)}.")
    if not facts.has_matrix:
        yield warning(
            "no_threshold",
            "The scores are not probabilities, so there is no confusion matrix until you set a threshold.",
            f"These are not probabilities, so the matrix and its rates need --threshold {model}=VALUE.",
        )
    if (
        threshold is not None
        and flagged + unflagged >= (1 if in_file else _ROWS_TO_TELL)
        and not (flagged and unflagged)
    ):
        yield warning(
            "odd_threshold",
            f"The threshold flags {'every' if flagged else 'no'} row. Check that it is on the scale of the scores.",
            f"The threshold {threshold:g} lies outside the scores. Set its own with --threshold {model}=VALUE.",
        )
    if facts.auc is None and in_file:
        yield warning("one_class", "The AUC needs labels of both classes.")
    if facts.auc is not None and facts.auc < 0.5:
        text = f"The AUC is {facts.auc:.2f}, below chance, so something may be inverted: check which label is positive"
        yield warning("inverted", f"{text}, and lower_is_positive.", f"{text}, and --lower-is-positive {model}.")


def label_warnings(
    settings: Settings, model: str, arrival: Arrival, selective: Selective | None
) -> Iterator[DataWarning]:
    if selective:
        yield DataWarning("label_bias", f"It cannot be judged. {SELECTIVE[selective]}", model)
    if is_overdue(settings, arrival):
        yield DataWarning(
            "unsettled", f"Its last {arrival.delay:,} days are not final. {why_provisional(settings, arrival)}", model
        )


def history_warnings(monitor: str, held: Sequence[HeldWindows], lost: Sequence[FollowedLoss]) -> Iterator[DataWarning]:
    def command(name: str, days: Span) -> str:
        return f"rocmon {name} --monitor {quote(monitor)} --from {date_of(days.start)} --to {date_of(days.end - 1)}"

    runs, purged = defaultdict(list), joined(each.days for each in held if each.hold is Hold.PURGED)
    for each in held:
        runs[each.hold, each.model].append(each)
    for (hold, model), (*earlier, last) in sorted(runs.items()):
        which = _windows(last.count, last.days) + f" and {sum(each.count for each in earlier):,} before" * bool(earlier)
        # That command is for all models, and must not be suggested where it would drop another's purged days.
        is_safe = not any(last.days & days for days in purged)
        way_out = f" `{command('recompute', last.days)}` follows the source now." * is_safe
        kind, text = _HELD[hold]
        yield DataWarning(kind, text.format(which) + way_out, model)
    for loss in lost:
        text = (
            f"The source lost over 5% of {_windows(loss.count, loss.days)}, and the store has followed. If that was "
            f"a mistake, `{command('restore', loss.days)} --model {quote(loss.model)} --as-of {iso(loss.before)}` "
            "brings them back."
        )
        yield DataWarning("lost", text, loss.model)


def monitor_warnings(
    settings: Settings, models: Sequence[ModelFacts], undated: int, examples: Examples
) -> Iterator[DataWarning]:
    given = next((step.value for steps in settings.threshold.values() for step in steps), None)
    for facts in models:
        # Held days from before decisions were logged have no matrix, and a threshold would not give them one.
        facts = replace(facts, has_matrix=True) if settings.prediction else facts
        yield from model_warnings(facts, examples, given, in_file=False)
    if undated:
        column = f'"{settings.time}"{such_as(examples.get("time", ()))}'
        yield DataWarning("undated", f"Left out {_rows(undated)} without a readable time in {column}.")
    if not (names := [facts.model for facts in models]):
        yield DataWarning("no_rows", "The source has no rows yet.")
    for name in sorted(settings.threshold.keys() - {DEFAULT, *names}) if names else ():
        text = f'There is a threshold for "{name}", but no such model.{did_you_mean(name, names)}'
        yield DataWarning("unused_threshold", text)


def such_as(values: Iterable[str]) -> str:
    quoted = [f'"{value}"' for value in few(values)]
    return f", such as {' or '.join(quoted)}" if quoted else ""


def few(values: Iterable[str]) -> list[str]:
    return sorted({value[:40] for value in values})[:3]


def _windows(count: int, days: Span) -> str:
    first, last = date_of(days.start), date_of(days.end - 1)
    return f"{count:,} window{'s' * (count > 1)} " + (f"on {first}" if first == last else f"from {first} to {last}")


def _rows(count: float) -> str:
    return f"{count:,.0f} row{'s' * (count != 1)}"
