"""Rules for the source as a whole, which import-linter cannot state."""

import ast
from collections import Counter
from pathlib import Path

from rocmon.store.table import metadata

CHECKOUT = Path(__file__).parents[1]
MODULES = {
    path: ast.parse(path.read_text("utf-8"))
    for name in ("rocmon", "dashboards")
    for path in (CHECKOUT / name).rglob("*.py")
}


def test_no_class_name_is_defined_twice():
    names = Counter(node.name for tree in MODULES.values() for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_only_the_store_and_the_sources_hold_sql():
    def has_sql(tree):
        calls = (
            node.func.attr
            for node in ast.walk(tree)
            if isinstance(node, ast.Call)
            and isinstance(node.func, ast.Attribute)
            and ast.unparse(node.func.value) != "np"
        )
        return not {"select", "execute", "exec_driver_sql", "scalar", "scalars"}.isdisjoint(calls)

    assert {path.relative_to(CHECKOUT).parts[1] for path, tree in MODULES.items() if has_sql(tree)} == {
        "store",
        "sources",
    }


def test_manual_lists_every_table():
    manual = (CHECKOUT / "docs/architecture.md").read_text()
    assert metadata.tables
    assert [name for name in metadata.tables if f"| `{name.removeprefix('rocmon_internal_')}` |" not in manual] == []
