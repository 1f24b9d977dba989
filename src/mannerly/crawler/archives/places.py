"""Where a source's WARC files are: from its starts, by way of globs, folders and lists, to open files."""

import glob
import gzip
import os
import threading
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import cached_property
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import NamedTuple

from mannerly.crawler.archives.download import Download
from mannerly.errors import NotFetched, UsageError
from mannerly.gate.request import Call
from mannerly.gate.session import GateSession
from mannerly.gate.settings import Settings
from mannerly.job import Job
from mannerly.parse import urls
from mannerly.parse.media import GZIP_MAGIC
from mannerly.parse.saved_text import SavedLines
from mannerly.parse.warc import is_list_name, is_warc_name
from mannerly.parse.warc_blocks import Stream

MAX_LIST_BYTES = 64 * 10**6
"""Unpacked. That is room for half a million of Common Crawl's paths."""
WATCH_EVERY = 0.1
READ_ERRORS = (OSError, UsageError, NotFetched, CancelledError)

_EXTRACTS = (".wet", ".wet.gz", ".wat", ".wat.gz")


class Opened(NamedTuple):
    stream: Stream
    offset: int
    edition: str
    size: int | None


def is_remote(place: str) -> bool:
    return place.startswith(("http://", "https://"))


def in_words(error: BaseException) -> str:
    if isinstance(error, NotFetched):
        return error.reason
    return f"it cannot be read: {error.strerror or error}" if isinstance(error, OSError) else str(error)


class Places(ExitStack):
    """Finds and opens files. Its methods raise READ_ERRORS, and so does a wait once `should_stop`."""

    def __init__(self, job: Job, store: str, settings: Settings, should_stop: Callable[[], bool]) -> None:
        super().__init__()
        self._job, self._store, self._settings, self._should_stop = job, store, settings, should_stop

    def files(self, source: str, start: str) -> list[str]:
        """The WARC files that one start stands for, in order."""
        found = [start] if is_remote(start) else _on_disk(start)
        files = [
            file for one in found for file in (self._listed(source, one) if is_list_name(one) else [one])
        ]
        if any(file.lower().endswith(_EXTRACTS) for file in files):
            raise UsageError("WET and WAT files hold extracts, not pages; use the crawl's warc.paths.gz")
        return files

    @contextmanager
    def open(self, source: str, place: str, offset: int = 0, edition: str = "") -> Iterator[Opened]:
        """At `offset` if the file is still that edition, and else at its start."""
        if is_remote(place):
            with Download(self._session, Call(place, source=source), offset, edition) as download:
                yield Opened(download, download.offset, download.edition, download.size)
            return
        with Path(place).open("rb") as file:
            facts = os.fstat(file.fileno())
            found = f"{facts.st_size} {facts.st_mtime_ns}"
            yield Opened(file, file.seek(offset if found == edition else 0), found, facts.st_size)

    def _listed(self, source: str, place: str) -> list[str]:
        with self.open(source, place) as opened:
            lines = _lines(opened.stream)
        if not lines:
            raise UsageError("the list names no file")
        return [_entry(line, place) for line in lines]

    @cached_property
    def _session(self) -> GateSession:
        session, over = (
            self.enter_context(GateSession(self._job, self._store, self._settings)),
            threading.Event(),
        )

        def close_when_stopped() -> None:
            while not over.wait(WATCH_EVERY):
                if self._should_stop():
                    return session.close(at_once=True)
            return None

        threading.Thread(target=close_when_stopped, daemon=True).start()
        self.callback(over.set)
        return session


def _on_disk(start: str) -> list[str]:
    if os.path.isdir(start):  # noqa: PTH112 (never raises)
        if found := sorted(str(path) for path in Path(start).iterdir() if is_warc_name(path.name)):
            return found
        raise UsageError("the folder holds no .warc or .warc.gz file")
    if os.path.exists(start) or glob.escape(start) == start:  # noqa: PTH110 (never raises)
        return [start]
    if found := sorted(filter(os.path.isfile, glob.glob(start, recursive=True))):  # noqa: PTH207 (absolute)
        return found
    raise UsageError("no file matches this pattern")


def _lines(stream: Stream) -> list[str]:
    data = bytearray()
    while len(data) <= MAX_LIST_BYTES and (chunk := stream.read(2**20)):
        data += chunk
    if data.startswith(GZIP_MAGIC):
        try:
            data[:] = gzip.GzipFile(fileobj=BytesIO(data)).read(MAX_LIST_BYTES + 1)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise UsageError("the list is cut short or damaged") from None
    if len(data) > MAX_LIST_BYTES:
        raise UsageError(f"the list is over {MAX_LIST_BYTES // 10**6}MB")
    try:
        lines = [line.strip() for line in SavedLines(BufferedReader(BytesIO(data)))]
    except ValueError as error:
        raise UsageError(f"the list cannot be read: {error}") from None
    return [line for line in lines if line and not line.startswith("#")]


def _entry(line: str, listed_in: str) -> str:
    """A list on the web can lead only to its own origin, from whose root its paths count."""
    if not is_remote(listed_in) and "://" not in line:
        found: str | None = str(Path(listed_in).parent / line)
    elif is_remote(listed_in):
        root = f"{urls.origin(listed_in)}/"
        if (found := urls.resolve(line, root)) and not found.startswith(root):
            raise UsageError(f"the list leads to another site: {urls.origin(found)}")
    else:
        found = urls.resolve(line)
    if found is None or not line.isprintable() or len(found) > urls.MAX_URL_LENGTH or line.startswith("<"):
        raise UsageError(f"the list has a line that is neither a path nor a web address: {line[:80]!r}")
    return found
