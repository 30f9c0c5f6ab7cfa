"""What a person should know about a monitor's data before trusting its numbers."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from rocmon.config import Monitor
from rocmon.config.thresholds import DEFAULT
from rocmon.errors import did_you_mean
from rocmon.metrics.tally import REASONS
from rocmon.store.ledger import Ledger
from rocmon.store.reading import IS_WHOLE
from rocmon.store.schema import base_windows, windows
from rocmon.windows import date_of

INVERTED = (
    "The AUC is {:.2f}, below chance, so something may be inverted: check which label is positive, "
    "and lower_is_positive."
)
NO_READABLE_TIME = (
    'no row has a readable time in "{}"{}. Check the column, or give its time_format, such as "%d/%m/%Y %H:%M". '
    "In a spreadsheet, format the column as dates."
)
_LABEL_BIAS = 0.5
_LABELS_TO_TELL = 10
_ROWS_TO_TELL = 100

Examples = Mapping[str, Collection[str]]
"""Of values that could not be read, by the key of their column."""


@dataclass(frozen=True)
class Note:
    kind: str
    """Such as rejected or held. A model has at most one note of a kind."""
    text: str
    model: str | None = None

    def __str__(self) -> str:
        return self.text if self.model is None else f"{self.model}: {self.text}"


def gather(ledger: Ledger, monitor: Monitor) -> list[Note]:
    totals, examples = _totals(ledger, monitor), ledger.state().examples or {}
    notes = [note for row in totals for note in _about_model(row, monitor, examples)]
    notes += _held(ledger)
    if undated := sum(stretch.n_undated for stretch in ledger.stretches()):
        text = (
            f'Left out {_rows(undated)} without a readable time in "{monitor.time}"{such_as(examples.get("time", ()))}.'
        )
        notes.append(Note("undated", text))
    if not totals:
        return [*notes, Note("no_rows", "The source has no rows yet.")]
    models = [row.model for row in totals]
    return notes + [
        Note("unused_threshold", f'There is a threshold for "{name}", but no such model.{did_you_mean(name, models)}')
        for name in sorted(monitor.threshold.keys() - {DEFAULT, *models})
    ]


def rejections(counts: Mapping[str, float], examples: Examples) -> str:
    """A sentence on how many rows were rejected for each reason."""
    parts = (f"{_rows(n)}: {REASONS[key]}{such_as(examples.get(key, ()))}" for key, n in counts.items() if n)
    return f"Rejected {'; '.join(parts)}."


def such_as(values: Iterable[str]) -> str:
    quoted = [f'"{value}"' for value in few(values)]
    return f", such as {' or '.join(quoted)}" if quoted else ""


def few(values: Iterable[str]) -> list[str]:
    return sorted({value[:40] for value in values})[:3]


def _totals(ledger: Ledger, monitor: Monitor) -> list[Any]:
    column, total = windows.c, sa.func.sum

    def ended(count: Any) -> Any:
        return total(sa.case((column.status != "open", count)))

    sums = {key: total(column[f"rejected_{key}"]) for key in REASONS} | {
        "undecided": total(sa.case((column.tp.is_(None), 1), else_=0)),
        "weighted_auc": total(column.auc * column.n_labelled),
        "auc_weight": total(sa.case((column.auc.is_not(None), column.n_labelled))),
        "flagged": ended(column.n_flagged),
        "flagged_labels": ended(column.tp + column.fp - column.n_assumed_flagged),
        "others": ended(column.n - column.n_rejected - column.n_flagged),
        "other_labels": ended(column.fn + column.tn - column.n_assumed + column.n_assumed_flagged),
    }
    figures = [sa.cast(sa.func.coalesce(value, 0), sa.Double).label(name) for name, value in sums.items()]
    query = sa.select(column.model, *figures).where(ledger.mine(windows), IS_WHOLE, column.grain == monitor.main_grain)
    return list(ledger.connection.execute(query.group_by(column.model).order_by(column.model)))


def _about_model(row: Any, monitor: Monitor, examples: Examples) -> Iterator[Note]:
    if any((rejected := {key: getattr(row, key) for key in REASONS}).values()):
        yield Note("rejected", rejections(rejected, examples), row.model)
    if row.undecided and not monitor.prediction:
        text = "The scores are not probabilities, so there is no confusion matrix until you set a threshold."
        yield Note("no_threshold", text, row.model)
    if monitor.threshold and row.flagged + row.others >= _ROWS_TO_TELL and not (row.flagged and row.others):
        text = (
            f"The threshold flags {'every' if row.flagged else 'no'} row. Check that it is on the scale of the scores."
        )
        yield Note("odd_threshold", text, row.model)
    if row.weighted_auc < row.auc_weight / 2:
        yield Note("inverted", INVERTED.format(row.weighted_auc / row.auc_weight), row.model)
    expected = row.flagged * row.other_labels / row.others if row.others else 0
    if expected >= _LABELS_TO_TELL and row.flagged_labels < _LABEL_BIAS * expected:
        yield Note(
            "label_bias",
            f"{row.flagged_labels / row.flagged:.1%} of flagged rows get a label, against "
            f"{row.other_labels / row.others:.1%} of the rest. If a flag prevents the outcome, the rates mislead; "
            "let a random share through and monitor that.",
            row.model,
        )


def _held(ledger: Ledger) -> Iterator[Note]:
    column = base_windows.c
    query = sa.select(column.model, sa.func.count(), sa.func.min(column.day), sa.func.max(column.day))
    query = query.where(ledger.mine(base_windows), column.held).group_by(column.model).order_by(column.model)
    for model, count, first, last in ledger.connection.execute(query):
        when = f"on {date_of(first)}" if first == last else f"from {date_of(first)} to {date_of(last)}"
        yield Note(
            "held",
            f"The source lost rows or labels of {count:,} window{'s' * (count > 1)} {when}, so the stored values "
            "are held. After a purge, that needs no action. If it was to correct them, run `rocmon recompute` with "
            "--from and --to.",
            model,
        )


def _rows(count: float) -> str:
    return f"{count:,.0f} row{'s' * (count != 1)}"
