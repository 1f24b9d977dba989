"""Bodies, kept once per digest, and the headers that came with them."""

import json
import threading
from collections.abc import Collection, Sequence
from hashlib import sha256
from typing import NamedTuple

import zstandard
from multidict import CIMultiDict

from mannerly.errors import StoreError
from mannerly.model import Headers
from mannerly.store.database import Database
from mannerly.store.packs import entries, reading, states

# These describe the connection or the bytes on the wire, or are secrets.
_UNKEPT = frozenset(
    {"set-cookie", "set-cookie2", "connection", "keep-alive"}
    | {"transfer-encoding", "content-encoding", "content-length"}
)

EMPTY_DIGEST = sha256().digest()


class _Codecs(threading.local):
    """A zstd context is costly to make and cannot be shared between threads."""

    def __init__(self) -> None:
        # Level 3 saves another 5% of the bytes of real pages, for a fifth more time.
        self.packer = zstandard.ZstdCompressor(level=1, write_checksum=True)
        self.unpacker = zstandard.ZstdDecompressor()


_codecs = _Codecs()


class Body(NamedTuple):
    digest: bytes
    size: int
    packed: bytes
    """Empty for one that the store is known to have."""

    @classmethod
    def of(cls, content: bytes) -> "Body":
        return cls(digest_of(content), len(content), _codecs.packer.compress(content))


def digest_of(content: bytes) -> bytes:
    return sha256(content).digest()


def unpack(packed: bytes) -> bytes:
    try:
        return _codecs.unpacker.decompress(packed)
    except zstandard.ZstdError as error:
        raise StoreError(f"A stored page is damaged ({error}). Restore the store from a backup.") from error


class BodyStore:
    """Packed bodies by digest. Each is in the table `body`, until it may move to a pack."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def put(self, bodies: Sequence[Body]) -> set[bytes]:
        """Store those that the table lacks, and return their digests."""
        in_order = sorted(body for body in bodies if body.packed)  # which keeps writers from deadlock
        added = self._db.changes("INSERT INTO body VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", in_order)
        return {body.digest for body, count in zip(in_order, added, strict=True) if count}

    def get(self, digests: Collection[bytes]) -> dict[bytes, bytes]:
        """Packed. Those that have been erased are left out."""
        sql = "SELECT digest, packed FROM body WHERE digest = ANY($1::bytea[])"
        found: dict[bytes, bytes] = dict(self._db.rows(sql, list(digests))) if digests else {}
        # The table comes first, since a body may leave it at any moment.
        elsewhere = [digest for digest in digests if digest not in found]
        return found | reading.get(self._db, elsewhere) if elsewhere else found

    def erase(self, digests: Collection[bytes]) -> None:
        """Like `sweep`, it needs an exclusive transaction, and `packer.purge` after that."""
        chosen = "digest = ANY($1::bytea[])"
        self._db.run(f"DELETE FROM body WHERE {chosen}", list(digests))
        entries.drop(self._db, chosen, list(digests))
        states.doubt_lapsed(self._db)

    def sweep(self) -> int:
        """Delete what no capture or policy file refers to, and count the bytes freed."""
        unused = """digest IN (SELECT digest FROM body UNION SELECT digest FROM pack_entry
                               EXCEPT SELECT digest FROM capture EXCEPT SELECT digest FROM policy)"""
        freed = entries.drop(self._db, unused) if entries.are_wanted(self._db) else 0
        return freed + int(sum(self._db.column(f"DELETE FROM body WHERE {unused} RETURNING length(packed)")))


def of(db: Database) -> BodyStore:
    return BodyStore(db)


def load(db: Database, digest: bytes | None) -> bytes | None:
    """One body, unpacked. None if there is none, or it has been erased."""
    packed = digest and of(db).get([digest]).get(digest)
    return unpack(packed) if packed else None


def headers_to_json(headers: Headers) -> str:
    return json.dumps([line for line in headers.items() if line[0].lower() not in _UNKEPT])


def headers_from_json(text: str) -> CIMultiDict[str]:
    return CIMultiDict(map(tuple, json.loads(text)))
