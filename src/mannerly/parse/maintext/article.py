"""Which blocks of a page of unknown make are its main text.

The model judges each block. Rules then mend what a reader would miss most: a hole in a run of text, half a
list, code without its lead-in, a heading without its section.
"""

from collections.abc import Iterator
from itertools import accumulate, compress, groupby

import numpy as np

from mannerly.parse.maintext import manual, story
from mannerly.parse.maintext.blocks import (
    Block,
    Box,
    Layout,
    Listing,
    Paragraph,
    Table,
    is_links,
    length,
    level,
)
from mannerly.parse.maintext.declared import Declared
from mannerly.parse.maintext.features import Columns
from mannerly.parse.maintext.model import Evidence, Model, best_cut, shipped

UNLIKELY = 0.1
"""A block with less of a chance is put back only if nothing names it as furniture."""
MOST = 0.9
LONG = 150
SHORTEST_ARTICLE = 500
LONGEST_ECHO = 3
"""In blocks."""

_FURNITURE = ("comments", "related", "offers", "notices", "menus", "footers", "bylines", "in_aside")
_AFTERWORDS = ("comments", "offers", "notices")
_STOPS = (".", "。")
_PARTS = frozenset({"p", "pre", "ul", "ol", "li", "dl", "dd", "table", "blockquote"})


def select(layout: Layout, declared: Declared, model: Model | None) -> list[Block]:
    evidence = Evidence.of(layout, declared)
    blocks, columns = layout.blocks, evidence.columns
    chances = (model or shipped()).chances(evidence)
    kept = set(compress(blocks, best_cut(chances, evidence.shape.sizes).tolist()))
    unlikely = set(compress(blocks, (chances < UNLIKELY).tolist()))
    furniture = unlikely.intersection(
        compress(blocks, np.any([columns[kind] for kind in _FURNITURE], axis=0).tolist())
    )
    is_thread = columns["page_threads"][0] > 0.5 or columns["page_says_thread"][0]
    if not is_thread:
        comments = _comments(blocks, kept, columns)
        kept, furniture = kept - comments, furniture | comments
    box = _box_of(layout, kept)
    manual_box = None if is_thread else manual.box_of(declared, layout, box, list(kept))
    if manual_box:
        box = manual_box
        whole = set(manual.whole(layout, [box])) - furniture
        kept = (kept.difference(layout.within(box)) | whole) if whole & kept else kept
    repeats = set(compress(blocks, columns["repeat"].tolist()))
    kept.update(_holes(layout.within(box), kept) - furniture - repeats)
    kept.update(_like_paragraphs(blocks, kept) - furniture - repeats)
    if not (is_thread or manual_box):
        kept = (kept - story.surroundings(blocks, kept, chances, evidence, declared.title)) or kept
    kept.update(_rest_of_lists(blocks, kept))
    kept.update(_introductions(blocks, kept, unlikely))
    kept.update(_headline(blocks, kept))
    if not manual_box:
        kept.difference_update(list(_echoes([block for block in blocks if block in kept])))
    return _without_empty_sections(blocks, kept)


def _comments(blocks: list[Block], kept: set[Block], columns: Columns) -> set[Block]:
    """What readers wrote under an article. It often outweighs the article, and reads just like one."""
    is_comment = np.any([columns[kind] for kind in _AFTERWORDS], axis=0).tolist()
    own = [n for n, block in enumerate(blocks) if block in kept and not is_comment[n]]
    if not any(is_comment) or length([blocks[n] for n in own]) < SHORTEST_ARTICLE:
        return set()
    return set(compress(blocks[own[-1] :], is_comment[own[-1] :]))


def _box_of(layout: Layout, kept: set[Block]) -> Box:
    """The innermost box that holds most of what is kept, and is no mere part of a text."""
    before = [0, *accumulate(len(block.text) * (block in kept) for block in layout.blocks)]
    holding = (
        box for box in reversed(layout.boxes) if before[box.end] - before[box.start] >= MOST * before[-1]
    )
    return next(box for box in holding if box.tag not in _PARTS)


