"""A job's rows. They are taken from the stored pages each time, so a fixed selector costs no request."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import get_args

from mannerly.errors import UsageError
from mannerly.export import chunk_rows
from mannerly.export.columns import Row, with_change, with_column, with_file
from mannerly.export.differences import Change, Version, differences
from mannerly.export.extract_function import Extract
from mannerly.export.source_rows import SourceRows, Text
from mannerly.export.texts import texts
from mannerly.job import Source
from mannerly.parse.view import document_of
from mannerly.pool.workers import Pool
from mannerly.rules.expect import Counts
from mannerly.store import Database, deliveries, listings, pages
from mannerly.store.jobs import StoredJob
from mannerly.store.pages import StoredPage

__all__ = ["Extract", "Row", "Rows", "SourceRows", "Text"]

log = logging.getLogger(__name__)


class Rows:
    """Iterate it once for the rows. Afterwards each of `sources` has its tally.

    `text` adds each page's main text. With `since`, the rows are those that were added, changed or dropped
    after that moment, and with `as_of` what the job as it is now makes of the pages that it had then.
    `files` has the saved file of each download's URL. A `pool` takes the text.
    `links` keeps links and images in it, and `chunks` gives a row for each piece of so many characters.
    """

    def __init__(
        self,
        db: Database,
        stored: StoredJob,
        *,
        text: Text | None = None,
        since: float | None = None,
        as_of: float | None = None,
        extract: Extract | None = None,
        files: Mapping[str, str] | None = None,
        pool: Pool | None = None,
        links: bool = False,
        chunks: int | None = None,
    ) -> None:
        if text is not None and text not in get_args(Text):
            raise UsageError(f"{text!r} is not a kind of text. Choose {' or '.join(get_args(Text))}.")
        if links and text == "plain":
            raise UsageError("Plain text has no links. Ask for markdown, or leave out the links.")
        if chunks is not None:
            chunk_rows.check_size(chunks)
            if extract:
                raise UsageError(
                    "Chunks are cut from a page's text, so they do not go with an extract function."
                )
        text = text or ("markdown" if links or chunks else None)
        self._links, self._chunks = links, chunks
        self.db, self.stored, self.text, self.since, self._extract = db, stored, text, since, extract
        self.sources = {source_id: self._maker(entry.source) for source_id, entry in stored.sources.items()}
        self._as_of, self._files, self._pool = as_of, files, pool
        self.count = 0
        self.held = deliveries.Held()
        """The pages that have given something so far."""

    def __iter__(self) -> Iterator[Row]:
        for row in self.found():
            self.count += 1
            yield row if self._files is None else with_file(row, self._files)

    def found(self) -> Iterator[Row]:
        for source_id, maker in self.sources.items():
            if self.since is None:
                yield from self._present(source_id, maker)
            else:
                yield from self._changes(source_id, maker, self.since)

    @property
    def has_changes(self) -> bool:
        """Whether each row says how it has changed."""
        return self.since is not None

    def pages(self) -> Iterator[StoredPage]:
        """Instead of the rows: the pages themselves, whether `match` takes them or not."""
        for source_id, maker in self.sources.items():
            if self.since is None:
                found = self._pages(source_id, with_bodies=True)
            else:
                found = pages.changed_since(self.db, source_id, self.since, with_bodies=True)
            for page in found:
                if not maker.excludes(page.url):
                    self.count += 1
                    self.held.add(page.task_id)
                    yield page

    def tally_source(self, source_id: int) -> None:
        deque(self._present(source_id, self.sources[source_id]), maxlen=0)

    def tally(self) -> None:
        """Take the tallies without the rows."""
        deque(self, maxlen=0)

    @property
    def counts(self) -> Counts:
        """Once it has been iterated."""
        return Counts(self.count, {maker.source.name: maker.filled for maker in self.sources.values()})

    @property
    def has_open_columns(self) -> bool:
        return any(maker.has_open_columns for maker in self.sources.values())

    def sample_rows(self) -> list[Row]:
        """For each source, a row that shows its known columns and their types."""
        found = [maker.sample_row() for maker in self.sources.values()]
        if self._files is not None:
            found = [with_column(row, "file", "") for row in found]
        return [with_change(row, Change.ADDED) for row in found] if self.has_changes else found

    def record(self, place: str) -> list[str]:
        """Have the store remember where the rows so far have gone. Returns the URLs taken down meanwhile."""
        # In this order, any takedown either is seen here or names the export in its receipt.
        deliveries.record(self.db, "export", place, self.stored.job.name, self.held)
        return deliveries.taken_down(self.db, self.held)

    @contextmanager
    def streaming_to(self, place: str) -> Iterator[None]:
        """A stream is on record even if it breaks off, since what was read stays read."""
        try:
            yield
        finally:
            for url in self.record(place):
                log.warning("%s was taken down during the export. Delete its rows.", url)

    def _maker(self, source: Source) -> SourceRows:
        return SourceRows(source, self.text, self._extract, links=self._links, chunks=self._chunks)

    def _pages(self, source_id: int, *, with_bodies: bool) -> Iterator[StoredPage]:
        if self._as_of is None:
            return pages.of_source(self.db, source_id, with_bodies=with_bodies)
        return pages.still_wanted_of(self.db, source_id, self._as_of, with_bodies=with_bodies)

    def _present(self, source_id: int, maker: SourceRows) -> Iterator[Row]:
        self._read_listings(source_id, maker, self._as_of)
        for task_id, row in self._rows(maker, self._pages(source_id, with_bodies=maker.needs_bodies)):
            self._hold(maker, task_id, row)
            yield row

    def _hold(self, maker: SourceRows, task_id: int, row: Row) -> None:
        """Note the pages that a row came from, its listing too, so that a takedown can name this export."""
        self.held.add(task_id)
        if maker.listings and (joined := maker.listings.of(str(row["url"]))):
            self.held.add(joined.task_id)

    def _read_listings(self, source_id: int, maker: SourceRows, moment: float | None) -> None:
        self._join(source_id, maker, lambda task_ids: pages.among(self.db, source_id, task_ids, moment))

    def _join(
        self, source_id: int, maker: SourceRows, read: Callable[[list[int]], Iterable[StoredPage]]
    ) -> None:
        """`read` gives the pages of a listing's tasks, in their order."""
        if not maker.listings:
            return
        for url, target in listings.redirects(self.db, source_id):
            maker.listings.redirect(url, target)
        places = {one.task_id: one for one in maker.listings.in_order(listings.places(self.db, source_id))}
        for place in places.values():
            maker.listings.expect(place)
        for page in read(list(places)):
            maker.listings.read(places[page.task_id], document_of(page.view()).content)

    def _rows(self, maker: SourceRows, found: Iterable[StoredPage]) -> Iterator[tuple[int, Row]]:
        """Each with the id of its page's task."""
        if self.text and self._pool and not self._pool.is_here:
            for page, text in texts(
                self._pool, (one for one in found if maker.wants(one.url)), maker.text_options
            ):
                yield from ((page.task_id, row) for row in maker.of(page, text))
        else:  # the fields and the text then share one parse
            yield from ((page.task_id, row) for page in found for row in maker.of(page))

    def _versions(self, maker: SourceRows, found: Iterable[StoredPage]) -> Iterator[Version[tuple[int, Row]]]:
        return (
            Version(*maker.fingerprints_of(task_id, row), (task_id, row))
            for task_id, row in self._rows(maker, found)
        )

    def _changes(self, source_id: int, maker: SourceRows, since: float) -> Iterator[Row]:
        db, bodies = self.db, maker.needs_bodies
        for url in filter(maker.wants, pages.erased_since(db, source_id, since)):
            blank = dict.fromkeys(maker.sample_row())
            yield with_change(blank | {"url": url, "source": maker.source.name}, Change.DROPPED)

        # An item with a key may have moved to or from any page, and a listing may change any row.
        takes_all = bool(maker.key or maker.listings)
        self._read_listings(source_id, maker, None)

        def before() -> Iterator[Version[tuple[int, Row]]]:
            old = pages.as_of(db, source_id, since, with_bodies=bodies, only_changed=not takes_all)
            self._read_listings(source_id, earlier := self._maker(maker.source), since)
            return self._versions(earlier, old)

        if takes_all:
            new = pages.of_source(db, source_id, with_bodies=bodies)
        else:
            new = pages.changed_since(db, source_id, since, with_bodies=bodies)
        for change, (task_id, row) in differences(before, self._versions(maker, new)):
            self._hold(maker, task_id, row)
            yield with_change(row, change)
