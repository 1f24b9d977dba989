"""Tables of data as grids. A table that only lays out a page is left to be read as ordinary blocks."""

from selectolax.lexbor import LexborNode

from mannerly.parse.maintext.dom import children, number

MAX_CELL_LENGTH = 1000
"""A longer cell, in a table without header cells, is a column of a page."""
MAX_GROWTH = 20
"""Slots in the grid for each cell in the markup. It bounds what spans and ragged rows can cost."""

Grid = list[list[LexborNode | None]]


def grid(table: LexborNode) -> Grid | None:
    """Each cell in its row and column, with None where a span covers a slot. None for layout."""
    sections = [section for tag in ("thead", "tbody", "tfoot") for section in children(table, tag)]
    rows = [
        cells
        for section in sections
        for row in children(section, "tr")
        if (cells := children(row, "td", "th"))
    ]
    return _place(rows) if table.attrs.get("role") != "presentation" and _holds_data(rows) else None


def _holds_data(rows: list[list[LexborNode]]) -> bool:
    cells = [cell for row in rows for cell in row]
    if len(cells) < 2 or any(map(_needs_lines, cells)):
        return False
    if any(cell.tag == "th" for cell in cells):
        return True
    is_grid = len(cells) > len(rows) > 1
    return is_grid and all(len(cell.text(strip=True)) <= MAX_CELL_LENGTH for cell in cells)


def _needs_lines(cell: LexborNode) -> bool:
    """A Markdown cell is one line, which would ruin another table, a headline or a listing."""
    inner = cell.css_first("table, h1, h2, pre")
    return inner is not None and (inner.tag != "pre" or "\n" in inner.text().strip())


def _place(rows: list[list[LexborNode]]) -> Grid | None:
    max_width = MAX_GROWTH * sum(map(len, rows)) // len(rows)
    covered_until: dict[int, int] = {}
    placed: Grid = []
    for y, cells in enumerate(rows):
        row: list[LexborNode | None] = []
        for cell in cells:
            while covered_until.get(len(row), 0) > y:
                row.append(None)
            width = min(max(1, number(cell, "colspan", 1)), MAX_GROWTH)
            covered_until |= dict.fromkeys(range(len(row), len(row) + width), y + number(cell, "rowspan", 1))
            row += [cell, *[None] * (width - 1)]
            if len(row) > max_width:
                return None
        placed.append(row)
    used = sorted({x for row in placed for x, cell in enumerate(row) if cell is not None})
    return [[row[x] if x < len(row) else None for x in used] for row in placed]
