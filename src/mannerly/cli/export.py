"""`mannerly export`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from mannerly.cli import streams, terminal
from mannerly.cli.options import JobName, Store, option, stored_job, switch
from mannerly.errors import UsageError
from mannerly.text import counted

if TYPE_CHECKING:
    from mannerly.export.rows import Rows

_FORMATS = (
    "The file. Its name says the format: .jsonl[.gz], .csv, .xlsx, .parquet or .warc[.gz]. "
    "A name that ends in / is a folder of Markdown files."
)
_SINCE = "Only what was added, changed or dropped after this time, or in the last 7d, 12h and so on."


def export(
    output: Annotated[str | None, option("FILE", _FORMATS, "--output", "-o")] = None,
    text: Annotated[
        Literal["plain", "markdown"] | None, option("plain|markdown", "Add each page's main text.", "--text")
    ] = None,
    links: Annotated[bool, switch("--links", "Keep links and images in the Markdown.")] = False,
    chunks: Annotated[
        int | None, option("N", "A row for each piece of the text, of at most N characters.")
    ] = None,
    files: Annotated[
        Path | None, option("DIR", "Save the downloads here, and add the column `file`.")
    ] = None,
    since: Annotated[str | None, option("TIME", _SINCE)] = None,
    changes: Annotated[
        str | None, option("READER", "Only what this reader, by any name you choose, has not had yet.")
    ] = None,
    workers: Annotated[
        int | None, option("N", "The most processes for the text. Default: one for each core.")
    ] = None,
    cluster: Annotated[str | None, option("ADDRESS", "Take the text on this Dask scheduler.")] = None,
    store: Store = None,
    job: JobName = None,
) -> None:
    """Write a job's rows: JSON Lines on standard output, or a file.

    \b
    Examples:
      mannerly export | head
      mannerly export -o prices.csv
      mannerly export --files images -o products.xlsx
      mannerly export --text markdown -o docs.parquet
      mannerly export --chunks 2000 -o chunks.jsonl
      mannerly export --links -o pages/
      mannerly export --since 2026-05-01
      mannerly export --changes search-index
    """
    from mannerly.export.changes import Changes
    from mannerly.export.downloads import save_downloads
    from mannerly.export.files import check_target, is_archive
    from mannerly.export.rows import Rows
    from mannerly.export.texts import workload
    from mannerly.gate.settings import Settings
    from mannerly.pool.workers import open_pool
    from mannerly.units import moment

    settings = Settings(workers=workers, cluster=cluster)
    if output and _is_folder(output):
        if since or changes is not None or text == "plain" or chunks is not None:
            raise UsageError(
                "A folder gets every page, whole, as Markdown. "
                "Leave out --since, --changes, --text and --chunks."
            )
        text = "markdown"
    elif output:
        check_target(Path(output))
    text = text or ("markdown" if links or chunks is not None else None)
    if changes is not None and (since or (output and is_archive(Path(output)))):
        raise UsageError(
            "--changes gives rows from where its reader is. Leave out --since, and write no WARC."
        )
    if (workers or cluster) and not text:
        raise UsageError("Workers take only the main text. Add --text, or leave out --workers and --cluster.")
    with stored_job(store, job) as (db, stored):
        after = moment("--since", since, db.now())
        saved = save_downloads(db, stored, files) if files else None
        if saved is not None:
            advice = "" if saved else " To collect some, crawl with --types, like --types 'image/*'."
            terminal.say(f"Saved {counted(len(saved), 'download')} in {files}.{advice}")
        with open_pool(workload(db, stored) if text else 0, settings.workers, settings.cluster) as pool:
            options: dict[str, Any] = {
                "text": text,
                "files": saved,
                "pool": pool,
                "links": links,
                "chunks": chunks,
            }
            if changes is None:
                _write(Rows(db, stored, since=after, **options), output)
                return
            _write(unseen := Changes(db, stored, changes, **options), output)
            sys.stdout.flush()
            if output or streams.is_output_read():
                unseen.advance()


def _is_folder(output: str) -> bool:
    return output.endswith(("/", os.sep))


def _write(rows: "Rows", output: str | None) -> None:
    from mannerly.export import files
    from mannerly.export.markdown_files import write_markdown_files

    if not output:
        with rows.streaming_to("standard output"):
            terminal.print_json(rows)
    elif _is_folder(output):
        terminal.say(f"Wrote {counted(write_markdown_files(Path(output), rows), 'page')} to {output}")
    else:
        files.write(path := Path(output), rows)
        terminal.say(f"Wrote {counted(rows.count, 'page' if files.is_archive(path) else 'row')} to {output}.")
