"""What a page or a report is made of, as plain values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson

from rocmon.dashboards.figures.style import Figure
from rocmon.dashboards.ui.tables import Cell, Table

Changes = Mapping[str, str | None]
"""What to set in the address. None removes a choice."""


@dataclass(frozen=True)
class Block:
    """An HTML element around other parts."""

    tag: str
    children: Content
    kind: str
    """Classes of the stylesheet."""
    attributes: Mapping[str, str]


@dataclass(frozen=True)
class Chart:
    name: str
    description: str
    figure: Figure


@dataclass(frozen=True)
class Tiles:
    name: str
    cells: Mapping[str, Cell]
    """Headline numbers, by their titles."""


@dataclass(frozen=True)
class Option:
    label: str
    changes: Changes
    chosen: bool = False
    group: str = ""


@dataclass(frozen=True)
class Select:
    label: str
    options: Sequence[Option]


@dataclass(frozen=True)
class Field:
    """An input of some HTML type for one choice in the address."""

    label: str
    name: str
    value: str
    kind: str
    clears: Sequence[str] = ()
    attributes: Mapping[str, str | float] = field(default_factory=dict)


@dataclass(frozen=True)
class Slider:
    label: str
    name: str
    stops: Sequence[tuple[str | None, str]]
    """Each is a value for the address and the words for it."""
    place: int


@dataclass(frozen=True)
class Snippet:
    text: str


Spec = Block | Chart | Table[Any] | Tiles | Select | Field | Slider | Snippet | str | None
Content = Sequence[Spec]


def block(tag: str, *children: Spec, kind: str = "", **attributes: str) -> Block:
    return Block(tag, children, kind, attributes)


def find[Named: (Chart, Table[Any], Tiles)](content: Content, kind: type[Named], name: str) -> Named | None:
    for spec in content:
        if isinstance(spec, kind) and spec.name == name:
            return spec
        if isinstance(spec, Block) and (found := find(spec.children, kind, name)):
            return found
    return None


def as_json(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY, default=lambda array: array.tolist()).decode()
