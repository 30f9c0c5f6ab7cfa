"""Keys and values as `rocmon.toml` spells them."""

from typing import Any

import tomlkit
from tomlkit.items import Item


def toml_key(*parts: str) -> str:
    return tomlkit.key(list(parts)).as_string()


def toml_value(value: object) -> str:
    """Tables are inline, and a list of them has one on each line."""
    return _item(value).as_string()


def _item(value: Any) -> Item:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update(value)
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_item, value))
        return array.multiline(any(isinstance(each, dict) for each in value))
    item: Item = tomlkit.item(value)
    return item
