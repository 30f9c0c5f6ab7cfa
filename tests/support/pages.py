"""Pages as their specs, with no browser."""

from contextlib import closing, contextmanager

import rocmon
from rocmon.dashboards.data.snapshot import Snapshot
from rocmon.dashboards.pages import layout_of
from rocmon.dashboards.ui.specs import Block, Tiles, find
from rocmon.dashboards.ui.tables import Table
from rocmon.dashboards.view import View
from rocmon.store import Store
from rocmon.windows import moment_of
from tests.support.project import NOW


@contextmanager
def viewing(config, page="", /, **choices):
    with closing(Store.of(rocmon.load_config(config))) as store, store.snapshot() as connection:
        yield View(
            "",
            page,
            {name.rstrip("_"): str(value) for name, value in choices.items()},
            Snapshot(connection),
            moment_of(NOW),
        )


def rows_of(content, name, view):
    """A table's download, as dicts."""
    table = find(content, Table, name)
    return [dict(zip((column.name for column in table.columns), row, strict=True)) for row in table.values(view)]


def table_on(config, page, name, **choices):
    with viewing(config, page, **choices) as view:
        return rows_of(layout_of(view), name, view)


def spec_on(config, page, kind, name, **choices):
    with viewing(config, page, **choices) as view:
        return find(layout_of(view), kind, name)


def text_of(config, page, **choices):
    """A page's sentences and headline numbers."""

    def texts(content):
        for spec in content:
            if isinstance(spec, Block):
                yield from texts(spec.children)
            elif isinstance(spec, Tiles):
                yield from (cell.text for cell in spec.cells.values())
            elif isinstance(spec, str):
                yield spec

    with viewing(config, page, **choices) as view:
        return "\n".join(texts(layout_of(view)))
