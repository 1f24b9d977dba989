"""The main text of stored pages, taken here or on a pool's workers."""

from collections.abc import Iterable, Iterator
from functools import partial

from mannerly.parse.document import Document
from mannerly.parse.document_text import NoText, TextOptions, texts_of
from mannerly.parse.maintext import MainText
from mannerly.pool.ordered import DIED, batched, in_order
from mannerly.pool.workers import Pool
from mannerly.store import Database, overview
from mannerly.store.jobs import StoredJob
from mannerly.store.pages import StoredPage

PAGES_PER_PDF = 25
"""A PDF file costs at least as much as so many pages."""


def texts(
    pool: Pool, pages: Iterable[StoredPage], options: TextOptions
) -> Iterator[tuple[StoredPage, MainText | NoText]]:
    """In the pages' order."""
    batches = (  # as documents, so that a worker need not import the store
        (batch, [Document(page.url, page.headers, page.body) for page in batch])
        for batch in batched(pages, lambda page: len(page.packed or b""))
    )
    for batch, found in in_order(pool, partial(texts_of, options), batches, lambda _: NoText(DIED)):
        yield from zip(batch, found, strict=True)


def workload(db: Database, stored: StoredJob) -> int:
    """About how many pages' worth of text a job has, for the size of a pool."""
    counts = overview.counts_by_source(db, stored.id)
    return sum(
        counts[source_id]["pages"] * (PAGES_PER_PDF if entry.source.types else 1)
        for source_id, entry in stored.sources.items()
        if source_id in counts
    )
