"""From a PDF page's lines to its paragraphs. Lines stay lines, since a table or a listing may need them."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

PARAGRAPH_GAP = 0.25
"""In lines' heights, beyond the page's usual gap."""
WIDEST_USUAL_GAP = 1.0

_LIGATURES = {0xFB00: "ff", 0xFB01: "fi", 0xFB02: "fl", 0xFB03: "ffi", 0xFB04: "ffl"}
# PDFium joins a word that a hyphen broke over two lines, and leaves a mark there.
_BREAK = re.compile("[\x02\ufffe]")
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
    return _UNSEEN.sub("", _BREAK.sub(_hyphen, text)).translate(_LIGATURES)


def _hyphen(mark: re.Match[str]) -> str:
    """It stays before a capital or a digit, as in "Rhine-Main" and "UTF-8"."""
    after = mark.string[mark.end() : mark.end() + 1]
    before = mark.string[mark.start() - 1 : mark.start()]
    return "" if after.islower() or (after.isupper() and before.isupper()) else "-"
