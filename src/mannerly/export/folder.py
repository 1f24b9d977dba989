"""A folder with a file for each of a job's pages. Exporting again brings it up to date."""

import os
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from mannerly.errors import MachineError, UsageError
from mannerly.export.atomic import replacing
from mannerly.export.names import is_file_name
from mannerly.export.rows import Rows


def write_folder(folder: Path, what: str, rows: Rows, files: Iterable[tuple[str, bytes]]) -> int:
    """Write the names and contents that come from `rows`, and count them.

    A hidden list has the names that exports of this job and `what` wrote. Only those are ever deleted.
    """
    if os.path.lexists(folder) and not os.path.isdir(folder):  # noqa: PTH112 (never raises)
        raise UsageError(f"{folder} is a file. Give a folder's name.")
    listing = folder / f".mannerly-{what}-{sha256(rows.stored.job.name.encode()).hexdigest()[:12]}"
    written: set[str] = set()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with listing.open("a+", encoding="utf-8", errors="replace", buffering=1) as lines:
            lines.seek(0)
            earlier = set(filter(is_file_name, lines.read().splitlines()))
            for name, content in files:
                if name not in earlier:
                    lines.write(f"{name}\n")  # first, so that a kill leaves no file off the list
                _write(folder / name, content)
                written.add(name)
        for name in earlier - written:
            (folder / name).unlink(missing_ok=True)
            with suppress(OSError):  # it holds others
                (folder / name).parent.rmdir()
    except OSError as error:
        raise MachineError(
            f"{error.filename or folder} could not be written: {error.strerror or error}. "
            "Fix the cause and export again."
        ) from error
    finally:
        erased = rows.record(os.path.realpath(folder))
    with replacing(listing) as file:
        file.writelines(f"{name}\n".encode() for name in sorted(written))
    if erased:
        raise MachineError(f"{erased[0]} was taken down during the export. Export again to delete its file.")
    return len(written)


def _write(path: Path, content: bytes) -> None:
    """A file that is up to date keeps its time, for the sake of tools that copy or index what has changed."""
    if not (path.is_file() and path.read_bytes() == content):
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as file:
            file.write(content)
