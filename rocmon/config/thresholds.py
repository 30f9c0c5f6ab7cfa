"""Thresholds by model and date."""

from datetime import date
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from rocmon.config.values import Section

DEFAULT = "default"


class Step(Section):
    value: float = Field(strict=True)
    start: date | None = Field(default=None, alias="from")


def _by_model(value: object) -> object:
    """Bring each way to write a threshold to the fullest one: a dated list for each model."""
    is_table = isinstance(value, dict) and not ("value" in value and value.keys() <= {"value", "from"})
    table = value if is_table and isinstance(value, dict) else {DEFAULT: value}
    lists = {model: steps if isinstance(steps, list) else [steps] for model, steps in table.items()}
    return {
        model: [step if isinstance(step, dict) else {"value": step} for step in steps] for model, steps in lists.items()
    }


def _in_order(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    if len({step.start for step in steps}) < len(steps):
        raise ValueError('has two values for the same date. Give each later one its own "from".')
    if all(step.start for step in steps):
        raise ValueError('needs one entry without "from", for the time before the first date: { value = 0.5 }')
    return tuple(sorted(steps, key=lambda step: step.start or date.min))


Steps = Annotated[tuple[Step, ...], AfterValidator(_in_order)]
Thresholds = Annotated[dict[str, Steps], BeforeValidator(_by_model)]
