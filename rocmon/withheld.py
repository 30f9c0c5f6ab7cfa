"""Why a conclusion is withheld, and what would lift that. Every surface uses these words."""

from rocmon.arrays import Ints
from rocmon.config import Settings
from rocmon.config.values import spoken
from rocmon.labelling.arrival import Arrival
from rocmon.labelling.selection import Selective
from rocmon.windows import DAY, Span, dates

_DAYS_OF_GRACE = 14
_HOLDOUT = "Let a random share of the rows through whatever their score, and monitor only those."
SELECTIVE: dict[Selective, str] = {
    "prevented": f"Positives become rare just past the threshold, so the flag seems to prevent the outcome. {_HOLDOUT}",
    "unlabelled": f"Flagged rows get a label far less often than the rest, so the flag hides the outcome. {_HOLDOUT}",
    "unreviewed": "Flagged rows get a label far more often than the rest, so all but PPV misleads. "
    "Label a random share of all rows, and monitor only those.",
}
NO_THRESHOLD = "The model has no threshold. Set one in the monitor."
NO_SCORES = "Only decisions are logged. If the table has scores, add score to the monitor."
NO_LABELS = "Its labels have stopped. Check the job that adds them."
TOO_FEW = "Its final windows have too few labels of a class, or far from their usual share. Try a coarser alerts.grain."
NO_BASELINE = "Its baseline has too few labelled rows. Give alerts.baseline other dates."
_PROVISIONAL = '--provisional, or "Provisional too" on a page, takes such days in.'


def is_overdue(settings: Settings, arrival: Arrival) -> bool:
    """Whether days wait for labels far longer than the settings lead one to expect."""
    return bool(arrival.waits) and (arrival.delay - _DAYS_OF_GRACE) * DAY > (settings.label_delay or 0)


def not_final(days: Ints, rows: int, why: str, *, are_taken: bool, are_all: bool) -> str:
    """What was done with some days that are not final."""
    count = len(set(days.tolist()))
    which = f"{count:,} day{'s' * (count > 1)} with {rows:,} prediction{'s' * (rows > 1)}, {dates(Span.around(days))}"
    if are_taken:
        return f"Not final, but taken in: {which}. Rates mislead while one class is labelled sooner than the other."
    fact = "None of the days is final yet." if are_all else f"Left out as not final: {which}."
    return " ".join(filter(None, [fact, why, _PROVISIONAL]))


def small_groups(min_cell: int, is_set: bool) -> str:
    folded = f"Groups with under {min_cell:,} rows of a class are folded together, with others if that hides them."
    more = "A group must be large enough in each window. Other dates, a coarser grain or a lower min_cell show more."
    rare = "Where a rare or empty value hides a large group, merge the two in a query."
    return f"{folded} {more if is_set else 'min_cell sets that limit.'} {rare}"


def why_selective(selective: Selective | None, metric: str | None = None) -> str | None:
    """If selective labels spoil a metric or, without one, any."""
    return None if not selective or (selective == "unreviewed" and metric in ("ppv", "fdr")) else SELECTIVE[selective]


def why_unsettled(settings: Settings, arrival: Arrival) -> str | None:
    """If none of a model's days is final, long after some should be."""
    return why_provisional(settings, arrival) if arrival.level is None and is_overdue(settings, arrival) else None


def why_provisional(settings: Settings, arrival: Arrival) -> str:
    """Why a model's days that have ended are not final."""
    if settings.label_delay is not None:
        due = f"A day's labels are due {spoken(settings.label_delay)} after it ends, by label_delay."
        one_class = (
            " Some days are mostly unlabelled, with labels of one class. If the other class never gets one, set "
            'missing_label = "negative", and otherwise a longer label_delay.'
        )
        return due + one_class * is_overdue(settings, arrival)
    if arrival.level is None:
        return (
            "No day's labels are known to be in, since the oldest days still lack most of them or of one class. "
            'Set label_delay to how long they take, and missing_label = "negative" if only positives ever get one.'
        )
    return (
        f"A day that lacks labels is final once it is seven days old, and about {arrival.level:.0%} labelled as older "
        "days are. If no more labels will come, set label_delay."
    )
