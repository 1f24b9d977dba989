"""A PDF page's lines, with what PDFium's plain text leaves out or turns round."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import pypdfium2 as pdfium

from mannerly.parse.pdf.layout import Line

RAISED = 0.25
"""In heights of the character before."""

_LAST_DIGITS = re.compile(r"(?<=[\d)])[-−]?\d{1,3}(?!\d)")
_RIGHT_TO_LEFT = re.compile("[\u05d0-\u05ea\u0620-\u065f\u066e-\u06d3]{2,}")


class _Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float


def lines_of(page: Any) -> Iterator[Line]:
    """In the order in which the file draws them, which is how its maker laid out the columns."""
    text_page, at = page.get_textpage(), 0
    for text in text_page.get_text_range(errors="replace").split("\r\n"):
        box = partial(_box, text_page, at)
        size = len(text.encode("utf-16-le")) // 2
        at += size + 2
        if text.strip():
            first = box(len(text) - len(text.lstrip()))
            last = box(size - 1 - len(text) + len(text.rstrip()))
            if size == len(text):  # else PDFium counts its places differently
                text = _with_exponents(_in_reading_order(text, box), box)
            yield Line(text, top=first.top, bottom=last.bottom, height=first.top - first.bottom)


def _in_reading_order(text: str, box: Callable[[int], _Box]) -> str:
    """PDFium gives some Arabic words from left to right, as in files that Chromium prints."""

    def turned(word: re.Match[str]) -> str:
        return word[0][::-1] if box(word.start()).right <= box(word.end() - 1).left + 1 else word[0]

    return _RIGHT_TO_LEFT.sub(turned, text)


def _with_exponents(text: str, box: Callable[[int], _Box]) -> str:
    """Or ten to the sixth would read 106."""

    def marked(digits: re.Match[str]) -> str:
        for place in range(*digits.span()):
            base, own = box(place - 1), box(place)
            if own.left > base.left and own.bottom - base.bottom > RAISED * (base.top - base.bottom) > 0:
                return f"{text[digits.start() : place]}^{text[place : digits.end()]}"
        return digits[0]

    return _LAST_DIGITS.sub(marked, text)


def _box(text_page: Any, line_start: int, place: int) -> _Box:
    index = pdfium.raw.FPDFText_GetCharIndexFromTextIndex(text_page, line_start + place)
    return _Box(*text_page.get_charbox(index, loose=True)) if index >= 0 else _Box(0, 0, 0, 0)
