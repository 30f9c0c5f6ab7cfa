"""Bringing a monitor's tallies in line with its source, batch by batch."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from rocmon.config import Monitor
from rocmon.errors import SourceError
from rocmon.pipeline.progress import Progress
from rocmon.pipeline.read import plan
from rocmon.pipeline.read.reader import Reader, SourceBatch
from rocmon.pipeline.read.scan import batches, with_source
from rocmon.pipeline.reconcile.edits import TimeTrial, is_retimed, refuse_if_held
from rocmon.pipeline.reconcile.evidence import Trust
from rocmon.pipeline.reconcile.holding import WAIT
from rocmon.pipeline.reconcile.saving import Saver
from rocmon.pipeline.staleness import EDITED, RECOMPUTED
from rocmon.policy import WindowPolicy
from rocmon.quality import NO_READABLE_TIME, few, such_as
from rocmon.sources.base import Source
from rocmon.store import MonitorStore
from rocmon.store.tables.checked_spans import CheckedSpan, DayContent
from rocmon.store.tables.stale import Stale
from rocmon.windows import ALL_TIME, Day, Moment, Span, joined


@dataclass(frozen=True)
class Reconciler:
    monitor: Monitor
    store: MonitorStore
    now: Moment
    progress: Progress
    trust: Trust
    reason: str | None = None

    def run(self) -> None:
        state = self.store.state.get()
        is_edited = state.read_fingerprint != self.monitor.read_fingerprint
        reconciler = replace(self, reason=EDITED if is_edited else self.reason)
        if is_edited:
            reconciler._adopt(state.read_fingerprint)
        reconciler = replace(reconciler, trust=reconciler._check_former_settings())
        with_source(self.monitor, is_edited or state.sliceable, reconciler._read)
        if expired := self.store.earlier_states.expired(self.now):
            with self.store.transaction():
                self.store.drop_states(expired)

    @property
    def _saver(self) -> Saver:
        policy = WindowPolicy(self.monitor, self.now)
        return Saver(self.store, policy, self.trust, RECOMPUTED if self.trust.days else self.reason)

    def _adopt(self, fingerprint: str | None) -> None:
        """Take up edited settings. If they put rows on other days, the source is first read on trial."""
        monitor, store, is_checked = self.monitor, self.store, self.trust.days != ALL_TIME
        former = store.read_settings.all()[fingerprint] if fingerprint else monitor
        new_calendar = former.timezone != monitor.timezone
        with TimeTrial(self._saver.policy, store, self.progress, keeps_tallies=new_calendar) as trial:
            if is_checked and (new_calendar or monitor.time_keys != former.time_keys):
                with_source(monitor, True, trial.run)
            if is_checked and new_calendar:
                store.checked_spans.forget_times()
                replace(self, monitor=monitor.under(monitor, timezone=former.timezone)).run()
                refuse_if_held(store, former)
            with store.transaction():
                if new_calendar:
                    # The new tallies come in as the old ones go, in case the next read fails and a purge follows.
                    reason = self._saver.reason or EDITED
                    store.stale.mark("publish", (Stale(each, reason=reason) for each in store.base_windows.models()))
                    store.supersede(store.base_windows.within(ALL_TIME), reason, self.now)
                    for windows, tallies in trial.tallies():
                        self._saver.add(windows, tallies)
                store.read_settings.add(monitor)
                store.checked_spans.delete()
                store.state.update(
                    read_fingerprint=monitor.read_fingerprint, sliceable=True, updated_mark=None, examples=None
                )

    def _check_former_settings(self) -> Trust:
        """Fewer rows may be just what an edit is meant to give. The former settings show whether any are missing."""
        checked = {}
        for fingerprint, former in self.store.read_settings.all().items():
            is_former = fingerprint != self.monitor.read_fingerprint and self.trust.days != ALL_TIME
            if is_former and (days := self.store.base_windows.followed_days(fingerprint)):
                as_before = replace(self, monitor=self.monitor.under(former), trust=Trust(), reason=None)
                with suppress(SourceError):  # They may no longer fit the source.
                    with_source(as_before.monitor, True, partial(as_before._read_again, days))
                    checked[fingerprint] = former
        retimed = [fingerprint for fingerprint, former in checked.items() if is_retimed(former, self.monitor)]
        return replace(self.trust, settings=checked.keys(), retimed=retimed)

    def _read_again(self, days: Collection[Day], source: Source) -> None:
        reader = Reader(self.store.monitor, self.monitor, source, ())
        for batch in batches(reader, [CheckedSpan(ALL_TIME)], self._saver.policy, self.progress):
            with self.store.transaction():
                self._saver.save(batch, _within(days, batch.spans), [ALL_TIME])

    def _read(self, source: Source) -> None:
        state, monitor, store = self.store.state.get(), self.monitor, self.store
        changed, mark = source.updated_days(
            state.updated_mark, self.now, monitor.calendar.day_at(self.now - plan.RECENT)
        )
        reader = Reader(store.monitor, monitor, source, state.seen_labels)
        sortable, examples = True, dict[str, Collection[str]]()
        for batch in self._saved_batches(reader, changed):
            sortable &= batch.sortable
            examples |= {key: few([*examples.get(key, ()), *found]) for key, found in batch.examples.items() if found}
        examples = {**state.examples, **examples}
        store.state.update(
            seen_labels=sorted(reader.seen_labels), examples=examples, sliceable=sortable, updated_mark=mark
        )
        checked = store.checked_spans.all()
        if any(each.n_undated for each in checked) and not any(each.n for each in checked):
            raise SourceError(NO_READABLE_TIME.format(monitor.time, such_as(examples.get("time", ()))), "time")

    def _saved_batches(self, reader: Reader, changed: set[Day]) -> Iterator[SourceBatch]:
        """Of the days that are due, and then of those that a verdict turns out to need."""
        store, saver, waited = self.store, self._saver, self.store.base_windows.waiting_since(self.now - WAIT)
        known = chosen = store.checked_spans.all()
        changed |= waited
        changed |= {each.span.start for each in known if each.span & self.trust.days}
        if reader.source.sliceable:
            chosen = plan.due(known, saver.policy, self.monitor.recheck, changed)
        read, days_at_once = list[Span](), 1
        while chosen:
            again = list[Span]()
            for batch in batches(reader, chosen, saver.policy, self.progress):
                days = self._days_to_compare(batch, known) | _within(waited, batch.spans)
                with store.transaction():
                    if needed := saver.save(batch, days, [*read, *batch.spans]):
                        # One day that still has its rows settles it, so the nearest are tried first.
                        again += [*batch.spans, *(Span(day, day + 1) for day in sorted(needed)[-days_at_once:])]
                        continue
                    for span in batch.spans:
                        store.checked_spans.record(span, batch.dated, batch.undated, self.now)
                read = joined([*read, *batch.spans])
                yield batch
            known = store.checked_spans.all() if again else []
            chosen, days_at_once = plan.touching(known, again), days_at_once * 8

    def _days_to_compare(self, batch: SourceBatch, known: Sequence[CheckedSpan]) -> set[Day]:
        """Those on which the source is not just as it was."""
        known = plan.touching(known, batch.spans)
        before = {each.span.start: DayContent(each.n, each.digest) for each in known if each.n}
        days = {day for day in {*before, *batch.dated} if before.get(day) != batch.dated.get(day)}
        unknown = joined([self.trust.days, *(each.span for each in known if each.checked_at is None)])
        spans = [part for span in batch.spans for each in unknown if (part := span & each)]
        return _within(days, batch.spans) | _within(batch.dated, spans) | self.store.base_windows.days(spans)


def _within(days: Collection[Day], spans: Sequence[Span]) -> set[Day]:
    return {day for day in days if any(day in span for span in spans)}
