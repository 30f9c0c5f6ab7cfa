"""What each step of a pass still has to redo.

Whatever changes a step's input adds a mark, in the same transaction. The step clears it in the transaction that
holds its output, and there marks what the next steps must redo. So a killed pass leaves nothing out.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from sqlalchemy import Integer, Text

from rocmon.arrays import Ints, Names, factorize_names, run_edges
from rocmon.store.table import MonitorTable, define, optional, required
from rocmon.windows import ALL_TIME, Grain, Span, joined

Stage = Literal["publish", "estimate", "watch", "judge"]


@dataclass(frozen=True)
class Stale:
    """A model's windows that touch some days."""

    model: str
    days: Span = ALL_TIME
    grain: Grain | None = None
    """None for all grains."""
    reason: str | None = None
    """Why final windows change, where the counts would not show it."""

    @property
    def is_everything(self) -> bool:
        return self.days == ALL_TIME and self.grain is None


class StaleStore(MonitorTable):
    table = define(
        "rocmon_internal_stale",
        required("monitor stage model", Text),
        required("first_day end_day", Integer),
        optional("grain reason", Text),
        indexes={"monitor stage model": None},
    )

    def mark(self, stage: Stage, marks: Iterable[Stale]) -> None:
        rows = [(each.model, each.days.start, each.days.end, each.grain, each.reason) for each in marks]
        names = "model", "first_day", "end_day", "grain", "reason"
        self.insert({"stage": stage, **dict(zip(names, map(list, zip(*rows, strict=True)), strict=False))})

    def mark_days(self, models: Names, days: Ints, reason: str | None = None, stage: Stage = "publish") -> None:
        """With one mark for each run of a model's days."""
        names, codes = factorize_names(models)
        codes, days = np.divmod(np.unique(codes * ALL_TIME.end + days), ALL_TIME.end)
        edges = run_edges(codes, days - np.arange(len(days)))
        spans = {"first_day": days[edges[:-1]], "end_day": days[edges[1:] - 1] + 1}
        self.insert({"stage": stage, "model": names[codes[edges[:-1]]], "reason": reason, **spans})

    def marks(self, stage: Stage) -> dict[str, list[Stale]]:
        """By model, in order of name. Marks that overlap or adjoin are joined."""
        spans = defaultdict(list)
        query = self._select("model", "grain", "reason", "first_day", "end_day", stage=stage)
        for model, grain, reason, first, end in self._rows(query):
            spans[model, grain, reason].append(Span(first, end))
        found = defaultdict[str, list[Stale]](list)
        for (model, grain, reason), own in spans.items():
            found[model] += [Stale(model, days, grain, reason) for days in joined(own)]
        return dict(sorted(found.items()))

    def clear(self, stage: Stage, models: Collection[str]) -> None:
        self.delete_by(stage=[stage] * len(models), model=models)
