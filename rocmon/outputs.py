"""Writing the files that commands produce, without overwriting a store, a source or a file of another kind."""

import re
from pathlib import Path
from typing import Literal

from rocmon.errors import ConfigError

_HEAD_BYTES = 1 << 16
# For each kind, its usual endings, and what shows a file with another ending to be of that kind.
_KINDS = {"HTML": ({".html", ".htm"}, rb"(?i)\A<!doctype html"), "TOML": ({".toml"}, rb"(?m)\A[^\0]*^\[monitors")}


def write_output(path: Path, text: str, kind: Literal["HTML", "TOML"]) -> None:
    """Refuses to replace a file of another kind. The configuration could not tell: a variable may name a source."""
    endings, pattern = _KINDS[kind]
    try:
        if path.is_file() and path.resolve().suffix.lower() not in endings:
            with path.open("rb") as file:
                head = file.read(_HEAD_BYTES)
            if head and not re.search(pattern, head):
                advice = f"Give a name that ends in .{kind.lower()}."
                raise ConfigError(f"Writing {path} would overwrite the data in it, which is not {kind}. {advice}")
        path.write_text(text, "utf-8")
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
