"""Gathering what the rule needs to know, from the pairs and from the store."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rocmon.arrays import Floats, Ints, Mask, factorize_names, run_edges
from rocmon.pipeline.read.contents import ROWS, from_bits
from rocmon.pipeline.reconcile.holding import Evidence
from rocmon.pipeline.reconcile.losses import Losses
from rocmon.quality import Hold
from rocmon.store import MonitorStore
from rocmon.store.tables.base_windows import ReadWindows
from rocmon.store.tables.earlier_states import RESTORED, EarlierStates
from rocmon.windows import NO_TIME, Day, Span, any_holds


@dataclass(frozen=True)
class Trust:
    """Where the source is right whatever it lacks."""

    days: Span = NO_TIME
    settings: Collection[str] = ()
    """The fingerprints of former settings under which nothing is missing, so that a difference is the edit's."""
    retimed: Collection[str] = ()
    """Those of them under which rows had other times, so that the edit may well leave a day without any."""


@dataclass(frozen=True)
class Gatherer:
    store: MonitorStore
    losses: Losses
    trust: Trust
    read: Sequence[Span]
    """The days that this pass has read."""
    days_with_rows: Ints
    """Of the batch that the pairs are from."""

    def evidence(self) -> Evidence:
        losses, pairs, now = self.losses, self.losses.pairs, self.losses.policy.now
        stored, fresh, hold = pairs.stored, pairs.fresh, pairs.stored.hold
        has_rows = np.isin(pairs.day, self.days_with_rows)
        is_edited_away = pairs.is_edited & (fresh.rows == 0) & (losses.amounts[ROWS] > 0)
        is_edit = self._was_read_under(self.trust.settings) & (
            ~is_edited_away | self._was_read_under(self.trust.retimed)
        )
        is_new_state = fresh.any(~np.isin(fresh.windows.digest, self.states.digest[self.states.reason != RESTORED]))
        return Evidence(
            stored=stored.contents,
            lost_oldest=losses.oldest,
            left_before=self._left_before(),
            day_is_gone=(losses.policy.have_ended(pairs.day) & ~has_rows) | is_edited_away,
            hold=hold,
            is_back=np.where(hold == Hold.RESTORED, pairs.has_only_grown, losses.are_made_up),
            loss=np.maximum(losses.share, losses.altered_share * (hold == Hold.PURGED)),
            waited=(now - stored.highest(stored.windows.loss_seen_at)) * (hold == Hold.WAITING),
            is_undone=((fresh.rows > 0) & ~is_new_state) | stored.any(stored.windows.start > now),
            is_trusted=self.trust.days.holds(pairs.day)
            | ((hold == Hold.NONE) & (is_edit | (self._is_only_row() & has_rows))),
        )

    def days_to_read(self, holds: Ints) -> set[Day]:
        """The earlier days that were not read in this pass, and whose rows would speak against a new hold."""
        pairs, others = self.losses.pairs, self._others
        is_new = (holds == Hold.PURGED) & (pairs.stored.hold < Hold.PURGED)
        names, codes = factorize_names(np.append(others.model, pairs.model))
        owners, models = np.split(codes, [len(others)])
        days = np.zeros((len(self.losses.oldest), len(names)), np.int64)
        kinds, places = np.nonzero(self.losses.oldest & is_new)
        np.maximum.at(days, (kinds, models[places]), pairs.day[places])
        matters = (from_bits(others.intact, len(days)) & (others.day < days[:, owners])).any(axis=0)
        return set(others.day[matters & ~any_holds(self.read, others.day)].tolist())

    @cached_property
    def states(self) -> EarlierStates:
        return self.store.earlier_states.on(Span.around(self.losses.pairs.day))

    def _was_read_under(self, fingerprints: Collection[str]) -> Mask:
        stored = self.losses.pairs.stored
        return stored.any(np.isin(stored.windows.read_fingerprint, list(fingerprints)))

    @cached_property
    def _others(self) -> ReadWindows:
        """The base windows outside the pairs, of the models that may have been purged."""
        pairs = self.losses.pairs
        found = self.store.base_windows.of_models(set(pairs.model[self.losses.oldest.any(axis=0)]))
        return found[~np.isin(found.location, pairs.stored.windows.location)]

    def _is_only_row(self) -> Mask:
        """Whether a model's whole history is one row, as when a file was read in the middle of a line."""
        stored = self.losses.pairs.stored
        names, codes = factorize_names(np.append(stored.windows.model, self._others.model))
        rows = np.bincount(codes, np.append(stored.windows.n, self._others.n), len(names))
        return np.asarray(stored.any(rows[codes[: len(stored.pair)]] == 1) & self.losses.oldest[ROWS])

    def _left_before(self) -> Floats:
        pairs, others, kinds = self.losses.pairs, self._others, len(self.losses.oldest)
        others = others[any_holds(self.read, others.day)]
        rows = np.maximum(pairs.fresh.rows, self.losses.moves.to_named)
        left = np.hstack([self.losses.intact * rows, from_bits(others.intact, kinds) * others.n])
        starts = np.maximum(*(side.earliest(side.windows.start) for side in (pairs.stored, pairs.fresh)))
        models = factorize_names(np.append(pairs.model, others.model))[1]
        order = np.lexsort((np.append(starts, others.start), models))
        running, edges = left[:, order].cumsum(axis=1) - left[:, order], run_edges(models[order])
        before: Floats = (running - running[:, edges[:-1].repeat(np.diff(edges))])[:, order.argsort()[: len(pairs)]]
        return before
