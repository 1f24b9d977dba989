"""Blocks as CommonMark with GitHub's tables, or as plain text."""

from collections.abc import Iterator

from mannerly.parse.maintext import inline
from mannerly.parse.maintext.blocks import QUOTE, Block, Listing, Nest, Paragraph, Table
from mannerly.text import fence


def write(blocks: list[Block], *, markdown: bool, resolve: inline.Resolve | None) -> str:
    return "\n".join(_lines(blocks, markdown, resolve))


def _lines(blocks: list[Block], markdown: bool, resolve: inline.Resolve | None) -> Iterator[str]:
    previous: tuple[Nest, ...] | None = None
    for block in blocks:
        nests = tuple(nest for nest in block.nests if markdown or nest.marker != QUOTE)
        shared = sum(ours is theirs for ours, theirs in zip(nests, previous or (), strict=False))
        if previous is not None and not _continues_list(previous, nests, shared):
            yield _indent(nests[:shared]).rstrip()
        prefix = _indent(nests[:shared]) + "".join(nest.marker for nest in nests[shared:])
        for line in (_markdown(block, resolve) if markdown else block.text).split("\n"):
            yield prefix + line if line else prefix.rstrip()
            prefix = _indent(nests)
        previous = nests


def _continues_list(previous: tuple[Nest, ...], nests: tuple[Nest, ...], shared: int) -> bool:
    """Whether the block opens the next item of a list, or a list within an item: no blank line then."""
    if shared == len(nests) or nests[shared].marker == QUOTE:
        return False
    if shared < len(previous):
        return previous[shared].owner is nests[shared].owner
    # CommonMark 5.2: only a list that starts at 1 may interrupt a paragraph.
    return shared > 0 and nests[shared - 1].marker != QUOTE and nests[shared].marker in {"- ", "1. "}


def _indent(nests: tuple[Nest, ...]) -> str:
    return "".join(QUOTE if nest.marker == QUOTE else " " * len(nest.marker) for nest in nests)


def _markdown(block: Block, resolve: inline.Resolve | None) -> str:
    match block:
        case Listing(text=code, language=language):
            ticks = fence(code, 3)
            return f"{ticks}{language}\n{code}\n{ticks}"
        case Table():
            return _table(block, resolve)
        case Paragraph(heading=0):
            return inline.paragraph(block.runs, resolve)
        case Paragraph():
            runs = (run._replace(style="") if run.style == "**" else run for run in block.runs)
            return "#" * block.heading + " " + inline.marked(runs, resolve).replace("\n", " ")
        case _:
            return block.text


def _table(table: Table, resolve: inline.Resolve | None) -> str:
    rows = [
        [inline.marked(cell, resolve).replace("|", r"\|").replace("\n", "<br>") for cell in row]
        for row in table.rows
    ]
    width = len(rows[0])
    header = rows.pop(0) if table.has_header else [""] * width
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * width, *rows])
