"""Blocks as CommonMark with GitHub's tables, or as plain text."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from mannerly.parse.maintext import escaping, inline
from mannerly.parse.maintext.blocks import BULLET, QUOTE, Block, Listing, Look, Nest, Paragraph, Table, level
from mannerly.parse.maintext.inline import Resolve
from mannerly.text import fence


class Passage(NamedTuple):
    """One block as it is written."""

    text: str
    gap: str = "\n\n"
    """What stands between it and the passage before."""
    level: int = 0
    heading: str = ""
    anchor: str = ""
    head: str = ""
    """The lines that open a table or a listing, which each piece of it needs if it is cut."""
    foot: str = ""
    leads: bool = False
    """Whether it means little without the next: a heading, a term, or a sentence that ends in a colon."""


def joined(parts: Iterable[Passage]) -> str:
    return "".join([(part.gap if n else "") + part.text for n, part in enumerate(parts)])


def passages(blocks: list[Block], *, markdown: bool, resolve: Resolve | None) -> Iterator[Passage]:
    previous: tuple[Nest, ...] = ()
    for block in _with_labels(blocks):
        if not (text := _markdown(block, resolve) if markdown else _plain(block)):
            continue
        nests, gap = block.box.nests, "\n\n"
        if nests and not markdown:
            nests = tuple(nest for nest in nests if nest.marker != QUOTE)
        if nests:
            shared = sum(ours is theirs for ours, theirs in zip(nests, previous, strict=False))
            gap = (
                "\n"
                if _continues_list(previous, nests, shared)
                else f"\n{_indent(nests[:shared]).rstrip()}\n"
            )
            text = _nested(text, nests, shared)
        previous = nests
        yield _passage(block, text, gap, markdown)


def _with_labels(blocks: list[Block]) -> Iterator[Block]:
    for block in blocks:
        if block.label:
            label = block.label.rstrip(":：") + ":"
            yield Paragraph(replace(block.box, heading=0), label, runs=[(label, Look("**"))])
        yield block


def _passage(block: Block, text: str, gap: str, markdown: bool) -> Passage:
    match block:
        case Listing() if markdown:
            return Passage(text, gap, head=text.partition("\n")[0], foot=text.rpartition("\n")[2])
        case Table() if markdown or block.has_header:
            return Passage(text, gap, head="\n".join(text.split("\n", 2)[: 2 if markdown else 1]))
        case Paragraph() if level(block) and block.text:
            return Passage(text, gap, level(block), " ".join(_plain(block).split()), block.anchor, leads=True)
    if block.box.tag == "dt":
        return Passage(text, gap, anchor=block.anchor, leads=True)
    return Passage(text, gap, leads=block.text.endswith((":", "：")))


def _nested(text: str, nests: tuple[Nest, ...], shared: int) -> str:
    first, *rest = text.split("\n")
    indent = _indent(nests)
    opening = _indent(nests[:shared]) + "".join(nest.marker for nest in nests[shared:])
    return "\n".join([opening + first, *(indent + line if line else indent.rstrip() for line in rest)])


def _continues_list(previous: tuple[Nest, ...], nests: tuple[Nest, ...], shared: int) -> bool:
    """Whether the block opens the next item of a list, or a list within an item: no blank line then."""
    if shared == len(nests) or nests[shared].marker == QUOTE:
        return False
    if shared < len(previous):
        return previous[shared].owner == nests[shared].owner
    # CommonMark 5.2: only a list that starts at 1 may interrupt a paragraph.
    return (
        shared > 0 and nests[shared - 1].marker != QUOTE and nests[shared].marker.startswith((BULLET, "1. "))
    )


def _indent(nests: tuple[Nest, ...]) -> str:
    return "".join(nest.indent for nest in nests)


def _plain(block: Block) -> str:
    match block:
        case Paragraph():
            return inline.plain(block.runs)
        case Table():
            return "\n".join(
                "\t".join(inline.plain(cell).replace("\n", " ") for cell in row) for row in block.rows
            )
    return block.text


def _markdown(block: Block, resolve: Resolve | None) -> str:
    match block:
        case Listing(text=code, language=language):
            ticks = fence(code, 3)
            return f"{ticks}{language}\n{code}\n{ticks}"
        case Table():
            return _table(block, resolve)
        case Paragraph() if level(block) and block.text:
            runs = [
                (text, look._replace(style="") if look.style == "**" else look) for text, look in block.runs
            ]
            text = inline.marked(runs, resolve).replace("\n", " ")
            return "#" * level(block) + " " + escaping.heading(text)
        case Paragraph():
            return escaping.line_starts(inline.marked(block.runs, resolve))
    return block.text


def _table(table: Table, resolve: Resolve | None) -> str:
    rows = [
        [inline.marked(cell, resolve).replace("|", r"\|").replace("\n", "<br>") for cell in row]
        for row in table.rows
    ]
    width = len(rows[0])
    header = rows.pop(0) if table.has_header else [""] * width
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * width, *rows])
