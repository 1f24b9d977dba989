"""Write a job's rows to a file, in the format that its name asks for."""

import gzip
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import BinaryIO, cast

from mannerly.errors import MachineError, UsageError
from mannerly.export.atomic import check_place, replacing
from mannerly.export.lines import write_jsonl
from mannerly.export.rows import Row, Rows
from mannerly.export.spool import spooled
from mannerly.export.spreadsheet import write_csv
from mannerly.export.warc import WarcWriter
from mannerly.version import __version__


def _jsonl(file: BinaryIO, rows: Rows, path: Path) -> None:
    if not _is_packed(path):
        write_jsonl(file, rows)
        return
    with gzip.GzipFile(fileobj=file, mode="wb", filename="", compresslevel=6, mtime=0) as packed:
        write_jsonl(cast(BinaryIO, packed), rows)


def _csv(file: BinaryIO, rows: Rows, path: Path) -> None:
    with _table(rows, path) as (lines, columns):
        write_csv(file, lines, columns)


def _xlsx(file: BinaryIO, rows: Rows, path: Path) -> None:
    from mannerly.export.excel import write_xlsx

    with _table(rows, path) as (lines, columns):
        write_xlsx(file, lines, columns)


@contextmanager
def _table(rows: Rows, path: Path) -> Iterator[tuple[Iterable[Row], list[str]]]:
    """The rows, and every column that any of them has."""
    if not rows.has_open_columns:
        yield rows, list(dict.fromkeys(chain(*rows.sample_rows())))
        return
    with spooled(rows, rows.sample_rows(), path.parent) as spool:
        yield chain.from_iterable(spool.batches()), list(spool.columns)


def _parquet(file: BinaryIO, rows: Rows, path: Path) -> None:
    from mannerly.export.parquet import write_parquet

    with spooled(rows, rows.sample_rows(), path.parent) as spool:
        write_parquet(file, spool)


def _warc(file: BinaryIO, rows: Rows, path: Path) -> None:
    if rows.text:
        raise UsageError("A WARC file holds pages as they came. Drop --text, or write .jsonl or .parquet.")
    job = rows.stored.job
    info = {"software": f"mannerly/{__version__}", "isPartOf": job.name or ""}
    writer = WarcWriter(
        file, compress=_is_packed(path), info=info | {"http-header-user-agent": job.user_agent}
    )
    for page in rows.pages():
        writer.write(page.url, page.fetched_at, page.status, page.headers, page.body, page.spec)


_WRITERS: dict[str, Callable[[BinaryIO, Rows, Path], None]] = {
    ".jsonl": _jsonl,
    ".jsonl.gz": _jsonl,
    ".csv": _csv,
    ".xlsx": _xlsx,
    ".parquet": _parquet,
    ".warc": _warc,
    ".warc.gz": _warc,
}
_IN_EXTRAS = {".xlsx": "mannerly.export.excel", ".parquet": "mannerly.export.parquet"}


def check_target(path: Path) -> str:
    """The format of an export to `path`. Raises UsageError now for what would fail after a long crawl."""
    extension = next((extension for extension in _WRITERS if path.name.lower().endswith(extension)), None)
    if extension is None:
        raise UsageError(
            f"The name {path} does not say a format. End it in one of: {', '.join(_WRITERS)}. "
            "For a folder of Markdown files, use `mannerly export -o pages/`, with the slash."
        )
    check_place(path)
    if extension in _IN_EXTRAS:
        import_module(_IN_EXTRAS[extension])  # which names its extra if that is missing
    return extension


def is_archive(path: Path) -> bool:
    """Whether it gets pages instead of rows."""
    return _WRITERS[check_target(path)] is _warc


def write(path: Path, rows: Rows, may_replace: Callable[[], bool] = lambda: True) -> Path:
    """Returns where the rows went: beside an earlier file, if `may_replace` says no once they are read."""
    writer, target = _WRITERS[check_target(path)], path
    with replacing(path, lambda: target) as file:
        writer(file, rows, path)
        if path.exists() and not may_replace():
            target = unaccepted(path)
        if erased := rows.record(os.path.realpath(target)):
            raise MachineError(
                f"{erased[0]} was taken down during the export, so {path} is as it was. Export again."
            )
    return target


def send(file: BinaryIO, path: Path, rows: Rows, place: str) -> None:
    """Write to an open file in the format of `path`, whose folder has room for a draft."""
    with rows.streaming_to(place):
        _WRITERS[check_target(path)](file, rows, path)


def unaccepted(path: Path) -> Path:
    """Where rows go that may not replace `path`."""
    cut = -len(check_target(path))
    return path.with_name(f"{path.name[:cut]}.unaccepted{path.name[cut:]}")


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"
