"""Comments and other furniture that a page gives away by what it names its elements."""

import re
from collections import defaultdict
from collections.abc import Iterator

from mannerly.parse.maintext.blocks import Block, Box, Listing, level

_NAME = re.compile(
    r"(?<![a-z])(?:(?P<comments>[ck]omm?ent(?:s|aires?|arios?|are?|i)?)"
    r"|cookies?|consent|newsletter|related|share|sharing|modal|popup|breadcrumbs?|byline|caption"
    r"|advert(?:isement)?|promo|rating|toolbar)(?![a-z])",
    re.IGNORECASE,
)


def furniture(blocks: list[Block], voted: set[Block]) -> set[Block]:
    """The blocks to leave out. A name that covers most of the vote, or the headline, is a false alarm."""
    half = _length(voted) / 2
    comments: set[Block] = set()
    others: defaultdict[str, set[Block]] = defaultdict(set)
    for box in _boxes(blocks):
        if not (name := _NAME.search(box.names)):
            continue
        held = blocks[box.start : box.end]
        if any(level(block) == 1 for block in held):
            continue
        if name["comments"]:  # judged one at a time, for together they often outweigh the article
            comments.update(held if _length(voted.intersection(held)) <= half else ())
        elif box.tag != "section" and not any(isinstance(block, Listing) for block in held):
            others[name[0].lower()].update(held)  # a section's id is its heading: "Sharing state"
    return comments.union(*(held for held in others.values() if _length(held & voted) <= half))


def _boxes(blocks: list[Block]) -> Iterator[Box]:
    seen: set[Box] = set()
    for block in blocks:
        box: Box | None = block.box
        while box and box not in seen:
            seen.add(box)
            yield box
            box = box.parent


def _length(blocks: set[Block]) -> int:
    return sum(len(block.text) for block in blocks)
