"""One response's body, and what can be made of it. Each form is made once, when it is first asked for."""

from contextlib import suppress
from functools import cached_property

from mannerly.model import Headers
from mannerly.parse import charsets, media
from mannerly.parse.html import Page, TooDeep
from mannerly.parse.jsons import JsonDocument
from mannerly.parse.media import Kind
from mannerly.parse.pdf import Pdf, Unreadable, read_pdf
from mannerly.parse.xml import XmlDocument


class Document:
    """Its readers share the tree and the JSON, so none may change them."""

    def __init__(self, url: str, headers: Headers, body: bytes) -> None:
        """`body` is free of content codings."""
        self.url, self.headers, self.body = url, headers, body
        self.content_type = headers.get("Content-Type", "")

    @cached_property
    def kind(self) -> Kind:
        return media.kind_of(self.content_type, self.body)

    @cached_property
    def text(self) -> str:
        """The whole body, decoded as a browser would."""
        return charsets.decode(self.body, self.content_type, html=self.kind is Kind.HTML)[0]

    @property
    def page(self) -> Page | None:
        """None if it is not HTML. Raises `TooDeep` for markup past the parser's limits."""
        if isinstance(self._page, TooDeep):
            raise self._page
        return self._page

    @property
    def readable_page(self) -> Page | None:
        """None if it is not HTML, or is past the parser's limits."""
        return self._page if isinstance(self._page, Page) else None

    @property
    def json(self) -> JsonDocument:
        """Whatever its kind. Raises ValueError if it is not JSON."""
        if isinstance(self._json, ValueError):
            raise self._json
        return self._json

    @property
    def pdf(self) -> Pdf | None:
        """None if it is no PDF file. Raises `Unreadable` if it is locked, broken or past the limits."""
        if isinstance(self._pdf, Unreadable):
            raise self._pdf
        return self._pdf

    @property
    def file_rights(self) -> list[tuple[str, str]]:
        """What a readable PDF file says of its use, as meta tags would."""
        return self._pdf.rights if isinstance(self._pdf, Pdf) else []

    @cached_property
    def content(self) -> Page | JsonDocument | XmlDocument:
        """What fields are read from. A body that is no readable HTML, JSON or XML reads as an empty page."""
        if self.kind is Kind.JSON and isinstance(self._json, JsonDocument):
            return self._json
        if self.kind is not Kind.HTML and media.is_xml(self.content_type, self.body):
            with suppress(ValueError):
                return XmlDocument(self.body, self.url, self.content_type)
        return self.readable_page or Page(b"", self.url)

    @cached_property
    def _page(self) -> Page | TooDeep | None:
        try:
            return Page(self.body, self.url, self.content_type) if self.kind is Kind.HTML else None
        except TooDeep as error:
            return error

    @cached_property
    def _pdf(self) -> Pdf | Unreadable | None:
        is_labelled = media.media_type(self.content_type).endswith("pdf")
        is_pdf = is_labelled or self.body[:64].lstrip().startswith(b"%PDF-")
        try:
            return read_pdf(self.body) if is_pdf and self.kind is Kind.OTHER else None
        except Unreadable as error:
            return error

    @cached_property
    def _json(self) -> JsonDocument | ValueError:
        try:
            return JsonDocument(self.body, self.content_type)
        except ValueError as error:
            return error
