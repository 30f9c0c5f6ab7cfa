"""The second half of a pass: bring the published windows in line with the tallies, the settings and the time.

All of a model's windows change in one transaction, so a day is never at odds with its week.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from rocmon import limits
from rocmon.errors import SourceError
from rocmon.parallel import batched_by, in_parallel
from rocmon.pipeline.progress import Progress
from rocmon.pipeline.publish.measuring import Job, Target, rows_for
from rocmon.pipeline.publish.revisions import EDITED, Revisions
from rocmon.policy import WindowPolicy
from rocmon.store import schema
from rocmon.store.database import transaction
from rocmon.store.ledger import BaseWindow, Ledger
from rocmon.store.pooling import History
from rocmon.store.published import Published, Range
from rocmon.windows import ALL_TIME, Grain, Span, Window, date_of, joined

# Work is weighed in distinct scores. Jobs of this weight stay in the processor's cache.
_JOB_WEIGHT = 250_000
_TRANSACTION_WEIGHT = 50_000_000
_WEIGHT_OF_A_BASE_WINDOW = 200


@dataclass(frozen=True)
class _Work:
    """What is to be published of one model."""

    model: str
    probabilities: bool | None
    """None if the model has no tallies left."""
    ranges: Sequence[Range] | None
    """None for all of its windows."""
    targets: Sequence[Target]
    reason: str | None
    """Why final windows change, where the counts would not show it."""
    is_new: bool


def publish(ledger: Ledger, policy: WindowPolicy, progress: Progress, reason: str | None = None) -> None:
    """`reason` is recorded with any revision, in place of what the counts suggest."""
    published, settings, state = Published(ledger), policy.settings, ledger.state()
    work = list(_outstanding(published, policy, reason, turned_back=policy.now < (state.published_at or 0)))
    segments = (schema.WHOLE, *settings.segments)
    progress.begin("Computing", len(segments) * sum(_weight(target) for each in work for target in each.targets))
    for lot in batched_by(lambda each: sum(map(_weight, each.targets)), _TRANSACTION_WEIGHT, work):
        with transaction(ledger.connection):
            revisions = Revisions(policy.now)
            known = [each for each in lot if not each.is_new]
            for each in known:
                revisions.expect(published.final(each.model, each.ranges), each.reason)
            restated = [each.model for each in known if each.ranges is None]
            published.remove(restated, [found for each in known for found in each.ranges or ()], segments)
            written = 0
            jobs = _jobs(ledger, policy, segments, [target for each in lot for target in each.targets])
            for job, tables in in_parallel(lambda job: (job, rows_for(job, policy)), jobs):
                for table, columns in tables.items():
                    published.add(table, columns)
                if tables and job.segment == schema.WHOLE:
                    revisions.compare(tables[schema.windows])
                written += len(tables[schema.windows]["model"]) if tables else 0
                progress.advance(sum(map(_weight, job.targets)))
            published.add(schema.revisions, revisions.columns())
            published.finish({each.model: each.probabilities for each in lot}, settings.publishing)
            ledger.note(settings=settings.as_json(), published_at=max(policy.now, state.published_at or 0))
        progress.windows_written += written
    ledger.note(settings=settings.as_json(), published_at=policy.now)


def _outstanding(published: Published, policy: WindowPolicy, reason: str | None, turned_back: bool) -> Iterator[_Work]:
    settings, calendar = policy.settings, policy.settings.calendar
    wanted: dict[str, dict[Grain, set[Span]]] = defaultdict(lambda: defaultdict(set))
    changed = published.unpublished_days()
    days = [(model, grain, day) for model in changed for day in changed[model] for grain in settings.grains]
    for model, grain, day in days + published.overtaken(policy.now):
        wanted[model][grain].add(calendar.window(grain, day).days)
    before = published.models()
    outdated = {model for model, (_, rule) in before.items() if turned_back or rule != settings.publishing}
    probabilities = published.probabilities() if wanted or outdated else {}

    for model in sorted(wanted.keys() | outdated):
        flag = probabilities.get(model)
        restate = model in outdated or model not in before or before[model][0] != flag
        spans = {grain: [ALL_TIME] for grain in settings.grains} if restate else wanted[model]
        spans = {grain: joined(found) for grain, found in spans.items()}
        ranges = [
            Range(model, grain, calendar.midnight(span.start), calendar.midnight(span.end))
            for grain in spans
            for span in spans[grain]
        ]
        # In this order, a month comes while its days are still decoded.
        targets = sorted(_targets(published.ledger, policy, model, bool(flag), spans), key=lambda each: each.window.end)
        why = reason or (EDITED if model in outdated and not turned_back else None)
        yield _Work(model, flag, None if restate else ranges, targets, why, model not in before)


def _targets(
    ledger: Ledger, policy: WindowPolicy, model: str, probabilities: bool, spans: Mapping[Grain, Sequence[Span]]
) -> Iterator[Target]:
    every = joined(span for found in spans.values() for span in found)
    members = [member for span in every for member in ledger.base_windows(span, model)]
    for grain, wanted in spans.items():
        # A day that was held before hours were listed cannot be split into them.
        chosen = [
            each for each in members if (each.hourly or grain != "hour") and any(each.day in span for span in wanted)
        ]
        for window, group in groupby(chosen, partial(_window_of, policy, grain)):
            target = Target(model, probabilities, window, list(group))
            if sum(member.entries for member in target.members) > limits.SCORES_IN_WINDOW:
                raise SourceError(
                    f'the {grain} from {date_of(window.days.start)} of "{model}" has over '
                    f"{limits.SCORES_IN_WINDOW:,} distinct scores. Set score_digits, or leave that grain out.",
                    "grains",
                )
            yield target


def _window_of(policy: WindowPolicy, grain: Grain, member: BaseWindow) -> Window:
    return policy.settings.calendar.window(grain, member.day, member.start)


def _jobs(ledger: Ledger, policy: WindowPolicy, segments: Sequence[str], targets: Sequence[Target]) -> Iterator[Job]:
    for some in batched_by(_weight, _JOB_WEIGHT, targets):
        for segment in segments:
            pieces = []
            for model, own in groupby(enumerate(some), lambda each: each[1].model):
                members = [(member, place) for place, target in own for member in target.members]
                history = History(ledger, model, policy, some[members[0][1]].probabilities)
                pieces += history.pieces(segment, members)
            yield Job(segment, some, pieces)


def _weight(target: Target) -> int:
    return sum(member.entries + _WEIGHT_OF_A_BASE_WINDOW for member in target.members)
