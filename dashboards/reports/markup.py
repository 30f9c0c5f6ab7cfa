"""A layout as one HTML file. Only the charts need JavaScript."""

import json
from html import escape
from importlib import resources
from typing import Any

from rocmon.dashboards.ui.components import PLOTLY, Own
from rocmon.dashboards.ui.controls import Content
from rocmon.dashboards.ui.tables import Cell, Table, TableView

_PACKAGE = resources.files("rocmon.dashboards")
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"


def document(title: str, content: Content) -> str:
    style, own_style, plot, own_script = (
        (_PACKAGE / name).read_text("utf-8")
        for name in ("assets/style.css", "reports/document.css", "assets/plot.js", "reports/document.js")
    )
    return f"""<!DOCTYPE html>
<html lang="en" data-busy>
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{escape(title)}</title>
<style>{style}{own_style}</style>
</head>
<body>
<main>{_markup(content)}</main>
<script>{PLOTLY.read_text("utf-8")}</script>
<script>window.rocmon = {{}};{plot}{own_script}</script>
</body>
</html>
"""


def _markup(part: Any) -> str:
    if part is None or isinstance(part, str):
        return escape(part or "")
    if isinstance(part, list):
        return "".join(map(_markup, part))
    if isinstance(part, TableView):
        return _table(part.table)
    about = part.to_plotly_json()
    kind, properties = about["type"], about["props"]
    if kind == "Chart":
        attributes = {"id": properties["id"], "class": "chart", "role": "img", "aria-label": properties["label"]}
        return _tag("div", "", attributes | {"data-figure": properties["figure"]})
    if isinstance(part, Own):
        tiles = (
            _tag("span", escape(title), "label") + _text(Cell(**cell))
            for title, cell in json.loads(properties["tiles"])
        )
        return _tag("div", "".join(_tag("div", tile, "tile") for tile in tiles), "tiles")
    return _tag(kind.lower(), _markup(properties.get("children")), properties.get("className", ""))


def _table(table: Table[Any]) -> str:
    """All of its rows, since paper has no next page to click to."""
    columns = [(column, "numeric" * column.numeric) for column in table.columns if column.title is not None]
    if not table.rows:
        return _tag("p", escape(table.empty), "empty")

    def line(row: Any) -> str:
        cells = ((column.shown(row), kind) for column, kind in columns)
        return _tag(
            "tr", "".join(_tag("td", _tag("div", _tag("div", _text(c)), f"cell {c.tone}"), k) for c, k in cells)
        )

    head = _tag("tr", "".join(_tag("th", escape(column.title or ""), kind) for column, kind in columns))
    whole = _tag("table", _tag("thead", head) + _tag("tbody", "\n".join(map(line, table.rows))))
    return _tag("div", whole, {"id": f"table-{table.name}", "class": "scroll"})


def _text(cell: Cell) -> str:
    return _tag("span", escape(cell.text), "text") + _tag("small", escape(cell.note)) * bool(cell.note)


def _tag(name: str, inner: str, attributes: dict[str, str] | str = "") -> str:
    """Around markup. Attributes that are a bare text are its classes."""
    pairs = attributes if isinstance(attributes, dict) else {"class": attributes}
    written = "".join(f' {key}="{escape(value)}"' for key, value in pairs.items() if value)
    return f"<{name}{written}>{inner}</{name}>"
