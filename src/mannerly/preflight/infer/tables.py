"""A table of data: a row for each item, and a field for each column."""

from collections import Counter
from dataclasses import dataclass
from statistics import fmean

from selectolax.lexbor import LexborNode

from mannerly.parse.field_text import field_text
from mannerly.preflight.infer.names import column_name, lasting_classes
from mannerly.preflight.infer.paths import ancestors, children, inside, selectors_of
from mannerly.preflight.infer.samples import MOST_ITEMS, Field, Samples

MOST_COLUMNS = 200


@dataclass(frozen=True, slots=True)
class Table:
    node: LexborNode
    headings: list[str]
    rows: list[LexborNode]

    def rows_selector(self, root: LexborNode) -> str | None:
        """It leaves out headings, totals and separator rows."""
        wanted = {row.mem_id for row in self.rows}
        endings = ("", ":has(> td)", ":has(> td):has(> * + *)")
        for table in selectors_of(self.node, root):
            for ending in (*endings, *(f"{one}:not(:first-child)" for one in endings)):
                css = f"{table} > tbody > tr{ending}"
                if {row.mem_id for row in root.css(css)} == wanted:
                    return css
        return None

    @property
    def has_spans(self) -> bool:
        """Whether a cell's place in its row may not be its column."""
        cells = (cell for row in self.rows for cell in _cells(row))
        return any(_span(cell, "rowspan") > 1 or _span(cell, "colspan") > 1 for cell in cells)


def table_of(row: LexborNode) -> Table | None:
    """None for a table that lays out a page, or that lists the properties of one thing."""
    table = next((node for node in ancestors(row) if node.tag == "table"), None)
    if table is None or inside(table, "table"):
        return None
    heads = [one for part in children(table, "thead") for one in children(part, "tr")]
    rows = [one for part in children(table, "tbody") for one in children(part, "tr")]
    while rows and (not children(rows[0], "td") or (not heads and _is_bold(rows[0]))):
        heads.append(rows.pop(0))
    rows = [one for one in rows if children(one, "td") and len(_cells(one)) > 1]
    if not rows:
        return None
    width = min(Counter(len(_cells(one)) for one in rows).most_common(1)[0][0], MOST_COLUMNS)
    headings = _headings(heads, width)
    return Table(table, headings, rows) if any(headings) or width > 2 else None


def table_fields(table: Table, samples: Samples) -> dict[str, Field]:
    """With the link of the first column whose cells each lead to a page of their own."""
    fields: dict[str, Field] = {}
    link: Field | None = None
    for place, heading in enumerate(table.headings):
        css = _column_selector(table, place)
        href = {"css": f"{css} a::attr(href)"}
        if not link and len(set(samples.texts(href))) > 0.9 * len(samples.nodes):
            link = href
        if samples.share({"css": css}):
            name = column_name(heading or f"column {place + 1}", fields)
            fields[name] = samples.typed({"css": css}, name)
    return fields | ({column_name("link", fields): link} if link else {})


def _column_selector(table: Table, place: int) -> str:
    """By a class where each cell has one of its own, since that survives a new column."""
    rows = [row for row in table.rows[:MOST_ITEMS] if len(_cells(row)) > place]
    for name in lasting_classes(_cells(rows[0])[place]):
        if all(
            [one.mem_id for one in inside(row, f".{name}")] == [_cells(row)[place].mem_id] for row in rows
        ):
            return f".{name}"
    return f"tr > :nth-child({place + 1})"


def _headings(heads: list[LexborNode], width: int) -> list[str]:
    """A column's headings from the top down. One that spans the whole table is its title."""
    grid: dict[tuple[int, int], str] = {}
    for top, row in enumerate(heads[:5]):
        left = 0
        for cell in _cells(row)[:MOST_COLUMNS]:
            while (top, left) in grid:
                left += 1
            across = min(_span(cell, "colspan"), width)
            text = "" if across == width or cell.css_first("select") else field_text(cell)
            downs = range(top, top + min(_span(cell, "rowspan"), 5))
            grid |= {(down, left + step): text for down in downs for step in range(across)}
    return [
        " ".join(dict.fromkeys(grid.get((top, left), "") for top in range(5))).strip()
        for left in range(width)
    ]


def _cells(row: LexborNode) -> list[LexborNode]:
    return children(row, "td", "th")


def _is_bold(row: LexborNode) -> bool:
    cells = _cells(row)
    return bool(cells) and fmean(bool(cell.css_first("b, strong")) for cell in cells) == 1


def _span(cell: LexborNode, name: str) -> int:
    value = (cell.attrs.get(name) or "").strip()
    return max(int(value), 1) if value.isdecimal() and len(value) < 6 else 1
