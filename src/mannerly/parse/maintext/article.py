"""Which blocks of an unknown page are its article.

Trafilatura's text is a vote for the blocks that it repeats. The element that holds most of the vote
is the article. Within it, structure that the vote missed is put back; around it, furniture goes.
"""

import re
import unicodedata
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import accumulate

from selectolax.lexbor import LexborHTMLParser

from mannerly import extras
from mannerly.parse.maintext.blocks import Block, Box, Listing, Paragraph, Table, level
from mannerly.parse.maintext.inline import Run
from mannerly.parse.maintext.landmarks import furniture

TINY = 300
"""A page with fewer characters has nothing to choose between."""
MAX_HTML_LENGTH = 3_000_000
MAX_BLOCKS = 5000
"""Past either limit trafilatura, whose time is not linear, is not asked."""
MAX_DEPTH = 250
"""Nor past this one: its parser drops the rest of a page that is nested deeper."""
GRAM = 16
"""Texts are compared by runs of this many letters and digits."""
LONG = 80
"""Characters from which a block reads as a sentence and not as a label."""
ARTICLE_SHARE = 0.8

_TOO_DEEP = " > ".join("*" * MAX_DEPTH)
_NOT_WRITING = re.compile(r"[\W_]+")
_PARTS_OF_ARTICLES = {"p", "pre", "ul", "ol", "li", "dl", "dd", "table", "blockquote", "section"}


def select(blocks: list[Block], tree: LexborHTMLParser) -> list[Block]:
    """The article's blocks in order; none if there is no telling."""
    html = tree.html or ""
    if len(html) > MAX_HTML_LENGTH or len(blocks) > MAX_BLOCKS or tree.css_first(_TOO_DEEP):
        return []
    lines = [line.strip() for line in (_trafilatura()(html) or "").splitlines() if line.strip()]
    vote, shown = _Vote(lines), sum(len(block.text) for block in blocks)
    voted = set(filter(vote.repeats, blocks))
    if vote.length > TINY and sum(len(block.text) for block in voted) < vote.length / 4:
        # The text is not among the page's paragraphs: it came from JSON-LD, say.
        return [Paragraph(Box("p"), text=line, runs=[Run(line)]) for line in lines]
    return _article(blocks, voted) if shown >= TINY else []


@cache
def _trafilatura() -> Callable[[str], str | None]:
    with extras.needs("text", "Finding a page's main text"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "SOCKS support")  # of its downloader, which we never call
        import trafilatura

    return partial(trafilatura.extract, include_comments=False, deduplicate=False)


class _Vote:
    def __init__(self, lines: list[str]) -> None:
        self._lines = {_letters(line) for line in lines}
        whole = _letters("".join(lines))
        self._grams = {whole[n : n + GRAM] for n in range(len(whole))}
        self.length = len(whole)

    def repeats(self, block: Block) -> bool:
        letters = _letters(block.text)
        if letters in self._lines:
            return bool(letters)
        if len(letters) < LONG and _is_links(block):  # a teaser may share its words with the article
            return False
        grams = [letters[n : n + GRAM] in self._grams for n in range(0, len(letters) - GRAM + 1, GRAM // 4)]
        return sum(grams) > 0.6 * len(grams)


def _letters(text: str) -> str:
    return _NOT_WRITING.sub("", unicodedata.normalize("NFC", text))


def _article(blocks: list[Block], voted: set[Block]) -> list[Block]:
    unwanted = furniture(blocks, voted)
    if not (voted := voted - unwanted):
        return []
    box = _article_box(blocks, voted)
    inside = [block for block in blocks[box.start : box.end] if block not in unwanted]
    kept = {block for block in voted if len(block.text) >= LONG and not _is_links(block)}
    kept.update(voted.intersection(inside), _missed(inside, voted))
    kept.update(_introductions(inside, kept))
    kept.update(_headline(blocks, kept))
    return _trimmed([block for block in blocks if block in kept])


def _article_box(blocks: list[Block], voted: set[Block]) -> Box:
    """The innermost element that holds most of the voted text."""
    before = [0, *accumulate(len(block.text) * (block in voted) for block in blocks)]
    box = next(block.box for block, upto in zip(blocks, before[1:], strict=True) if upto > before[-1] / 2)
    while box.parent and (
        box.tag in _PARTS_OF_ARTICLES or before[box.end] - before[box.start] < ARTICLE_SHARE * before[-1]
    ):
        box = box.parent
    return box


def _missed(blocks: list[Block], voted: set[Block]) -> Iterator[Block]:
    """Code and tables; the rest of a list or quote; and all the prose amid a text that has code."""
    places = [n for n, block in enumerate(blocks) if block in voted or isinstance(block, Listing)]
    has_code = any(isinstance(block, Listing) for block in blocks)
    begun = {block.nests[0].owner for block in voted if block.nests}
    for n, block in enumerate(blocks):
        amid = places[0] < n < places[-1]
        belongs = isinstance(block, Listing | Table) or (amid and has_code)
        belongs |= amid and bool(block.nests) and len(block.text) >= LONG
        if (belongs and not _is_links(block)) or (block.nests and block.nests[0].owner in begun):
            yield block


def _introductions(blocks: list[Block], kept: set[Block]) -> Iterator[Block]:
    """The subheadings that stand right before kept text, and the sentence right before kept code."""
    following = None
    for block in reversed(blocks):
        if block in kept:
            following = block
        elif following and not _is_links(block) and (level(block) > 1 or isinstance(following, Listing)):
            following = block
            yield block
        else:
            following = None


def _headline(blocks: list[Block], kept: set[Block]) -> list[Block]:
    """The last `<h1>` before a text whose sections or code would otherwise stand under no heading."""
    levels = set(map(level, kept))
    if 1 in levels or (levels == {0} and all(isinstance(block, Paragraph) for block in kept)):
        return []
    first = next(n for n, block in enumerate(blocks) if block in kept)
    return [block for block in blocks[:first] if level(block) == 1 and not _is_links(block)][-1:]


def _trimmed(blocks: list[Block]) -> list[Block]:
    """Without the links before the text begins, or the links and headings after it ends."""
    text = [n for n, block in enumerate(blocks) if not _is_links(block) and not level(block)]
    if not text:
        return blocks
    return [block for block in blocks[: text[0]] if level(block)] + blocks[text[0] : text[-1] + 1]


def _is_links(block: Block) -> bool:
    return block.linked > len(block.text) / 2
