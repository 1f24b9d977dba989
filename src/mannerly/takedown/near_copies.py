"""Pages that say what a taken-down page said, in other bytes: its print view, or a mirror.

They are named and not erased, since similarity is for a person to judge. Corpora leave them out.
"""

import logging
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from mannerly.corpus.duplicates import DuplicateIndex, fingerprint
from mannerly.export.rows import SourceRows
from mannerly.parse.document import Document
from mannerly.parse.document_text import NoText, TextOptions, text_of
from mannerly.pool.ordered import batched, in_order
from mannerly.pool.workers import open_pool
from mannerly.store import Database, jobs, pages
from mannerly.store.pages import StoredPage
from mannerly.store.takedowns import Covered

MOST_COMPARED = 5000
"""Each costs as much as its text does, and a receipt should not take hours."""
WORTH_A_NOTICE = 500

log = logging.getLogger(__name__)


def fingerprints(db: Database, task_ids: list[int]) -> set[bytes]:
    """Of the text of every version of these tasks' pages."""
    return {found for _, found in _fingerprinted(db, task_ids, every_version=True)}


def search(db: Database, erased: set[bytes], task_ids: list[int]) -> list[Covered]:
    """Those of these tasks whose page is like an erased text."""
    with TemporaryDirectory() as folder, DuplicateIndex(Path(folder, "erased.db")) as index:
        for one in erased:
            index.add("", one)
        found = _fingerprinted(db, task_ids, every_version=False)
        return [Covered(page.task_id, page.url) for page, theirs in found if index.find(theirs)]


def _fingerprinted(
    db: Database, task_ids: list[int], *, every_version: bool
) -> Iterator[tuple[StoredPage, bytes]]:
    if len(task_ids) >= WORTH_A_NOTICE:
        log.warning(f"Reading the text of {len(task_ids):,} pages, to find near copies.")
    options = {
        source_id: SourceRows(entry.source, "markdown").text_options
        for name in jobs.names(db)
        for source_id, entry in jobs.find(db, name).sources.items()
    }
    found = pages.of_tasks(db, task_ids, every_version=every_version)
    items = ((page, options.get(source_id, TextOptions())) for source_id, page in found)
    batches = ((batch, batch) for batch in batched(items, lambda item: len(item[0].packed or b"")))
    with open_pool(len(task_ids)) as pool:
        for batch, results in in_order(pool, _fingerprint_each, batches, lambda _: None):
            yield from ((page, one) for (page, _), one in zip(batch, results, strict=True) if one)


def _fingerprint_each(items: list[tuple[StoredPage, TextOptions]]) -> list[bytes | None]:
    texts = (text_of(Document(page.url, page.headers, page.body), options) for page, options in items)
    return [
        None if isinstance(one, NoText) or not one.text.strip() else fingerprint(one.text) for one in texts
    ]
