"""What a person should know about a monitor's data before trusting its numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from rocmon.config import Monitor
from rocmon.config.thresholds import DEFAULT
from rocmon.errors import did_you_mean
from rocmon.metrics.catalog import REJECTIONS
from rocmon.store.ledger import Ledger
from rocmon.store.reading import IS_WHOLE
from rocmon.store.schema import base_windows, windows
from rocmon.windows import date_of

INVERTED = (
    "The AUC is {:.2f}, below chance, so something may be inverted: check which label is positive, "
    "and lower_is_positive."
)
_LABEL_BIAS = 0.5
_LABELS_TO_TELL = 10


@dataclass(frozen=True)
class Note:
    kind: str
    """One of undated, rejected, held, no_threshold, unused_threshold, inverted, label_bias and no_rows."""
    text: str
    model: str | None = None

    def __str__(self) -> str:
        return self.text if self.model is None else f"{self.model}: {self.text}"


def gather(ledger: Ledger, monitor: Monitor) -> list[Note]:
    totals = _totals(ledger, monitor)
    notes = [note for row in totals for note in _about_model(row, monitor)]
    notes += _held(ledger)
    if undated := sum(stretch.n_undated for stretch in ledger.stretches()):
        notes.append(Note("undated", f'Left out {_rows(undated)} without a readable time in "{monitor.time}".'))
    if not totals:
        return [*notes, Note("no_rows", "The source has no rows yet.")]
    models = [row.model for row in totals]
    return notes + [
        Note("unused_threshold", f'There is a threshold for "{name}", but no such model.{did_you_mean(name, models)}')
        for name in sorted(monitor.threshold.keys() - {DEFAULT, *models})
    ]


def _totals(ledger: Ledger, monitor: Monitor) -> list[Any]:
    column, total = windows.c, sa.func.sum

    def ended(count: Any) -> Any:
        return total(sa.case((column.status != "open", count)))

    sums = {name: total(column[name]) for name in REJECTIONS} | {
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


def _about_model(row: Any, monitor: Monitor) -> Iterator[Note]:
    if reasons := [f"{_rows(count)}: {words}" for name, words in REJECTIONS.items() if (count := getattr(row, name))]:
        yield Note("rejected", f"Rejected {'; '.join(reasons)}.", row.model)
    if row.undecided and not monitor.prediction:
        text = "The scores are not probabilities, so there is no confusion matrix until you set a threshold."
        yield Note("no_threshold", text, row.model)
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
            "are held. If it is right, run `rocmon recompute`.",
            model,
        )


def _rows(count: float) -> str:
    return f"{count:,.0f} row{'s' * (count != 1)}"
