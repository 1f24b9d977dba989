"""Save a job's downloads (images, PDF files and the like) as files."""

from collections.abc import Iterator
from pathlib import Path

from mannerly.export.folder import write_folder
from mannerly.export.names import extension_of, file_name
from mannerly.export.rows import Rows
from mannerly.parse import media
from mannerly.parse.media import Kind
from mannerly.store import Database
from mannerly.store.jobs import StoredJob


def save_downloads(db: Database, stored: StoredJob, folder: Path) -> dict[str, str]:
    """Save all but HTML pages and an API's JSON, whatever `match` says. Returns each URL's file."""
    rows, names = Rows(db, stored), dict[str, str]()
    has_api = any(source.kind == "api" for source in stored.job.source)

    def downloads() -> Iterator[tuple[str, bytes]]:
        for page in rows.pages():
            headers, body = page.headers, page.body
            kind = media.kind_of(headers.get("Content-Type", ""), body)
            if kind is not Kind.HTML and not (has_api and kind is Kind.JSON):
                names[page.url] = file_name(page.url, extension_of(page.url, headers))
                yield names[page.url], body

    write_folder(folder, "files", rows, downloads())
    return names
