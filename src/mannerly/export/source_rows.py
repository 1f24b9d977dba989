"""One source's pages as rows: a row a page, by the job's fields, or by a user's function."""

import logging
from collections.abc import Iterator
from typing import Literal
from zlib import crc32

from mannerly.export import chunk_rows
from mannerly.export.columns import Row, with_chunk, with_column
from mannerly.export.differences import fingerprint
from mannerly.export.extract_function import Extract, call_extract
from mannerly.export.listings import Listings
from mannerly.export.tally import Tally
from mannerly.job import Source
from mannerly.parse.document_text import NoText, PartialText, TextOptions, text_of
from mannerly.parse.fields import ROW_COLUMNS, Extractor, Record, set_apart
from mannerly.parse.maintext import MainText
from mannerly.parse.pagers.moves import without_first_page
from mannerly.parse.view import PageView, document_of
from mannerly.rules.expect import Filled
from mannerly.rules.scope import url_patterns
from mannerly.store.pages import StoredPage
from mannerly.units import iso_time

Text = Literal["plain", "markdown"]

PAGE_COLUMNS = ("url", "source", "status", "fetched_at", "content_type", "title", "sha256")
MOST_FIELDS = 1000
"""Whose counts a run keeps. An API's items may have any keys."""

log = logging.getLogger(__name__)


