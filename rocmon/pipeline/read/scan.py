"""Opening a source and going through some of its days."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

from rocmon.config import Monitor
from rocmon.pipeline.progress import Progress
from rocmon.pipeline.read import plan
from rocmon.pipeline.read.interpret import UnsortedTimesError
from rocmon.pipeline.read.reader import Reader, SourceBatch
from rocmon.policy import WindowPolicy
from rocmon.sources import open_source
from rocmon.sources.base import Source
from rocmon.store.tables.checked_spans import CheckedSpan


def with_source[Result](monitor: Monitor, sliceable: bool, work: Callable[[Source], Result]) -> Result:
    """If the times turn out not to sort by day, the work begins again on a source that is read whole."""
    try:
        with closing(open_source(monitor, sliceable)) as source:
            return work(source)
    except UnsortedTimesError:
        with closing(open_source(monitor, sliceable=False)) as source:
            return work(source)


def batches(
    reader: Reader, chosen: Sequence[CheckedSpan], policy: WindowPolicy, progress: Progress
) -> Iterator[SourceBatch]:
    requests = plan.requests_for(reader.source, chosen, policy)
    progress.begin("Reading", sum(each.expected_rows for each in requests))
    for batch in reader.read(requests, lambda: progress.advance(0)):
        yield batch
        progress.read(batch.n_dated + sum(batch.undated.values()))
