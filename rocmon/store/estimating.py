"""Keeping a monitor's estimates: which are missing, what they are made from, and writing them."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
import sqlalchemy as sa

from rocmon.metrics.estimation import Calibrator
from rocmon.metrics.tally import Tally
from rocmon.store import bulk
from rocmon.store.ledger import BaseWindow, Ledger
from rocmon.store.pooling import History, pool
from rocmon.store.reading import IS_WHOLE
from rocmon.store.schema import WHOLE, monitors, sketches, windows
from rocmon.store.schema.estimates import calibrators, estimated, estimates
from rocmon.windows import Grain

SAME_WINDOW = sa.and_(*(column == windows.c[column.name] for column in estimates.primary_key))

_SKETCHES = sa.select(sketches.c.window_start, sketches.c.tally).where(
    *(sketches.c[name] == sa.bindparam(name) for name in ("monitor", "model", "segment", "grain")),
    sketches.c.window_start.between(sa.bindparam("first"), sa.bindparam("last")),
)


@dataclass(frozen=True)
class Wanted:
    """A published window that is to be estimated."""

    grain: Grain
    start: int
    end: int
    auc: float | None


@dataclass(frozen=True)
class Fitted:
    """A model's calibrator, if it has a baseline, and that baseline's fingerprint."""

    baseline: str
    calibrator: Calibrator | None


@dataclass(frozen=True)
class Estimates:
    ledger: Ledger
    choice: str
    """Stands for the settings that choose the baseline."""

    def are_complete(self) -> bool:
        """Whether nothing was published, and no other baseline chosen, since `finish`."""
        same = estimated.c.version == self._version(), estimated.c.choice == self.choice
        return bool(self._rows(sa.select(estimated.c.monitor).where(self.ledger.mine(estimated), *same)))

    def finish(self) -> None:
        self.ledger.connection.execute(estimated.delete().where(self.ledger.mine(estimated)))
        row = {"monitor": self.ledger.monitor, "version": self._version(), "choice": self.choice}
        self.ledger.connection.execute(estimated.insert().values(row))

    def outstanding(self) -> dict[str, int]:
        """The models whose estimates may be out of date, and how many windows each has."""
        published, done = self._counts(windows, IS_WHOLE), self._counts(estimates)
        query = sa.select(*calibrators.c["model", "windows", "choice"]).where(self.ledger.mine(calibrators))
        before = {model: size if choice == self.choice else -1 for model, size, choice in self._rows(query)}
        sizes = {model: published.get(model, 0) for model in sorted(published.keys() | before.keys())}
        return {model: size for model, size in sizes.items() if not size == done.get(model) == before.get(model)}

    def fitted(self, models: Collection[str]) -> dict[str, Fitted]:
        query = sa.select(*calibrators.c["model", "baseline", "calibrator"]).where(self.ledger.mine(calibrators))
        rows = self._rows(query.where(calibrators.c.model.in_(models)))
        return {model: Fitted(baseline, _decode(text) if text else None) for model, baseline, text in rows}

    def wanted(self, models: Collection[str], restated: Collection[str]) -> dict[str, list[Wanted]]:
        """The windows that have no estimate, and all those of the restated models, in order of time."""
        due = windows.c.model.in_(models), estimates.c.model.is_(None) | windows.c.model.in_(restated)
        query = sa.select(*windows.c["model", "grain", "window_start", "window_end", "auc"])
        query = query.select_from(windows.outerjoin(estimates, SAME_WINDOW))
        found = defaultdict(list)
        for model, *rest in self._rows(query.where(self.ledger.mine(windows), IS_WHOLE, *due)):
            found[model].append(Wanted(*rest))
        return {model: sorted(each, key=lambda window: window.start) for model, each in found.items()}

    def save(
        self,
        fitted: Mapping[str, Fitted],
        sizes: Mapping[str, int],
        restated: Collection[str],
        columns: Sequence[Mapping[str, Any]],
    ) -> None:
        """Add estimates, given as columns for each model. A model of size 0 has no windows left."""
        connection, monitor = self.ledger.connection, self.ledger.monitor
        for table, models in (estimates, restated), (calibrators, sizes):
            bulk.delete(connection, table, monitor, "model", [[model] for model in models])
        for some in columns:
            bulk.insert(connection, estimates, {"monitor": monitor, "segment": WHOLE, **some})
        rows = [
            (model, each.baseline, _encode(each.calibrator) if each.calibrator else None, sizes[model])
            for model, each in fitted.items()
        ]
        same = {"monitor": monitor, "choice": self.choice}
        bulk.insert(connection, calibrators, same | bulk.columns("model baseline calibrator windows", rows))
        self.ledger.note(version=monitors.c.version + 1)

    def _version(self) -> sa.ScalarSelect[Any]:
        return sa.select(monitors.c.version).where(self.ledger.mine(monitors)).scalar_subquery()

    def _counts(self, table: sa.Table, *where: Any) -> dict[str, int]:
        query = sa.select(table.c.model, sa.func.count()).where(self.ledger.mine(table), *where)
        return dict(map(tuple, self._rows(query.group_by(table.c.model))))

    def _rows(self, query: Any) -> Sequence[Any]:
        return self.ledger.connection.execute(query).all()


def base_tallies(history: History, members: Sequence[BaseWindow]) -> Tally:
    """One settled window for each of some base windows, which are in order of time.

    A sketch is fine where the labelled positives are, so it only serves a window that has most of its labels.
    """
    key = {"monitor": history.ledger.monitor, "model": history.model, "segment": WHOLE}
    key["grain"] = "hour" if history.policy.settings.hourly else "day"
    rows = history.ledger.connection.execute(_SKETCHES, key | {"first": members[0].start, "last": members[-1].start})
    stored: dict[int, bytes] = dict(map(tuple, rows))
    ready, exact = [], []
    for place, member in enumerate(members):
        if member.start in stored and member.labels > member.unlabelled:
            ready.append((stored[member.start], place))
        else:
            exact.append((member, place))
    pooled = pool(history.policy, history.pieces(WHOLE, exact), ready)
    return pooled.tally.merged(pooled.groups, len(members))


def _encode(calibrator: Calibrator) -> str:
    return orjson.dumps(vars(calibrator), default=np.ndarray.tolist).decode()


def _decode(text: str) -> Calibrator:
    values: dict[str, Any] = orjson.loads(text)
    return Calibrator(logged=values.pop("logged"), **{name: np.array(each) for name, each in values.items()})
