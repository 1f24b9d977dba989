"""What surrounds a story: datelines, captions, teasers and lists of further reading.

The model also serves shops and listings, whose short lines and links are their text, so it gives such blocks
a middling chance everywhere. Where the text is a run of prose, they need a high one.
"""

from itertools import compress

import numpy as np

from mannerly.parse.maintext.blocks import Block, Paragraph, level
from mannerly.parse.maintext.features import Array
from mannerly.parse.maintext.model import Evidence

SHORTEST_PARAGRAPH = 80
SHORTEST_STORY = 400
LIKELY = 0.65
"""Links with such a chance are the entries of a listing."""
SURE = 0.85
CLEAR = 0.9
"""The mean chance of its prose, from which a text with sections is a story and no sales page."""


def surroundings(
    blocks: list[Block], kept: set[Block], chances: Array, evidence: Evidence, title: str
) -> set[Block]:
    """Empty if the page is no story."""
    shape, columns = evidence.shape, evidence.columns
    is_kept, is_text = np.array([block in kept for block in blocks]), columns["links"] <= 0.5
    is_prose = is_kept & is_text & (shape.sizes >= SHORTEST_PARAGRAPH) & (shape.levels == 0) & (chances > 0.5)
    prose = shape.sizes * is_prose
    whole = shape.sizes @ (is_kept & (is_text | (chances >= LIKELY)))
    if prose.sum() < max(SHORTEST_STORY, whole / 2):
        return set()
    first, last = np.flatnonzero(is_prose)[[0, -1]]
    body = kept.intersection(blocks[first : last + 1])
    is_unbroken = all(isinstance(block, Paragraph) and not level(block) for block in body)
    if not is_unbroken and chances @ prose < CLEAR * prose.sum():
        return set()
    start, end = shape.innermost(prose, 0.8)
    places = np.arange(len(blocks))
    is_apart = ((places < first) & (shape.levels == 0)) | (places > last)
    is_apart |= ((places < start) | (places >= end)) & (end - start > 1)
    is_apart |= (columns["in_figure"] > 0) | (columns["bylines"] > 0)
    # A sentence that is marked up like most of the prose is the story's own, however short.
    is_own = is_text & columns["stop"] & (shape.among_kin(prose) > prose.sum() / 2)
    doubtful = compress(blocks, (is_apart & ~is_own & (chances < SURE)).tolist())
    found: set[Block] = {block for block in doubtful if isinstance(block, Paragraph) and level(block) != 1}
    if is_unbroken:  # no section needs a heading above it, and the title says the same
        found.update(block for block in blocks[:first] if level(block) == 1 and block.text in title)
    return found
