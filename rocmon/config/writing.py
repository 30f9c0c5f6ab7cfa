"""Keys and values as `rocmon.toml` spells them."""

import tomlkit


def toml_key(*parts: str) -> str:
    return tomlkit.key(list(parts)).as_string()


def toml_value(value: object) -> str:
    """Tables are inline, and a list of them has one on each line."""
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update(value)
        return table.as_string()
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(value)
        return array.multiline(any(isinstance(each, dict) for each in value)).as_string()
    return tomlkit.item(value).as_string()
