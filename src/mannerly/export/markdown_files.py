"""A folder with a Markdown file for each page."""

from collections.abc import Iterator
from pathlib import Path

from mannerly.export.folder import write_folder
from mannerly.export.lines import json_line
from mannerly.export.names import file_name
from mannerly.export.rows import Row, Rows

FRONT_MATTER = ("url", "title", "author", "published")
"""Not `fetched_at`, so that a revisit changes a file only if its page says something new."""


def write_markdown_files(folder: Path, rows: Rows) -> int:
    """Returns their number. A page without text gets none."""

    def files() -> Iterator[tuple[str, bytes]]:
        last = None
        for row in rows:
            if row["text"] and row["url"] != last:  # each row of a page has all of its text
                yield file_name(last := str(row["url"]), "md"), _content(row)

    return write_folder(folder, "pages", rows, files())


def _content(row: Row) -> bytes:
    """The front matter's values are JSON, which is YAML too."""
    facts = b"".join(f"{name}: ".encode() + json_line(row[name]) for name in FRONT_MATTER if row.get(name))
    return b"---\n%b---\n\n%b\n" % (facts, str(row["text"]).encode(errors="replace"))
