"""A DOM as a flat list of blocks, each of which knows the elements, list items and quotes around it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from selectolax.lexbor import LexborNode

from mannerly.parse.maintext import code, inline, tables
from mannerly.parse.maintext.dom import BLOCK_TAGS, HEADINGS, children, classes, number, walk
from mannerly.parse.maintext.inline import CODE, MATH, STYLES, Run

MAX_NESTING = 12
"""Lists and quotes that lie deeper keep their text, and are indented no further."""
QUOTE = "> "

_EXPONENT = re.compile(r"[-−+]?\d+|[a-z]")


@dataclass(eq=False, slots=True)
class Box:
    """A block-level element, which holds the blocks from `start` up to `end`."""

    tag: str
    parent: "Box | None" = None
    names: str = ""
    """Its id and classes."""
    start: int = 0
    end: int = 0
    next_number: int = 1


@dataclass(eq=False, slots=True)
class Nest:
    """A list item or a quote."""

    marker: str
    owner: Box
    """The list, or the quote itself."""


@dataclass(eq=False, slots=True)
class Block:
    box: Box
    nests: tuple[Nest, ...] = ()
    text: str = ""
    """Without markup."""
    linked: int = 0
    """How many characters of the text are in links."""


@dataclass(eq=False, slots=True)
class Paragraph(Block):
    runs: list[Run] = field(default_factory=list)
    heading: int = 0


@dataclass(eq=False, slots=True)
class Listing(Block):
    language: str = ""


@dataclass(eq=False, slots=True)
class Table(Block):
    rows: list[list[list[Run]]] = field(default_factory=list)
    has_header: bool = False


def level(block: Block) -> int:
    """1 to 6 for a heading, else 0."""
    return block.heading if isinstance(block, Paragraph) else 0


def read_blocks(root: LexborNode, clutter: set[int]) -> list[Block]:
    """The blocks under `root`, passing over the elements whose `mem_id` is in `clutter`."""
    return _Reader(clutter).read(root)


class _Reader:
    def __init__(self, clutter: set[int]) -> None:
        self._clutter = clutter
        self._blocks: list[Block] = []
        self._box = Box("")
        self._nests: tuple[Nest, ...] = ()
        self._heading = 0
        self._style = ""
        self._href = ""
        self._in_cell = False
        self._runs: list[Run] = []
        self._linked = 0

    def read(self, root: LexborNode) -> list[Block]:
        walk(root, self._enter, self._text)
        self._end_paragraph()
        self._box.end = len(self._blocks)
        return self._blocks

    def _text(self, text: str) -> None:
        if text := inline.collapse(text):
            self._runs.append(Run(text, self._style, self._href))
            self._linked += bool(self._href) * len(text.strip())

    def _enter(self, node: LexborNode) -> Iterator[None]:
        tag = node.tag or ""
        if node.mem_id in self._clutter:
            return
        if tag == "br":
            self._break_line()
        elif formula := _formula(node, tag):
            self._runs.append(Run(f"${formula}$", MATH))
        elif tag not in BLOCK_TAGS:
            yield from self._inline(node, tag)
        elif self._in_cell:
            self._runs.append(Run("\n" if tag in {"p", "li", "dt", "dd"} else " "))
            yield from self._inline(node, "code" if tag == "pre" else tag)
            self._runs.append(Run(" "))
        else:
            yield from self._block(node, tag)

    def _inline(self, node: LexborNode, tag: str) -> Iterator[None]:
        outer = self._style, self._href
        if tag in STYLES and (not self._style or STYLES[tag] == CODE):
            self._style = STYLES[tag]
        elif tag == "span" and "sig-inline" in classes(node):  # Sphinx's C expression
            self._style = CODE
        elif tag == "a":
            self._href = node.attrs.get("href") or ""
        elif tag == "sup" and _EXPONENT.fullmatch(node.text(deep=False)) and not self._href:
            self._text("^")  # or 2 to the 31st would read 231
        yield
        self._style, self._href = outer

    def _block(self, node: LexborNode, tag: str) -> Iterator[None]:
        if not (tag == "p" and self._has_only_label()):
            self._end_paragraph()
        outer = self._box, self._nests, self._heading, self._style
        box = Box(tag, self._box, " ".join([node.id or "", *classes(node)]), len(self._blocks))
        if marker := self._marker(node, tag):
            self._nests = (*self._nests[: MAX_NESTING - 1], Nest(marker, self._box if tag == "li" else box))
        self._box = box
        if tag == "ol":
            self._box.next_number = number(node, "start", 1)
        self._heading = HEADINGS.get(tag, self._heading if tag == "div" else 0)
        if tag == "dt" and "sig" in classes(node):  # Sphinx's signature of a function or class
            self._style = CODE
        elif "admonition-title" in box.names:
            self._style = STYLES["b"]
        if tag == "pre":
            self._add(
                Listing(self._box, self._nests, code.listing(node, self._clutter), 0, code.language(node))
            )
        elif tag == "table" and (grid := tables.grid(node)):
            self._table(node, grid)
        else:
            yield
            self._end_paragraph()
        self._box.end = len(self._blocks)
        self._box, self._nests, self._heading, self._style = outer

    def _has_only_label(self) -> bool:
        """A footnote's label belongs on the line of its first paragraph."""
        return self._box.start == len(self._blocks) and "footnote" in self._box.names.split()

    def _marker(self, node: LexborNode, tag: str) -> str:
        if tag != "li":
            return QUOTE if tag == "blockquote" else ""
        if self._box.tag != "ol":
            return "- "
        position = number(node, "value", self._box.next_number)
        self._box.next_number = position + 1
        return f"{position}. "

    def _table(self, table: LexborNode, grid: tables.Grid) -> None:
        for caption in children(table, "caption"):
            walk(caption, self._enter, self._text)
        self._in_cell = True
        rows = [[self._cell(cell) for cell in row] for row in grid]
        self._in_cell = False
        text = "\n".join("\t".join(inline.plain(cell).replace("\n", " ") for cell in row) for row in rows)
        has_header = all(cell.tag == "th" or not cell.text(strip=True) for cell in grid[0] if cell)
        self._add(Table(self._box, self._nests, text, self._linked, rows, has_header))

    def _cell(self, cell: LexborNode | None) -> list[Run]:
        if cell:
            walk(cell, self._enter, self._text)
        runs, self._runs = self._runs, []
        return runs

    def _break_line(self) -> None:
        """One `<br>` ends a line, and two in a row end a paragraph."""
        while self._runs and self._runs[-1].text == " ":
            self._runs.pop()
        if self._runs and self._runs[-1].text == "\n" and not self._in_cell:
            self._end_paragraph()
        else:
            self._runs.append(Run("\n"))

    def _end_paragraph(self) -> None:
        if runs := self._runs:
            self._runs = []
            self._add(
                Paragraph(self._box, self._nests, inline.plain(runs), self._linked, runs, self._heading)
            )

    def _add(self, block: Block) -> None:
        self._linked = 0
        if block.text.strip():
            self._blocks.append(block)


def _formula(node: LexborNode, tag: str) -> str:
    """The TeX source of a formula, where MathML or an image of it carries one."""
    source = None
    if tag == "math":
        annotation = node.css_first("annotation[encoding='application/x-tex']")
        source = annotation.text() if annotation else node.attrs.get("alttext")
    elif tag == "img" and any(name == "math" or name.startswith("mwe-math") for name in classes(node)):
        source = node.attrs.get("alt")
    return " ".join((source or "").split())
