"""Exact and near copies, found in one pass with a fixed amount of work for each document.

A fingerprint is a digest of the text, then a MinHash sketch of its shingles cut to one byte a hash.
Bands of the sketch propose earlier documents; the whole sketch decides.
"""

import hashlib
import re
import sqlite3
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil, log
from pathlib import Path
from typing import NamedTuple, Self

from mannerly import extras
from mannerly.errors import MachineError

SHINGLE = 5
NEAR = 0.85
"""The Jaccard similarity of shingles from which two texts are copies, unless the user sets another."""
LOWEST_SIMILARITY = 0.5
DIGEST_SIZE = 16
SKETCH_SIZE = 256
WIDEST_BAND = 8
RECALL = 0.998
"""The least chance that the bands propose a document that is just similar enough."""
MAX_BUCKET = 8
"""A band that this many documents share is their template, and takes no more. That keeps time linear."""
CACHE_KIB = 64 * 1024

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
_CHARACTER = re.compile(f"[{_UNSPACED}]")
_TOKEN = re.compile(rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]|[\u0900-\u0dff])+")
"""A word with its Indic vowel signs, or one character of Thai, Lao, Burmese, Khmer, Japanese or Chinese."""


class Match(NamedTuple):
    id: str
    exact: bool
    """The same text but for white space; otherwise a near copy."""


def tokens_of(text: str) -> list[str]:
    """Without case and punctuation."""
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())


def is_unspaced(token: str) -> bool:
    return bool(_CHARACTER.match(token))


def fingerprint(text: str) -> bytes:
    """272 bytes that stand for the text, the same in every process and run."""
    with extras.needs("corpus", "Finding duplicates"):
        from rensa import RMinHash

    spaced = " ".join(text.split()).encode(errors="replace")
    digest = hashlib.blake2b(spaced, digest_size=DIGEST_SIZE).digest()
    tokens = tokens_of(text) or [digest.hex()]
    sketch = RMinHash(num_perm=SKETCH_SIZE, seed=0)
    sketch.update(" ".join(tokens[n : n + SHINGLE]) for n in range(max(1, len(tokens) - SHINGLE + 1)))
    return digest + bytes(least & 0xFF for least in sketch.digest())


def similarity(one: bytes, other: bytes) -> float:
    """An estimate, from two fingerprints, of the Jaccard similarity of their texts."""
    difference = int.from_bytes(one[DIGEST_SIZE:]) ^ int.from_bytes(other[DIGEST_SIZE:])
    return difference.to_bytes(SKETCH_SIZE).count(0) / SKETCH_SIZE


_SCHEMA = f"""
    PRAGMA journal_mode = OFF;
    PRAGMA synchronous = OFF;
    PRAGMA cache_size = -{CACHE_KIB};
    CREATE TABLE document (number INTEGER PRIMARY KEY, id TEXT, digest BLOB UNIQUE, fingerprint BLOB);
    CREATE INDEX document_id ON document (id);
    CREATE TABLE band (key INTEGER, document INTEGER, PRIMARY KEY (key, document)) WITHOUT ROWID;
"""


class DuplicateIndex:
    """The documents seen so far, in a scratch file that is replaced on entry and removed on exit."""

    def __init__(self, path: str | Path, near: float = NEAR) -> None:
        self._path, self._near, self._bands = Path(path), near, _bands(near)
        self._buckets = f"SELECT key, document FROM band WHERE key IN ({', '.join('?' * len(self._bands))})"

    def __enter__(self) -> Self:
        with self._explaining_errors():
            self._path.unlink(missing_ok=True)
            self._db = sqlite3.connect(self._path)
            self._db.executescript(_SCHEMA)
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()
        self._path.unlink(missing_ok=True)

    def __contains__(self, id: str) -> bool:  # noqa: A002
        with self._explaining_errors():
            return bool(self._db.execute("SELECT 1 FROM document WHERE id = ?", [id]).fetchone())

    def first_seen(self, id: str, fingerprint: bytes) -> Match | None:  # noqa: A002
        """The earlier document that this one copies. If there is none, this one is remembered."""
        match, keys = self._look_up(fingerprint)
        if not match:
            self._insert(id, fingerprint, keys)
        return match

    def find(self, fingerprint: bytes) -> Match | None:
        return self._look_up(fingerprint)[0]

    def add(self, id: str, fingerprint: bytes) -> None:  # noqa: A002
        """Remember it even if it is a near copy, since a third text may be near to it alone."""
        match, keys = self._look_up(fingerprint)
        if not (match and match.exact):
            self._insert(id, fingerprint, keys)

    def _insert(self, id: str, fingerprint: bytes, keys: list[int]) -> None:  # noqa: A002
        with self._explaining_errors():
            values = [id, fingerprint[:DIGEST_SIZE], fingerprint]
            number = self._db.execute("INSERT INTO document VALUES (NULL, ?, ?, ?)", values).lastrowid
            self._db.executemany("INSERT INTO band VALUES (?, ?)", [(key, number) for key in keys])

    def _look_up(self, fingerprint: bytes) -> tuple[Match | None, list[int]]:
        """With the keys of those of its bands that have room."""
        digest = fingerprint[:DIGEST_SIZE]
        keys = [int.from_bytes(fingerprint[band], signed=True) ^ band.start << 48 for band in self._bands]
        with self._explaining_errors():
            if same := self._db.execute("SELECT id FROM document WHERE digest = ?", [digest]).fetchone():
                return Match(same[0], exact=True), []
            neighbours = self._db.execute(self._buckets, keys).fetchall()
            near = self._first_near(fingerprint, {number for _, number in neighbours})
        sizes = Counter(key for key, _ in neighbours)
        return near, [key for key in set(keys) if sizes[key] < MAX_BUCKET]

    def _first_near(self, fingerprint: bytes, candidates: set[int]) -> Match | None:
        marks = ", ".join("?" * len(candidates))
        query = f"SELECT id, fingerprint FROM document WHERE number IN ({marks}) ORDER BY number"
        for earlier, theirs in self._db.execute(query, list(candidates)).fetchall():
            if similarity(fingerprint, theirs) >= self._near:
                return Match(earlier, exact=False)
        return None

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            raise MachineError(
                f"Cannot keep the index of duplicates at {self._path}: {error}. "
                "Check that the folder can be written and that its disk has room."
            ) from error


def _bands(near: float) -> list[slice]:
    """The widest that reach the recall, and no more than it takes. At 1 only exact copies count."""
    for size in range(WIDEST_BAND, 0, -1) if near < 1 else ():
        count = ceil(log(1 - RECALL) / log(1 - near**size))
        if count * size <= SKETCH_SIZE:
            return [slice(DIGEST_SIZE + n * size, DIGEST_SIZE + (n + 1) * size) for n in range(count)]
    return []
