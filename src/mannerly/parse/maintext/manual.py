"""Manuals are kept whole: their short lines, terms and lists of links are text too."""

import re
from itertools import accumulate

from mannerly.parse.maintext.blocks import (
    CODE,
    Block,
    Box,
    Layout,
    Listing,
    Paragraph,
    is_links,
    length,
    level,
)
from mannerly.parse.maintext.declared import Declared
from mannerly.parse.maintext.dom import set_of

TECHNICAL = 0.25
"""The share of a text that is code, terms, or sentences with code in them, from which it is a manual."""
FEWEST_ENTRIES = 10
"""Headings that can be linked to, from which a text is a reference."""
MAX_LINKED = 0.4
MAX_OPENING = 40
"""Blocks within which a headline shows where the menus end."""
MAX_BESIDE_STEPS = 12
"""Letters: enough for "section" or "page", and too few for a sentence."""
MAX_LABEL = 300
"""Characters outside links, up to which a box that is named as navigation is believed to be that."""

_NEVER_CONTENT = set_of(
    """
    navheader navfooter ttc navbox vertical-navbox catlinks printfooter noprint ambox md-source-file
    md-feedback tabbed-labels theme-doc-toc-mobile feedback--title feedback--response td-page-meta__lastmod
    """
)
_NAVIGATION = re.compile(
    r"(?<![a-z])(?:toc|contents topic|[a-z]{0,4}nav|navbar|navigation|navpath|navlinks?|menu"
    r"|breadcrumbs?|sidebar|footer|pager|pagination|quickview|toplang|banner|dropdown)(?![a-z])",
    re.IGNORECASE,
)
_LABELS = re.compile(
    r"(?:^|\s)(?:(?:copyright-)?footer|contentinfo|toc|tablist|navigation|search|breadcrumbs?)"
    r"(?:\s|$)"
)
_CONTENTS = re.compile(
    r"^\S+(?: \S+)?$|contents|topics|sections|(?:on|in) this|(?:jump|skip|go) to|links", re.IGNORECASE
)
_STEP = re.compile(r"\b(?:next|prev|previous|up|home|top|contents|index)\b|[«»←→]", re.IGNORECASE)


def whole(layout: Layout, boxes: list[Box]) -> list[Block]:
    """All that the boxes hold, but for tables of contents and the links from page to page."""
    furniture = _furniture(layout, boxes[-1])
    return [block for box in boxes for block in layout.within(box) if block not in furniture]


def marked_main(layout: Layout) -> Box | None:
    """The box that the page calls its main content, unless it calls several so."""
    marked = [box for box in layout.boxes if box.tag == "main" or box.role == "main"]
    return marked[0] if marked and marked[-1].end <= marked[0].end else None


def box_of(declared: Declared, layout: Layout, box: Box, kept: list[Block]) -> Box | None:
    """The box to keep whole, if a page of unknown make is a manual. `box` holds what the model has `kept`."""
    technical = length(list(filter(_is_technical, kept)))
    is_technical = technical >= TECHNICAL * length(kept)
    if "og:title" in declared.metas:  # a page that is made to be shared is seldom a bare document
        return box if is_technical else None
    is_plain = sum(one.tag == "div" for one in layout.boxes) < len(layout.blocks) / 2
    entries = sum(bool(level(block) and block.anchor) for block in layout.within(box))
    is_advertised = declared.items or ("description" in declared.metas and not technical)
    if (is_plain and is_technical) or (entries >= FEWEST_ENTRIES and not is_advertised):
        return _widened(layout, box)
    return box if is_plain or is_technical else None


def _widened(layout: Layout, box: Box) -> Box:
    """With the sections beside it, up to where the menus begin."""
    while (outer := box.parent) and box.tag not in ("article", "main") and box.role != "main":
        added = layout.blocks[outer.start : box.start] + layout.blocks[box.end : outer.end]
        if sum(block.linked for block in added) > MAX_LINKED * length(added):
            break
        box = outer
    return box


def _is_technical(block: Block) -> bool:
    if isinstance(block, Paragraph):
        return block.box.tag in ("dt", "dd") or CODE in [look.style for _, look in block.runs]
    return isinstance(block, Listing)


def _furniture(layout: Layout, root: Box) -> set[Block]:
    blocks = layout.blocks
    unlinked = [0, *accumulate(len(block.text) - block.linked for block in blocks)]
    linked = [0, *accumulate(block.linked for block in blocks)]
    jumps = [0, *accumulate(map(_is_jump, blocks))]
    listings = [0, *accumulate(isinstance(block, Listing) or level(block) == 1 for block in blocks)]
    found: set[Block] = set()
    reached = root.start
    for box in layout.boxes[root.index + 1 :]:
        start, end = box.start, box.end
        if start < reached or end > root.end:
            continue
        own, links = unlinked[end] - unlinked[start], linked[end] - linked[start]
        is_jumps = box.tag in ("ul", "ol", "dl") and 3 <= end - start == jumps[end] - jumps[start]
        is_contents = is_jumps and not (start and _leads_in(blocks[start - 1]))
        # A section's id is its heading, which may be "Navigation".
        may_be = listings[end] == listings[start] and not _is_section(box, blocks[start])
        is_named = may_be and (
            (own <= links and _NAVIGATION.search(box.names))
            or (own <= MAX_LABEL and _LABELS.search(box.names))
        )
        if is_contents or is_named or not _NEVER_CONTENT.isdisjoint(box.names.split()):
            found.update(blocks[start:end])
            reached = end
    inside = layout.within(root)
    headline = next((n for n, block in enumerate(inside[:MAX_OPENING]) if level(block) == 1), 0)
    found.update(filter(is_links, inside[:headline]), filter(_is_steps, inside))
    return found


def _is_section(box: Box, first: Block) -> bool:
    return (
        bool(box.heading)
        or box.tag in ("p", "dt", "dd", "li")
        or (bool(level(first)) and "sect" in f"{box.tag} {box.names}")
    )


def _leads_in(block: Block) -> bool:
    """Whether it is a sentence that the list after it completes, and no label of a table of contents."""
    return block.text.endswith(":") and not (level(block) or block.linked or _CONTENTS.search(block.text))


def _is_jump(block: Block) -> bool:
    """Whether it is no more than a link to a place on the same page, as in a table of contents."""
    if not isinstance(block, Paragraph) or block.linked < 0.7 * len(block.text):
        return False
    return all(look.href.startswith("#") and look.style != CODE for _, look in block.runs if look.href)


def _is_steps(block: Block) -> bool:
    """Whether it is a line such as "Previous | Up | Next"."""
    if not block.linked or len(block.text) > MAX_LABEL or level(block):
        return False
    steps = _STEP.findall(block.text)
    return (len(steps) >= 2 and (is_links(block) or _has_only_steps(block))) or (
        len(steps) == 1 and steps[0] == block.text
    )


def _has_only_steps(block: Block) -> bool:
    """Outside its links, as in "Next: Installing, Up: Overview"."""
    if not (isinstance(block, Paragraph) and _STEP.match(block.text)):
        return False
    unlinked = " ".join(text for text, look in block.runs if not look.href)
    return sum(map(str.isalpha, _STEP.sub("", unlinked))) <= MAX_BESIDE_STEPS
