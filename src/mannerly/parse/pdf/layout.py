"""From a PDF page's lines to its paragraphs. Lines stay lines, since a table or a listing may need them."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from mannerly.parse.pdf.hyphens import BREAK

PARAGRAPH_GAP = 0.25
"""In lines' heights, beyond the page's usual gap."""
WIDEST_USUAL_GAP = 1.0
LONGEST_STAMP = 50
MARGIN = 0.1

_LIGATURES = {0xFB00: "ff", 0xFB01: "fi", 0xFB02: "fl", 0xFB03: "ffi", 0xFB04: "ffl"}
_UNSEEN = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\xad\uffff]")


class Line(NamedTuple):
    """Its measures count up from the foot of the page."""

    text: str
    top: float
    bottom: float
    height: float


def page_text(lines: Sequence[Line]) -> str:
    gaps = [(above.bottom - below.top) / max(below.height, 1) for above, below in pairwise(lines)]
    usual = median_low([gap for gap in gaps if -1 < gap < WIDEST_USUAL_GAP] or [0])
    # A step up the page is the start of another column.
    breaks = ["\n\n" if gap > usual + PARAGRAPH_GAP or gap < -2 else "\n" for gap in gaps]
    text = "".join(before + line.text.strip() for before, line in zip(["", *breaks], lines, strict=False))
    return _UNSEEN.sub("", text.replace("\x02", BREAK)).translate(_LIGATURES)


def is_only_stamped(lines: Sequence[Line], page_height: float) -> bool:
    """Whether it has next to no text, or none outside the margins where courts and libraries stamp a scan."""
    inside = (line for line in lines if MARGIN < line.bottom / max(page_height, 1) < 1 - MARGIN)
    return sum(len(line.text.strip()) for line in inside) < LONGEST_STAMP