def _holes(blocks: list[Block], kept: set[Block]) -> set[Block]:
    """The code between the first kept block and the last. In one run of text, sentences and tables too."""
    places = [n for n, block in enumerate(blocks) if block in kept]
    amid = blocks[places[0] : places[-1]]
    missed = [block for block in amid if block not in kept and not is_links(block)]
    is_one_text = length(missed) <= (1 - MOST) * length(amid)
    return {block for block in missed if isinstance(block, Listing) or (is_one_text and _is_statement(block))}


def _is_statement(block: Block) -> bool:
    return isinstance(block, Table) or (block.text.endswith(_STOPS) and block.box.tag != "figcaption")


def _like_paragraphs(blocks: list[Block], kept: set[Block]) -> set[Block]:
    """The long paragraphs of a run that is marked up alike, if any of it is kept."""
    found: set[Block] = set()
    for _, group in groupby(blocks, lambda block: (block.box.tag, block.box.names)):
        run = list(group)
        if len(run) > 3 and not kept.isdisjoint(run):
            found.update(block for block in run if len(block.text) - block.linked >= LONG)
    return found


def _rest_of_lists(blocks: list[Block], kept: set[Block]) -> Iterator[Block]:
    """A list of plain items, or a quote, of which half is kept."""
    lists: dict[int, list[Block]] = {}
    for block in blocks:
        if block.box.nests and block.box.tag in ("li", "p", "blockquote"):
            lists.setdefault(block.box.nests[-1].owner, []).append(block)
    for items in lists.values():
        if sum(len(block.text) * (1 if block in kept else -1) for block in items) >= 0:
            yield from items


def _introductions(blocks: list[Block], kept: set[Block], unlikely: set[Block]) -> Iterator[Block]:
    """The subheadings that stand right before kept text, and the sentence right before kept code."""
    following = None
    for block in reversed(blocks):
        if block in kept:
            following = block
        elif following and (
            (level(block) > 1 and not 0 < level(following) <= level(block) and block not in unlikely)
            or (isinstance(following, Listing) and block.text.endswith((":", "：")))
        ):
            following = block
            yield block
        else:
            following = None


def _headline(blocks: list[Block], kept: set[Block]) -> list[Block]:
    """The last `<h1>` before a text whose sections or code would otherwise stand under no heading."""
    levels = set(map(level, kept))
    if 1 in levels or (levels == {0} and all(isinstance(block, Paragraph) for block in kept)):
        return []
    before = [0, *accumulate(len(block.text) * (block in kept) for block in blocks)]
    opening = (block for block, upto in zip(blocks, before, strict=False) if upto <= before[-1] / 4)
    return [block for block in opening if level(block) == 1 and not is_links(block)][-1:]


def _echoes(blocks: list[Block]) -> Iterator[Block]:
    """What a style sheet shows only once: a copy for each width of screen, or an item's own number."""
    texts = [block.text for block in blocks]
    for n, block in enumerate(blocks):
        if not isinstance(block, Paragraph):
            continue
        nests = block.box.nests
        if nests and nests[-1].marker == f"{block.text}. " and n + 1 < len(blocks):
            if blocks[n + 1].box.nests == nests:
                yield block
            continue
        for start in range(max(n - LONGEST_ECHO, 0), n):
            end = 2 * n - start
            # The cells of a grid and the lines of a verse may well repeat, but not with a heading or a link.
            if texts[start:n] == texts[n:end] and any(level(one) or is_links(one) for one in blocks[n:end]):
                yield from blocks[n:end]


def _without_empty_sections(blocks: list[Block], kept: set[Block]) -> list[Block]:
    """Without the headings whose text is all gone."""
    found: list[Block] = []
    is_after_gap = False
    for block in reversed(blocks):
        is_empty = level(block) > 1 and is_after_gap and (not found or 0 < level(found[-1]) <= level(block))
        is_after_gap = block not in kept or (is_empty and not is_links(block))
        if not is_after_gap:
            found.append(block)
    return found[::-1] or [block for block in blocks if block in kept]
