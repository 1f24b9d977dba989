"""The text of any document: a page's main text, a PDF file's pages, a text file whole."""

from copy import copy
from dataclasses import dataclass, replace

from mannerly.parse import media
from mannerly.parse.document import Document
from mannerly.parse.html import Page, TooDeep
from mannerly.parse.maintext import MainText, extract
from mannerly.parse.media import Kind
from mannerly.parse.pdf import Pdf, Unreadable
from mannerly.text import counted

_NEVER_TEXT = ("image/", "audio/", "video/", "font/")


@dataclass(frozen=True, slots=True)
class TextOptions:
    """As for `maintext.extract`."""

    markdown: bool = True
    links: bool = False
    select: str | None = None
    drop: str | None = None
    chunks: int | None = None
    """The size of the pieces that the text is for."""


@dataclass(frozen=True, slots=True)
class NoText:
    why: str
    is_by_type: bool = False
    """No file of its type gives any."""
    is_expected: bool = False
    """Nobody looks for text in a picture, or for an article in an API's answer."""


@dataclass(frozen=True, slots=True)
class PartialText(MainText):
    lacks: str = ""


def text_of(document: Document, options: TextOptions) -> MainText | NoText:
    try:
        if page := document.page:
            return _of_page(page, options)
        if pdf := document.pdf:
            return _of_pdf(pdf)
    except TooDeep as error:
        return NoText(f"it could not be read: {error}")
    except Unreadable as error:
        return NoText(str(error))
    if document.kind is Kind.TEXT:
        return MainText(document.text)
    label = media.media_type(document.content_type)
    is_expected = document.kind is not Kind.OTHER or label.startswith(_NEVER_TEXT) or label.endswith("/xml")
    return NoText(f"neither HTML, PDF nor plain text: {label or 'of no known type'}", True, is_expected)


def texts_of(options: TextOptions, documents: list[Document]) -> list[MainText | NoText]:
    """Each is read as a copy, so that its tree is freed before the next is made."""
    return [text_of(copy(document), options) for document in documents]


def _of_page(page: Page, options: TextOptions) -> MainText | NoText:
    found = extract(
        page, markdown=options.markdown, links=options.links, select=options.select, drop=options.drop
    )
    if options.select and not found.text:
        return NoText(f"the source's text.select, {options.select!r}, matches no text")
    # The passages would double what a worker sends back.
    return found if options.chunks else replace(found, passages=[])


def _of_pdf(pdf: Pdf) -> MainText | NoText:
    """A scan often has a stamp or a cover in text, which must not pass for the whole."""
    scans = f"no text, only a picture, on {pdf.scans:,} of its {counted(len(pdf.pages), 'page')}"
    if pdf.scans * 2 > len(pdf.pages):
        return NoText(f"it is a scan, with {scans}")
    if not any(pdf.pages):
        return NoText("its pages have no text")
    facts = "\n\n".join(filter(None, pdf.pages)), pdf.title, pdf.author, pdf.created
    return PartialText(*facts, lacks=scans) if pdf.scans else MainText(*facts)
