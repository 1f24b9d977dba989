"""Where packs are: a folder, or a prefix in an S3 bucket."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from mannerly.errors import StoreAway, StoreError, UsageError
from mannerly.extras import needs
from mannerly.store.database import Database
from mannerly.store.sqlite import Sqlite

MARKER = "mannerly-packs.txt"
"""It tells the place from an empty mount point, and from another store's."""
LONGEST_MARKER = 200
LONGEST_URL = 900

_BUCKET_URL = re.compile(r"s3://[a-z0-9][a-z0-9.-]{1,62}(/(?!\.+(/|$))[\w.=+-]+)*", re.ASCII)

Span = tuple[int, int]
"""A start and a length."""


class PlaceAway(StoreAway):
    """The bucket does not answer, which may pass."""


class Place(ABC):
    """Every failure is a StoreError."""

    def __init__(self, url: str) -> None:
        self.url = url

    @abstractmethod
    def read(self, file: str, spans: Sequence[Span]) -> list[bytes] | None:
        """`spans` ascend. None if there is no such file; one that is too short gives what it has."""

    @abstractmethod
    def write(self, file: str, content: bytes | bytearray) -> None:
        """Durably."""

    @abstractmethod
    def delete(self, file: str) -> None:
        """If it is there."""

    @abstractmethod
    def sizes(self) -> dict[str, int]:
        """Of each pack."""

    def token(self) -> str | None:
        found = self.read(MARKER, [(0, LONGEST_MARKER)])
        return found[0].decode(errors="replace").strip() or None if found else None

    def mark(self, token: str) -> None:
        self.write(MARKER, f"{token}\n".encode())

    def require(self, token: str) -> None:
        if self.token() != token:
            raise StoreError(
                f"This store's bodies are missing from {self.url}. Mount or restore it. "
                "If it has moved, run: mannerly bodies NEW_PLACE"
            )


class Folder(Place):
    def read(self, file: str, spans: Sequence[Span]) -> list[bytes] | None:
        with self._explaining(), suppress(FileNotFoundError), Path(self.url, file).open("rb") as opened:
            found = []
            for start, length in spans:
                opened.seek(start)
                found.append(opened.read(length))
            return found
        return None

    def write(self, file: str, content: bytes | bytearray) -> None:
        with self._explaining():
            with Path(self.url, file).open("wb") as opened:
                opened.write(content)
                opened.flush()
                os.fsync(opened.fileno())
            self._sync_names()

    def delete(self, file: str) -> None:
        with self._explaining():
            Path(self.url, file).unlink(missing_ok=True)
            self._sync_names()

    def sizes(self) -> dict[str, int]:
        with self._explaining():
            return {path.name: path.stat().st_size for path in Path(self.url).glob("*.pack")}

    def mark(self, token: str) -> None:
        with self._explaining():
            Path(self.url).mkdir(parents=True, exist_ok=True)
        super().mark(token)

    def _sync_names(self) -> None:
        if os.name == "posix":
            folder = os.open(self.url, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(
                f"The folder for bodies, {self.url}, cannot be used: {error.strerror or error}. "
                "Nothing is lost; fix that and run this again."
            ) from error


def url_from_user(db: Database, given: str) -> str:
    """As the store keeps it. A folder beside an SQLite file is relative, so the two can move together."""
    if "://" in given:
        # The messages leave the URL out, since it may hold a secret.
        if not given.startswith("s3://"):
            raise UsageError(
                "A place for bodies is a folder or an s3:// URL. Name another server in $AWS_ENDPOINT_URL."
            )
        if len(given) > LONGEST_URL or not _BUCKET_URL.fullmatch(url := given.rstrip("/")):
            raise UsageError(
                "Write the place as s3://bucket/prefix, in letters, digits and . _ - = +. "
                "Keys go in $AWS_ACCESS_KEY_ID and $AWS_SECRET_ACCESS_KEY, a server in $AWS_ENDPOINT_URL."
            )
        return url
    if not given.strip() or not given.isprintable() or len(given) > LONGEST_URL:
        raise UsageError(f"Give a folder of up to {LONGEST_URL} printable characters, or an s3:// URL.")
    path, home = Path(os.path.abspath(os.path.expanduser(given))), _home(db)  # noqa: PTH100, PTH111
    return path.relative_to(home).as_posix() if home and path.is_relative_to(home) else str(path)


def absolute(db: Database, url: str) -> str:
    return url if "://" in url else str(Path(_home(db) or "", url))


def open_place(db: Database, url: str) -> Place:
    if "://" not in url:
        return Folder(absolute(db, url))
    with needs("s3", "Keeping bodies in S3"):
        from mannerly.store.packs.bucket import Bucket
    return Bucket(url)


def _home(db: Database) -> Path | None:
    return db.path.resolve().parent if isinstance(db, Sqlite) else None
