"""Tables, which are sorted, searched and paged through the address, and download whole as CSV."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from rocmon.dashboards import words
from rocmon.dashboards.view import Address
from rocmon.links import page_link
from rocmon.windows import Moment, iso


@dataclass(frozen=True)
class Spark:
    """A small line, with None at its gaps."""

    values: Sequence[float | None]
    baseline: float | None = None
    alerting: Sequence[bool] = ()
    """For each value, whether it lies in an alert's episode."""


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""
    """A smaller line below."""
    tone: str = ""
    """Classes of the stylesheet."""
    href: str = ""
    tip: str = ""
    spark: Spark | None = None


@dataclass(frozen=True)
class Column[Row]:
    name: str
    """In the address and in CSV."""
    title: str | None
    """None for a column that only the CSV has."""
    value: Callable[[Row], Any]
    """What is sorted and downloaded."""
    cell: Callable[[Row], Cell] | None = None
    numeric: bool = False
    tip: str = ""
    order: Callable[[Row], Any] | None = None
    """What to sort by, if not the value."""

    def cell_of(self, row: Row) -> Cell:
        if self.cell:
            return self.cell(row)
        value = self.value(row)
        return Cell(words.count(value) if self.numeric else words.NONE if value is None else str(value))


@dataclass(frozen=True)
class Table[Row]:
    name: str
    title: str
    columns: Sequence[Column[Row]]
    rows: Sequence[Row]
    empty: str = ""
    page_size: int = 25
    sortable: bool = True
    searched: Callable[[Row], str] | None = field(default=None, repr=False)
    """The text of a row that a search looks in."""

    @property
    def shown(self) -> list[Column[Row]]:
        return [column for column in self.columns if column.title is not None]

    def arranged(self, address: Address) -> Sequence[Row]:
        rows, sort = self.rows, address.choices.get(f"{self.name}.sort", "")
        if (text := self.searched) and (wanted := address.choices.get("search", "").casefold().split()):
            rows = [row for row in rows if all(word in text(row).casefold() for word in wanted)]
        for column in self.columns:
            if column.name == sort.removeprefix("-"):
                key = column.order or column.value
                known = sorted((row for row in rows if key(row) is not None), key=key, reverse=sort.startswith("-"))
                return known + [row for row in rows if key(row) is None]
        return rows

    def values(self, address: Address) -> Iterator[list[Any]]:
        return ([column.value(row) for column in self.columns] for row in self.arranged(address))

    def page(self, address: Address) -> dict[str, object]:
        """The rows that an address asks for, and the links that sort, turn and download them."""
        rows, columns = self.arranged(address), self.shown
        sort_key, page_key, size = f"{self.name}.sort", f"{self.name}.page", self.page_size
        sort, pages = address.choices.get(sort_key), max(-(-len(rows) // size), 1)
        page = min(int(address.number(page_key, 1) or 1), pages)
        shown = rows[(page - 1) * size : page * size]

        def heading(column: Column[Any]) -> dict[str, Any]:
            order = {column.name: "ascending", f"-{column.name}": "descending"}.get(sort or "")
            after = {None: column.name, "ascending": f"-{column.name}"}.get(order)
            href = address.here(**{sort_key: after, page_key: None}) if self.sortable else None
            return {"text": column.title, "tip": column.tip, "numeric": column.numeric, "order": order, "href": href}

        def turn(to: int) -> str | None:
            return address.here(**{page_key: str(to)}) if 1 <= to <= pages else None

        return {
            "title": self.title,
            "headings": list(map(heading, columns)),
            "rows": [[column.cell_of(row) for column in columns] for row in shown],
            "empty": "Nothing matches the search. Try fewer words." if self.rows else self.empty,
            "extent": f"{(page - 1) * size + 1:,} to {min(page * size, len(rows)):,} of {len(rows):,}" * (pages > 1),
            "previous": turn(page - 1),
            "next": turn(page + 1),
            "csv": page_link(
                address.prefix, "table.csv", **{**address.choices, "of": address.page, "table": self.name}
            ),
        }


def moment_column[Row](
    name: str, title: str, seconds: Callable[[Row], Moment | None], cell: Callable[[Row], Cell]
) -> Column[Row]:
    """A time, which downloads in UTC."""
    return Column(name, title, lambda row: None if (at := seconds(row)) is None else iso(at), cell)
