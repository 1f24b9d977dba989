"""The process that reads one PDF file from standard input. It prints a `Pdf` as JSON, or why it cannot."""

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import asdict
from io import BytesIO
from typing import Any

import pypdfium2 as pdfium
from pypdf import PdfReader
from pypdf.errors import PyPdfError
from pypdf.generic import NullObject, StreamObject

from mannerly.parse.pdf import MOST_CHARACTERS, MOST_MEMORY, MOST_PAGES, MOST_SECONDS, Pdf, Unreadable, xmp
from mannerly.parse.pdf.layout import Line, page_text

LONGEST_STAMP = 50

_MAY_COPY = 1 << 4  # ISO 32000-1, table 22
_DAY = re.compile(r"(?:D:)?(\d{4})(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")


def read(body: bytes) -> Pdf:
    try:
        with pdfium.PdfDocument(body) as document:
            return _read(document)
    except pdfium.PdfiumError as error:
        is_locked = error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
        raise Unreadable("it is locked with a password" if is_locked else "it is a broken PDF file") from None
    except PyPdfError:
        raise Unreadable("its rights metadata is broken") from None


def _read(document: Any) -> Pdf:
    if not pdfium.raw.FPDF_GetDocUserPermissions(document) & _MAY_COPY:
        raise Unreadable("it is locked against copying its text")
    if len(document) > MOST_PAGES:
        raise Unreadable(f"it has more than {MOST_PAGES:,} pages")
    pages, scans, size = [], 0, 0
    for page in document:
        pages.append(page_text(list(_lines(page))))
        scans += len(pages[-1]) < LONGEST_STAMP and _is_a_picture(page)
        page.close()
        if (size := size + len(pages[-1])) > MOST_CHARACTERS:
            raise Unreadable(f"it has more than {MOST_CHARACTERS:,} characters")
    title, author, created = (_fact(document, name) for name in ("Title", "Author", "CreationDate"))
    day = _DAY.match(created or "")
    return Pdf(
        pages, scans, title, author, "-".join(day.groups()) if day else None, xmp.rights(_xmp(document))
    )


def _is_a_picture(page: Any) -> bool:
    width, height = page.get_size()
    boxes = (image.get_bounds() for image in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
    return bool(
        sum((right - left) * (top - bottom) for left, bottom, right, top in boxes) > width * height / 2
    )


def _fact(document: Any, name: str) -> str | None:
    try:
        return " ".join(document.get_metadata_value(name).split()) or None
    except UnicodeDecodeError:
        return None


def _lines(page: Any) -> Iterator[Line]:
    """In the order in which the file draws them, which is how its maker laid out the columns."""
    text_page, at = page.get_textpage(), 0
    for text in text_page.get_text_range(errors="replace").split("\r\n"):
        size = len(text.encode("utf-16-le")) // 2
        places = (at + len(text) - len(text.lstrip()), at + size - 1 - len(text) + len(text.rstrip()))
        at += size + 2
        if text.strip():
            first, last = (_box(text_page, place) for place in places)
            yield Line(text, top=first[3], bottom=last[1], height=first[3] - first[1])


def _box(text_page: Any, place: int) -> tuple[float, ...]:
    index = pdfium.raw.FPDFText_GetCharIndexFromTextIndex(text_page, place)
    return tuple(text_page.get_charbox(index, loose=True)) if index >= 0 else (0.0,) * 4


def _xmp(document: Any) -> bytes:
    """The file's own, not that of a picture in it. PDFium cannot give it, so pypdf reads a repaired copy."""
    copy = BytesIO()
    document.save(copy, flags=pdfium.raw.FPDF_REMOVE_SECURITY)
    stream = PdfReader(copy).root_object.get("/Metadata", NullObject()).get_object()
    return stream.get_data() if isinstance(stream, StreamObject) else b""


def _limit_resources() -> None:
    """The limit on time also ends this process if its parent is killed."""
    if sys.platform == "linux":
        import resource

        for kind, most in ((resource.RLIMIT_AS, MOST_MEMORY), (resource.RLIMIT_CPU, MOST_SECONDS)):
            if not 0 <= resource.getrlimit(kind)[0] <= most:
                resource.setrlimit(kind, (most, most))


if __name__ == "__main__":
    _limit_resources()
    try:
        print(json.dumps(asdict(read(sys.stdin.buffer.read()))))
    except Unreadable as why:
        print(json.dumps(str(why)))
