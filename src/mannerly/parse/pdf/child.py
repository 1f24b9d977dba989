"""The process that reads one PDF file from standard input. It prints a `Pdf` as JSON, or why it cannot."""

import json
import re
import sys
from dataclasses import asdict
from io import BytesIO
from typing import Any

import pypdfium2 as pdfium
from pypdf import PdfReader
from pypdf.errors import PyPdfError
from pypdf.generic import NullObject, StreamObject

from mannerly.parse.pdf import (
    MOST_CHARACTERS,
    MOST_MEMORY,
    MOST_PAGES,
    MOST_SECONDS,
    Pdf,
    Unreadable,
    hyphens,
    xmp,
)
from mannerly.parse.pdf.layout import is_only_stamped, page_text
from mannerly.parse.pdf.lines import lines_of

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
    document.init_forms()
    for number in range(len(document)):
        lines = list(lines_of(page := _with_form_values(document, number)))
        pages.append(page_text(lines))
        scans += is_only_stamped(lines, page.get_height()) and _is_a_picture(page)
        page.close()
        if (size := size + len(pages[-1])) > MOST_CHARACTERS:
            raise Unreadable(f"it has more than {MOST_CHARACTERS:,} characters")
    title, author, created = (_fact(document, name) for name in ("Title", "Author", "CreationDate"))
    day = _DAY.match(created or "")
    return Pdf(
        hyphens.resolved(pages),
        scans,
        title,
        author,
        "-".join(day.groups()) if day else None,
        xmp.rights(_xmp(document)),
    )


def _with_form_values(document: Any, number: int) -> Any:
    page = document[number]
    if not document.formenv:
        return page
    page.flatten()
    page.close()
    return document[number]


def _is_a_picture(page: Any) -> bool:
    width, height = page.get_size()
    images = page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])
    return bool(sum(map(_area, images)) > width * height / 2)


def _area(image: Any) -> float:
    """On the page. Its bounds are in the units of the form objects that it lies in."""
    left, bottom, right, top = image.get_bounds()
    area: float = (right - left) * (top - bottom)
    while image := image.container:
        matrix = image.get_matrix()
        area *= abs(matrix.a * matrix.d - matrix.b * matrix.c)
    return area


def _fact(document: Any, name: str) -> str | None:
    try:
        return " ".join(document.get_metadata_value(name).split()) or None
    except UnicodeDecodeError:
        return None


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
