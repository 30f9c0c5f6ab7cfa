"""The keys of a monitor that decide its numbers. They hold no secret, and the store keeps a copy."""

import hashlib
from functools import cached_property
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from rocmon.config.thresholds import Thresholds
from rocmon.config.values import Duration, Lowercase, Name, Section, Several, Zone
from rocmon.labels import Labels
from rocmon.windows import ALL_TIME, GRAINS, Calendar, Grain, Span, Weekday

_TIME_KEYS = {"time", "source_timezone", "time_format"}
_READING_KEYS = _TIME_KEYS | {
    *("table", "query", "label", "score", "model", "prediction", "positive", "negative"),
    *("timezone", "segments", "id", "score_digits"),
}
_PUBLISHING_KEYS = {
    *("threshold", "prediction", "lower_is_positive", "grains", "timezone", "week_start"),
    *("segments", "min_cell", "label_delay", "missing_label"),
}

Grains = Annotated[
    Several[Annotated[Grain, Lowercase]],
    Field(min_length=1),
    AfterValidator(lambda grains: tuple(sorted(grains, key=GRAINS.index))),
]


def _segment(value: object) -> object:
    columns = tuple(value) if isinstance(value, list | tuple) else (value,)
    if not columns or not all(each and isinstance(each, str) for each in columns) or len(set(columns)) < len(columns):
        raise ValueError('must be columns, or lists of different columns to cross, such as ["ward", ["sex", "age"]]')
    return columns if len(columns) > 1 else columns[0]


class Settings(Section):
    table: Name | None = None
    """The table or view, with its schema if need be: `"ml.predictions"`."""
    query: Name | None = None
    """A `SELECT` in place of `table`. A file needs neither."""
    time: Name
    """The column that says when the prediction was made."""
    label: Name
    """The column that says what really happened."""
    score: Several[Name] = ()
    """A column, or a list of columns that are one model each, named after the column. Any finite number."""
    model: Name | None = None
    """The column of model names. Without it, and with one score, the model is named after the monitor."""
    threshold: Thresholds = Field(default_factory=dict)
    """Rows are flagged when `score >= threshold`. A number, a dated list, or a table of either by model.
    Probabilities default to 0.5."""
    prediction: Name | None = None
    """The column of logged decisions, which gives the confusion matrix in place of a threshold."""
    lower_is_positive: bool = False
    """Flag when `score <= threshold`, as for a credit score."""
    positive: Several[bool | int | float | str] = ()
    """The label value, or list of them, that means positive. Without it: 1, true, t, yes and y."""
    negative: Several[bool | int | float | str] = ()
    """The same for negative. Give both or neither. Without it: 0, false, f, no and n."""
    grains: Grains = ("day", "week", "month")
    """The window sizes to publish: any of hour, day, week, month, quarter and year."""
    week_start: Annotated[Weekday, Lowercase] = "monday"
    """The day on which weeks start."""
    timezone: Zone = "UTC"
    """The calendar that windows and crontab lines follow."""
    source_timezone: Zone | None = None
    """The zone of times stored without one. Required when there are such times and `timezone` is not UTC."""
    time_format: Name | None = None
    """A `strptime` format, needed only where the text is ambiguous, like 03/04/2025."""
    segments: Several[Annotated[Name | tuple[Name, ...], BeforeValidator(_segment)]] = ()
    """Columns to break the metrics down by, each on its own. A list within crosses its columns:
    `["ward", ["sex", "age"]]` gives `ward` and `sex/age`. An empty value is `(none)`."""
    min_cell: int | None = Field(default=None, ge=0)
    """[Hide the groups](segments.md#small-groups) that have fewer rows of either class. Reports use 11 unless it is
    set."""
    label_delay: Duration | None = None
    """How long labels take, such as `"14d"`. A window is final this long after it ends. Without it, rocmon
    [learns when they are in](history.md#status)."""
    missing_label: Literal["unlabelled", "negative"] = "unlabelled"
    """With `"negative"`, a row that has no label after `label_delay` is a negative."""
    id: Name | None = None
    """A column whose values count once per model and base window, however often a join repeats them."""
    score_digits: int | None = Field(default=None, ge=0, le=6)
    """Have the database bin scores to this many decimals, so that it sends counts and not rows."""

    @cached_property
    def calendar(self) -> Calendar:
        return Calendar(ZoneInfo(self.timezone), self.week_start)

    @cached_property
    def labels(self) -> Labels:
        return Labels.of(self.positive, self.negative)

    @cached_property
    def segment_columns(self) -> dict[str, tuple[str, ...]]:
        """By the name of each segment."""
        listed = ((each,) if isinstance(each, str) else each for each in self.segments)
        return {"/".join(columns): columns for columns in listed}

    def whole_windows(self, days: Span) -> Span:
        """Widened to whole windows of each grain in turn, from the finest."""
        for grain in self.grains:
            days = self.calendar.widened(grain, days)
        return days & ALL_TIME

    def is_linked(self, segment: str) -> bool:
        """Whether it is crossed, and has a column in common with another segment."""
        own = self.segment_columns[segment]
        return len(own) > 1 and sum(not set(own).isdisjoint(each) for each in self.segment_columns.values()) > 1

    @property
    def hourly(self) -> bool:
        """Whether the base window, which is tallied and held, is the hour and not the day."""
        return "hour" in self.grains

    @property
    def main_grain(self) -> Grain:
        """The finest published grain of a day or more, if there is one."""
        return next((grain for grain in self.grains if grain != "hour"), "hour")

    @cached_property
    def read_fingerprint(self) -> str:
        """Changes whenever the same rows would give other tallies."""
        return self._fingerprint(_READING_KEYS, self.hourly, self.score_digits is not None and self.lower_is_positive)

    @cached_property
    def publish_fingerprint(self) -> str:
        """Changes whenever the same tallies would give other metrics."""
        return self._fingerprint(_PUBLISHING_KEYS, bool(self.score))

    @property
    def time_keys(self) -> dict[str, str | None]:
        """Those that say what moment each row has."""
        return {key: getattr(self, key) for key in _TIME_KEYS}

    def as_json(self) -> str:
        return self.model_dump_json(include=set(Settings.model_fields), exclude_defaults=True, by_alias=True)

    def _fingerprint(self, keys: set[str], *facts: bool) -> str:
        # Leaving defaults out keeps fingerprints the same when a release adds a key.
        text = self.model_dump_json(include=keys, exclude_defaults=True) + repr(facts)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        values = [step.value for steps in self.threshold.values() for step in steps]
        digits = self.score_digits
        problems = {
            "give table or query, not both": self.table and self.query,
            'needs score = "<column>", or prediction if only decisions are logged': not (self.score or self.prediction),
            "a list of scores is one model each, so it takes no model or prediction": len(self.score) > 1
            and (self.model or self.prediction),
            "prediction gives the decisions, so remove threshold": self.prediction and self.threshold,
            "two segments have one name. Rename the column that has a / in it": len(self.segment_columns)
            < len(self.segments),
            "give both positive and negative, or neither": bool(self.positive) != bool(self.negative),
            "a value is both positive and negative": self.labels.positive & self.labels.negative,
            'missing_label = "negative" needs label_delay, such as "90d"': self.missing_label == "negative"
            and self.label_delay is None,
            "id needs each row, and score_digits only counts. Remove one, and drop copies in a query": self.id
            and digits is not None,
            f"with score_digits = {digits}, thresholds can have no more decimals than that": digits is not None
            and any(round(value, digits) != value for value in values),
        }
        for problem, found in problems.items():
            if found:
                raise ValueError(problem)
        return self
