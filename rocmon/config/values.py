"""The kinds of value that keys take."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo

from rocmon.errors import did_you_mean

_UNITS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = r"(\d+(?:\.\d+)?) ?([wdhms]) ?"
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


class Section(BaseModel):
    """A table of the file. Each field's docstring is its line in the reference."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True, hide_input_in_errors=True
    )


def seconds(duration: object) -> float:
    if not isinstance(duration, str) or not re.fullmatch(f"({_PART})+", duration):
        raise ValueError('must be a duration in quotes, such as "30s", "5m", "12h", "14d" or "2w"')
    total = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, duration))
    if total > 100 * 366 * _UNITS["d"]:
        raise ValueError("must be under a hundred years")
    return total


def spoken(duration: float) -> str:
    """A length of time in its largest fitting unit."""
    for name, size in ("day", 86400), ("hour", 3600), ("minute", 60):
        if duration >= 2 * size or duration == size:
            count = round(duration / size)
            return f"{count} {name}{'s' * (count != 1)}"
    return f"{duration:.0f} s"


def _duration(value: object, info: ValidationInfo) -> object:
    # Settings that come back from the store as JSON are in seconds already.
    return value if info.mode == "json" else seconds(value)


def _schedule(value: object) -> float | str:
    line = _NICKNAMES.get(value, value) if isinstance(value, str) else ""
    if len(line.split()) != 5:
        try:
            return max(seconds(value), 0.01)
        except ValueError:
            raise ValueError('must be a duration such as "5m", or a crontab line such as "15 6 * * 0"') from None
    try:
        next(CronSim(line, datetime.now(UTC)))
    except (CronSimError, StopIteration) as error:
        raise ValueError(f"is not a valid crontab line: {str(error).lower() or 'it never comes due'}") from None
    return line


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except ZoneInfoNotFoundError, ValueError, OSError:
        hint = did_you_mean(name, available_timezones())
        raise ValueError(f'"{name}" is not a time zone. Use a name such as "Europe/Berlin".{hint}') from None
    return name


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _once_each(values: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(values))


type Several[T] = Annotated[tuple[T, ...], BeforeValidator(_as_list), AfterValidator(_once_each)]
Name = Annotated[str, Field(min_length=1)]
Duration = Annotated[float, BeforeValidator(_duration)]
DurationOrNever = Annotated[float | None, BeforeValidator(lambda v: None if v == "never" else seconds(v))]
Schedule = Annotated[float | str, BeforeValidator(_schedule)]
Zone = Annotated[str, AfterValidator(_zone)]
Lowercase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
