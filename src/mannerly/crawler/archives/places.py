"""Where a source's WARC files are: from its starts, by way of globs, folders and lists, to open files."""

import glob
import gzip
import os
import re
import threading
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import NamedTuple, Self

from mannerly.errors import NotFetched, Unreachable, UsageError
from mannerly.gate.request import Call
from mannerly.gate.session import GateSession
from mannerly.gate.settings import Settings
from mannerly.job import Job
from mannerly.net.faults import StreamCut
from mannerly.parse import urls
from mannerly.parse.media import GZIP_MAGIC
from mannerly.parse.saved_text import SavedLines
from mannerly.parse.warc import Stream, is_list_name, is_warc_name
from mannerly.rules.verdict import MAX_ATTEMPTS

MAX_LIST_BYTES = 64 * 10**6
"""Unpacked. That is room for half a million of Common Crawl's paths."""
WATCH_EVERY = 0.1
TROUBLE = (OSError, UsageError, NotFetched, CancelledError)

_EXTRACTS = (".wet", ".wet.gz", ".wat", ".wat.gz")

_CONTENT_RANGE = re.compile(r"bytes ([0-9]{1,18})-[0-9]+/(?:([0-9]{1,18})|\*)", re.IGNORECASE)
_LENGTH = re.compile(r"[0-9]{1,18}")


class Opened(NamedTuple):
    stream: Stream
    offset: int
    edition: str
    size: int | None


def is_remote(place: str) -> bool:
    return place.startswith(("http://", "https://"))


def in_words(trouble: BaseException) -> str:
    if isinstance(trouble, NotFetched):
        return trouble.reason
    return (
        f"it cannot be read: {trouble.strerror or trouble}" if isinstance(trouble, OSError) else str(trouble)
    )


class Places(ExitStack):
    """Its methods may raise TROUBLE. One that waits does so once it `should_stop`."""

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


class Download:
    """It starts at `offset` if the file is still that `edition`, and else at 0. Raises NotFetched."""

    def __init__(self, session: GateSession, call: Call, offset: int = 0, edition: str = "") -> None:
        self._session, self._call = session, call
        self._connection = ExitStack()
        self._chunks: Iterator[bytes] = iter(())
        self._position = 0  # of the next chunk; behind `offset` where the server ignores Range
        self.offset, self.edition = offset, edition
        self.size: int | None = None

    def __enter__(self) -> Self:
        try:
            if not self._connect():
                self.offset = 0
                self._connect()
        except BaseException:
            self._connection.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def read(self, _size: int, /) -> bytes:
        """The bytes that come next, however many. None only at the end."""
        for attempt in range(1, MAX_ATTEMPTS + 1):
            try:
                return self._next()
            except StreamCut as cut:
                if attempt == MAX_ATTEMPTS:
                    raise Unreachable(self._call.url, f"{cut}, {attempt} times in a row") from None
            if not self._connect():
                break
        raise Unreachable(self._call.url, "it changed while it was being read")

    def _next(self) -> bytes:
        for chunk in self._chunks:
            self._position += len(chunk)
            if (fresh := self._position - self.offset) > 0:
                self.offset = self._position
                return chunk[-fresh:]
        if self._position < (self.size or self.offset):
            raise StreamCut(f"The download ended at byte {self._position:,}")
        return b""

    def _connect(self) -> bool:
        """Ask for the rest. False if the rest is not to be had, because the file is no longer the same."""
        self._connection.close()
        call = replace(self._call, headers={"Range": f"bytes={self.offset}-"} if self.offset else {})
        response, self._chunks = self._connection.enter_context(self._session.stream(call))
        if response.status == 416 and self.offset:
            return False
        if response.status not in (200, 206):
            raise Unreachable(call.url, f"HTTP {response.status}")
        headers, before = response.headers, self.edition
        if response.status == 206:
            part = _CONTENT_RANGE.fullmatch(headers.get("Content-Range", ""))
            if not part or int(part[1]) > self.offset:
                raise Unreachable(call.url, "the server sent another part than was asked for")
            self._position, size = int(part[1]), part[2] or ""
        else:
            self._position, size = 0, headers.get("Content-Length", "")
        self.size = int(size) if _LENGTH.fullmatch(size) else None
        self.edition = ascii(headers.get("ETag") or headers.get("Last-Modified") or self.size)
        return not self.offset or self.edition == before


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
