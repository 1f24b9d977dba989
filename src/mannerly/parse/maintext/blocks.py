"""A page as a flat list of blocks, each of which knows the elements, list items and quotes around it."""

from dataclasses import dataclass, field
from typing import NamedTuple

QUOTE = "> "
BULLET = "- "
BREAK = "\u2028"
"""Stands for `<br>` in a run, where a line feed is only white space."""

CODE = "`"
MATH = "$"
IMAGE = "!"


class Look(NamedTuple):
    """What the inline elements around a piece of text make of it."""

    style: str = ""
    """`CODE`, `MATH`, `IMAGE`, or the stars of emphasis."""
    href: str = ""
    struck: bool = False
    script: str = ""
    """A `^` for each superscript that it is in and a `_` for each subscript, the outermost first."""
    src: str = ""
    """Of an image, whose text is its `alt`."""


Run = tuple[str, Look]


@dataclass(eq=False, slots=True)
class Nest:
    """A list item or a quote."""

    marker: str
    owner: int
    """The `node` of the list, or of the quote itself."""

    @property
    def indent(self) -> str:
        """What stands before its later lines."""
        if self.marker == QUOTE:
            return QUOTE
        return " " * len(BULLET if self.marker.startswith(BULLET) else self.marker)


@dataclass(eq=False, slots=True)
class Box:
    """A block-level element, which holds the blocks from `start` up to `end`."""

    tag: str
    node: int = 0
    """The element's `mem_id`."""
    parent: "Box | None" = None
    names: str = ""
    """Its id, classes, role and itemprop."""
    index: int = 0
    start: int = 0
    end: int = 0
    nests: tuple[Nest, ...] = ()
    heading: int = 0
    role: str | None = None
    next_number: int = 1
    step: int = 1
    numbering: str = ""


@dataclass(eq=False, slots=True)
class Block:
    box: Box
    text: str
    """Without markup."""
    linked: int = 0
    """How many characters of the text are in links."""
    anchor: str = ""
    """The id that leads to it, if it is a heading or a term."""
    label: str = ""
    """The header of its column, in a table that is written as blocks."""


@dataclass(eq=False, slots=True)
class Paragraph(Block):
    runs: list[Run] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Listing(Block):
    language: str = ""


@dataclass(eq=False, slots=True)
class Table(Block):
    rows: list[list[list[Run]]] = field(default_factory=list)
    has_header: bool = False


class Picture(NamedTuple):
    """Images that stand alone. They are no block, so asking for them never changes which text is kept."""

    place: int
    """The index of the block that follows."""
    paragraph: Paragraph


@dataclass(slots=True)
class Layout:
    blocks: list[Block] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    """Those that hold text, each before its children."""
    pictures: list[Picture] = field(default_factory=list)

    def within(self, box: Box) -> list[Block]:
        return self.blocks[box.start : box.end]


def level(block: Block) -> int:
    """1 to 6 for a heading, else 0."""
    return block.box.heading if isinstance(block, Paragraph) else 0


def is_links(block: Block) -> bool:
    return block.linked > len(block.text) / 2


def length(blocks: list[Block]) -> int:
    return sum(len(block.text) for block in blocks)
