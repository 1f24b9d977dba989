"""Tables of data as grids. A table that only lays out a page stays ordinary blocks."""

from dataclasses import dataclass, field, replace

from mannerly.parse.maintext.blocks import (
    BREAK,
    CODE,
    Block,
    Box,
    Listing,
    Look,
    Paragraph,
    Run,
    Table,
    length,
    level,
)
from mannerly.parse.maintext.code import is_line_numbers
from mannerly.parse.maintext.dom import Attributes, number

MAX_CELL_LENGTH = 1000
"""A longer cell, in a table without header cells, is a column of a page."""
MAX_LABEL_LENGTH = 80
MAX_GROWTH = 20
"""Slots in the grid for each cell in the markup. It bounds what spans and ragged rows can cost."""

_TO_THE_END = 2**31


@dataclass(slots=True)
class Cell:
    is_header: bool
    columns: int
    rows: int
    blocks: list[Block] = field(default_factory=list)
    icon: str = ""
    """What it says if it has no text, such as the `alt` of a tick."""

    @property
    def is_filled(self) -> bool:
        return bool(self.blocks or self.icon)


@dataclass(slots=True)
class Draft:
    """A `<table>` that is being read."""

    is_layout: bool
    pictures_before: int
    rows: list[list[Cell]] = field(default_factory=list)
    open_cell: Cell | None = None
    captions: list[Block] = field(default_factory=list)
    holds_table: bool = False
    _group: int = 0
    _group_start: int = 0

    def open_row(self, group: int) -> None:
        """`group` tells its `<thead>` or `<tbody>`, past which no cell spans."""
        if group != self._group:
            for left, row in enumerate(reversed(self.rows[self._group_start :]), 1):
                for cell in row:
                    cell.rows = min(cell.rows, left)
            self._group, self._group_start = group, len(self.rows)
        self.rows.append([])

    def add_cell(self, tag: str, attributes: Attributes) -> Cell:
        if not self.rows:
            self.rows.append([])
        rows = number(attributes, "rowspan", 1) or _TO_THE_END
        self.rows[-1].append(cell := Cell(tag == "th", number(attributes, "colspan", 1), rows))
        return cell


def numbered_listing(draft: Draft, box: Box) -> Listing | None:
    """The code, if the table only sets line numbers beside it."""
    match draft.rows:
        case [[Cell(blocks=[numbers]), Cell(blocks=[Listing() as code])]] if is_line_numbers(numbers.text):
            return replace(code, box=box)
    return None


def table(draft: Draft, box: Box) -> Table | None:
    """None if it holds no data."""
    rows = [row for row in draft.rows if row]
    if draft.is_layout or not _holds_data(rows):
        return None
    if _needs_lines(rows):
        _label(rows)
        return None
    if not (grid := _place(draft.rows)):
        return None
    grid = [row for row in grid if any(cell and cell.is_filled for cell in row)]
    text = "\n".join("\t".join(map(_text, row)) for row in grid)
    linked = sum(block.linked for row in rows for cell in row for block in cell.blocks)
    has_header = all(cell.is_header or not cell.blocks for cell in grid[0] if cell)
    return Table(
        box, text, linked, rows=[[_runs(cell) for cell in row] for row in grid], has_header=has_header
    )


def _holds_data(rows: list[list[Cell]]) -> bool:
    cells = [cell for row in rows for cell in row]
    if len(cells) < 2 or not any(length(cell.blocks) for cell in cells):
        return False
    if any(0 < level(block) <= 2 for cell in cells for block in cell.blocks):
        return False
    if any(cell.is_header for cell in cells):
        return True
    return len(cells) > len(rows) > 1 and all(length(cell.blocks) <= MAX_CELL_LENGTH for cell in cells)


def _needs_lines(rows: list[list[Cell]]) -> bool:
    """A Markdown cell is one line. That does for a stray command, but not for a table of listings."""
    listings = [block for row in rows for cell in row for block in cell.blocks if isinstance(block, Listing)]
    return len(listings) >= len(rows) / 2 or any("\n" in listing.text for listing in listings)


def _label(rows: list[list[Cell]]) -> None:
    """Move each column's header to its cells, which would otherwise follow each other unexplained."""
    header, *body = rows
    is_regular = all(len(row) == len(header) and all(cell.rows == 1 for cell in row) for row in rows)
    if not (is_regular and body and len(header) > 1 and all(map(_is_label, header))):
        return
    for top, *cells in zip(*rows, strict=True):
        filled = [cell.blocks[0] for cell in cells if cell.blocks]
        for block in filled:
            block.label = _text(top)
        for block in top.blocks if filled else ():
            if isinstance(block, Paragraph):
                block.runs = []


def _is_label(cell: Cell) -> bool:
    return cell.is_header and length(cell.blocks) <= MAX_LABEL_LENGTH


def _place(rows: list[list[Cell]]) -> list[list[Cell | None]] | None:
    """Each cell in its row and column, with None where a span covers a slot."""
    max_width = MAX_GROWTH * sum(map(len, rows)) // sum(map(bool, rows))
    max_span = max(MAX_GROWTH, *map(len, rows))
    covered_until: dict[int, int] = {}
    placed = []
    for y, cells in enumerate(rows):
        row: list[Cell | None] = []
        for cell in cells:
            while covered_until.get(len(row), 0) > y:
                row.append(None)
            width = min(max(1, cell.columns), max_span)
            if cell.rows > 1:
                covered_until |= dict.fromkeys(range(len(row), len(row) + width), y + cell.rows)
            row += [cell, *[None] * (width - 1)]
            if len(row) > max_width:
                return None
        placed.append(row)
    used = sorted({x for row in placed for x, cell in enumerate(row) if cell and cell.is_filled})
    return [[row[x] if x < len(row) else None for x in used] for row in placed if row] if used else None


def _text(cell: Cell | None) -> str:
    return " ".join(block.text for block in cell.blocks) if cell else ""


def _runs(cell: Cell | None) -> list[Run]:
    if cell and not cell.blocks:
        return [(cell.icon, Look())]
    runs: list[Run] = []
    for block in cell.blocks if cell else ():
        runs += block.runs if isinstance(block, Paragraph) else [(block.text, Look(CODE))]
        runs.append((BREAK, Look()))
    return runs[:-1]
