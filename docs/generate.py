"""Rewrites the parts of the manual that follow from the code. Run it with `make docs`.

Such a part stands between `<!-- generated: NAME -->` and `<!-- end -->`.
"""

import ast
import inspect
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from pathlib import Path

import orjson
import typer
from pydantic import BaseModel, SecretStr

import rocmon
from rocmon import limits
from rocmon.cli import app
from rocmon.config import AlertSettings, Config, Dashboard, Monitor
from rocmon.metrics.catalog import METRICS

DOCS = Path(__file__).parent


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def described(definition: object) -> dict[str, str]:
    """The docstring under each assignment of a class or module."""
    tree = ast.parse(inspect.getsource(definition))
    body = tree.body[0].body if inspect.isclass(definition) else tree.body
    return {
        ast.unparse(getattr(node, "target", None) or node.targets[0]): " ".join(after.value.value.split())
        for node, after in pairwise(body)
        if isinstance(node, ast.AnnAssign | ast.Assign) and isinstance(after, ast.Expr)
    }


def keys(section: type[BaseModel]) -> str:
    meanings = {}
    for base in section.__mro__[: section.__mro__.index(BaseModel)]:
        meanings |= described(base)
    rows = []
    for key in sorted(meanings, key=lambda key: (key != "source", list(section.model_fields).index(key))):
        field = section.model_fields[key]
        default = None if field.is_required() else field.get_default(call_default_factory=True)
        default = default.get_secret_value() if isinstance(default, SecretStr) else default
        shown = "" if default in (None, (), {}) else f"`{orjson.dumps(default).decode().replace(',', ', ')}`"
        rows.append((f"`{key}`", "required" if field.is_required() else shown, meanings[key]))
    return table(("Key", "Default", "Meaning"), rows)


def commands() -> str:
    sections = []
    for name, command in typer.main.get_command(app).commands.items():
        if command.hidden:
            continue
        arguments = [each.name for each in command.params if each.param_type_name == "argument"]
        records = (each.get_help_record(typer.Context(command)) for each in command.params if each.name != "config")
        rows = [(f"`{spelled}`", " ".join(meaning.split())) for spelled, meaning in records]
        usage = " ".join(["rocmon", name, *map(str.upper, arguments)])
        sections += [f"## `{usage}`", inspect.cleandoc(command.help), table(("Option", "Meaning"), rows) * bool(rows)]
    return "\n\n".join(filter(None, sections))


def metrics() -> str:
    rows = [
        (
            ", ".join(f"`{column}`" for column in metric.columns),
            metric.meaning,
            metric.also,
            metric.undefined,
            "Yes" * metric.is_watchable,
        )
        for metric in METRICS.values()
    ]
    return table(("Column", "Meaning", "Also called", "NULL when", "Watchable"), rows)


def functions() -> str:
    sections = []
    for name in "load_config", "run", "read_metrics", "evaluate", "add_jobs", "create_app":
        function = getattr(rocmon, name)
        parameters = [each.replace(annotation=each.empty) for each in inspect.signature(function).parameters.values()]
        sections += [
            f"### `{name}`",
            f"```text\nrocmon.{name}{inspect.Signature(parameters)}\n```",
            inspect.getdoc(function),
        ]
    return "\n\n".join(sections)


PARTS: dict[str, Callable[[], str]] = {
    "top-level keys": lambda: keys(Config),
    "monitor keys": lambda: keys(Monitor),
    "alert keys": lambda: keys(AlertSettings),
    "dashboard keys": lambda: keys(Dashboard),
    "commands": commands,
    "metrics": metrics,
    "functions": functions,
    "limits": lambda: table(("Limit", "On"), [(f"{getattr(limits, n):,}", on) for n, on in described(limits).items()]),
}


def refreshed(page: str) -> str:
    pattern = r"(<!-- generated: ([^>]+) -->\n).*?(<!-- end -->)"
    return re.sub(pattern, lambda part: f"{part[1]}{PARTS[part[2]]()}\n{part[3]}", page, flags=re.DOTALL)


if __name__ == "__main__":
    for path in DOCS.glob("*.md"):
        path.write_text(refreshed(path.read_text(encoding="utf-8")), encoding="utf-8")