class SourceRows:
    """For one pass over the pages, since it remembers the keys. A `function` replaces the job's fields."""

    def __init__(
        self,
        source: Source,
        text: Text | None = None,
        function: Extract | None = None,
        *,
        links: bool = False,
        chunks: int | None = None,
    ) -> None:
        self.source, self._text, self._function, self._chunks = source, text, function, chunks
        select, drop = (source.text.select, source.text.drop) if source.text else (None, None)
        self.text_options = TextOptions(text == "markdown", links, select, drop, chunks)
        self.tally = Tally()
        self._matches = (
            url_patterns(source.extract.match) if source.extract and source.extract.match else None
        )
        self._excluded = url_patterns(source.exclude) if source.exclude else None
        # A piece of a page belongs to none of the page's items.
        is_of_items = chunks and source.extract and source.extract.each
        self._extract = extract = None if function or is_of_items else source.extract
        self.extractor = extract.extractor() if extract and (extract.fields or extract.each) else None
        joined = self.extractor.joined_rules if self.extractor else ()
        self.listings = Listings(source, joined) if joined else None
        """To be filled before any row is made."""
        self._is_whole_page = not (self.extractor or function)
        self._only_details = _has_rows_in_details_only(source)
        self.key = extract.key if extract else None
        self._keys: set[bytes] = set()
        self._listed: set[bytes] = set()
        self._told: set[NoText] = set()

    @property
    def is_by_page(self) -> bool:
        """Whether each page's rows are the same whatever other pages there are."""
        return not (
            self.key
            or self.listings
            or (self._extract and self._extract.each and self.source.kind == "pages")
        )

    @property
    def needs_bodies(self) -> bool:
        return bool(self.extractor or self._function or self._text)

    @property
    def has_open_columns(self) -> bool:
        """Whether only the rows themselves tell their keys, as with an API's items."""
        return bool(self._function or (self.extractor and not self.extractor.names))

    @property
    def filled(self) -> Filled:
        names = [*(self.extractor.names if self.extractor else ()), *self.tally.filled][:MOST_FIELDS]
        return Filled(self.tally.records, {name: self.tally.filled[name] for name in names})

    def sample_row(self) -> Row:
        """A row with every known column, and in each a value of its type, or None if any may come."""
        row: Row = dict.fromkeys(ROW_COLUMNS, "")
        if self._is_whole_page:
            row = {**dict.fromkeys(PAGE_COLUMNS, ""), "status": 0}
        for name, rule in self._extract.fields.items() if self._extract else ():
            is_text = rule.type == "date" or (rule.css and not rule.path)
            value = 0.0 if rule.type == "number" else "" if is_text else None
            row[name] = 0 if rule.is_counted else [value] if rule.list else value
        row = self._with_text(row, MainText("", "", "", "")) if self._text else row
        return with_chunk(row, chunk_rows.SAMPLE_ROW) if self._chunks else row

    def excludes(self, url: str) -> bool:
        return self._excluded is not None and self._excluded(url) and url not in self.source.start

    def wants(self, url: str) -> bool:
        return not self.excludes(url) and (self._matches is None or self._matches(url))

    def of(self, page: StoredPage, text: MainText | NoText | None = None) -> Iterator[Row]:
        """`text` is the page's, if a worker has taken it already."""
        if not self.wants(page.url) or (self._only_details and not page.depth):
            return
        self.tally.pages += 1
        view = page.view() if self.needs_bodies else None
        rows = list(self._rows(page, view))
        if rows and view and self._text:
            text = text or text_of(document_of(view), self.text_options)
            self._warn_of_missing_text(page.url, text)
            rows = [self._with_text(row, text if isinstance(text, MainText) else None) for row in rows]
        for row in rows:
            if (key := self._key_of(row)) not in self._keys:
                if key:
                    self._keys.add(key)
                self.tally.rows += 1
                self.tally.digest += crc32(repr([row[name] for name in row if name != "fetched_at"]).encode())
                if not self._chunks:
                    yield row
                elif isinstance(text, MainText):
                    pieces = chunk_rows.columns(self.source.name, page.url, text, self._chunks)
                    yield from (with_chunk(row, piece) for piece in pieces)

    def fingerprints_of(self, task_id: int, row: Row) -> tuple[bytes, bytes]:
        """The row's identity and its content, as a `Version` has them."""
        ignored = (*ROW_COLUMNS, "sha256") if self._is_whole_page and self._text else ROW_COLUMNS
        content = fingerprint({name: value for name, value in row.items() if name not in ignored})
        if self._chunks:
            return fingerprint(row["id"]), content
        is_one_of_many = self._function or (self._extract and self._extract.each)
        place = (row["url"], content) if is_one_of_many else (task_id,)  # many POSTs may share a URL
        return self._key_of(row) or fingerprint(*place), content

    def _warn_of_missing_text(self, url: str, text: MainText | NoText) -> None:
        if isinstance(text, PartialText):
            log.warning("%s has %s.", url, text.lacks)
        elif isinstance(text, NoText) and not (text.is_expected or text in self._told):
            others = ". Others of its type are not named" if text.is_by_type else ""
            log.warning("%s gave no text: %s%s.", url, text.why.rstrip("."), others)
            if text.is_by_type:
                self._told.add(text)

    def _with_text(self, row: Row, found: MainText | None) -> Row:
        """A field of the user's that is named `author` or `published` stays as it is."""
        facts = {"author": found and found.author, "published": found and found.published}
        if self._is_whole_page:
            row = row | {"title": row["title"] or (found and found.title)}  # a PDF file's is not stored
        row = row | {name: value for name, value in facts.items() if name not in row}
        return with_column(row, "text", found and found.text)

    def _key_of(self, row: Row) -> bytes | None:
        if not self.key:
            return None
        is_set_apart = self.key in ROW_COLUMNS or (self._text and self.key == "text")
        value = row.get(f"item_{self.key}" if is_set_apart else self.key)
        return None if value is None else fingerprint(value)

    def _rows(self, page: StoredPage, view: PageView | None) -> Iterator[Row]:
        fetched_at = iso_time(page.fetched_at)
        common: Row = {"url": page.url, "source": self.source.name, "fetched_at": fetched_at}
        if view and self._function:
            yield from (common | set_apart(values) for values in call_extract(self._function, view))
        elif view and self.extractor:
            yield from (common | record.values for record in self._records(self.extractor, view))
        else:
            values = page.url, self.source.name, page.status, fetched_at, page.media_type or None
            yield dict(zip(PAGE_COLUMNS, (*values, page.title, page.digest.hex()), strict=True))

    def _records(self, extractor: Extractor, page: PageView) -> Iterator[Record]:
        joined = self.listings.values_of(page.url) if self.listings else None
        records = list(extractor.records(document_of(page).content, joined))
        if records and self._extract and self._extract.each and self.source.kind == "pages":
            # A link back to ?page=1 gives the first page a second URL, with the same items.
            alias = fingerprint(without_first_page(page.url), [record.values for record in records])
            if alias in self._listed:
                return
            self._listed.add(alias)
        for record in records:
            self.tally.note(page.url, record)
            yield record


def _has_rows_in_details_only(source: Source) -> bool:
    """An API's listing only leads to the rows, unless `match` or `each` says that it has them."""
    extract = source.extract
    if not source.follow_items or (extract and extract.match):
        return False
    return not (extract and extract.each in [table.each for table in source.follow_items])
