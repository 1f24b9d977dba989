"""Which bodies are in packs and where, and which wait for one."""

from collections.abc import Collection, Sequence
from hashlib import sha256
from typing import NamedTuple

from mannerly.store.database import Database

_ENTRIES = """SELECT url, token, file, starts_at, length, digest, checksum FROM pack_entry
              JOIN pack ON pack.id = pack_id JOIN pack_place ON pack_place.id = place_id"""
_DIGESTS = "ANY($1::bytea[])"


class Entry(NamedTuple):
    url: str
    token: str
    file: str
    starts_at: int
    length: int
    digest: bytes
    checksum: bytes


class Placed(NamedTuple):
    """A body in a pack that is being written."""

    digest: bytes
    starts_at: int
    length: int
    checksum: bytes


def checksum(packed: bytes) -> bytes:
    return sha256(packed).digest()[:16]


def are_wanted(db: Database) -> bool:
    """Whether the store has a place for packs. Its epoch rises when it gets one."""
    return db.value("SELECT place_id FROM mannerly") is not None


def find(db: Database, digests: Collection[bytes]) -> list[Entry]:
    return [Entry(*row) for row in db.rows(f"{_ENTRIES} WHERE digest = {_DIGESTS}", list(digests))]


def of_pack(db: Database, pack_id: int) -> list[Entry]:
    return [Entry(*row) for row in db.rows(f"{_ENTRIES} WHERE pack_id = $1 ORDER BY starts_at", pack_id)]


def any_in(db: Database, pack_id: int) -> bool:
    return bool(db.value("SELECT 1 FROM pack_entry WHERE pack_id = $1 LIMIT 1", pack_id))


def held(db: Database, digests: Collection[bytes]) -> set[bytes]:
    sql = f"SELECT digest FROM pack_entry WHERE digest = {_DIGESTS}"
    return set(db.column(sql, list(digests))) if digests else set()


def enqueue(db: Database, waiting: Sequence[tuple[bytes, int, int]]) -> None:
    """Each is a digest, its task's id and its packed length."""
    db.each("INSERT INTO pack_queue VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", sorted(waiting))


def enqueue_all(db: Database) -> None:
    db.run(
        """INSERT INTO pack_queue SELECT digest, task_id, length(packed) FROM body
           JOIN (SELECT digest, min(task_id) AS task_id FROM capture GROUP BY digest) AS used USING (digest)
           WHERE NOT EXISTS (SELECT 1 FROM pack_entry WHERE pack_entry.digest = body.digest)
           ON CONFLICT DO NOTHING"""
    )


def waiting(db: Database, most: int) -> list[tuple[bytes, int]]:
    """The first in the queue, each with its length."""
    return db.rows("SELECT digest, length FROM pack_queue ORDER BY task_id LIMIT $1", most)


def backlog(db: Database, most: int) -> tuple[int, int]:
    """The count and the bytes of `waiting`."""
    first = "SELECT length FROM pack_queue ORDER BY task_id LIMIT $1"
    [(count, size)] = db.rows(f"SELECT count(*), coalesce(sum(length), 0) FROM ({first}) AS queued", most)
    return count, size


def take_from_queue(db: Database, pack_id: int, placed: Sequence[Placed]) -> int:
    """Enter and count the bodies that still wait."""
    sql = f"DELETE FROM pack_queue WHERE digest = {_DIGESTS} RETURNING digest"
    left = set(db.column(sql, [one.digest for one in placed]))
    # The gate reads policy files inside its transaction, so they stay.
    db.run(
        f"""DELETE FROM body WHERE digest = {_DIGESTS}
            AND NOT EXISTS (SELECT 1 FROM policy WHERE policy.digest = body.digest)""",
        list(left),
    )
    rows = [(*one, pack_id) for one in placed if one.digest in left]
    return db.add_missing("pack_entry", ("digest", "starts_at", "length", "checksum", "pack_id"), rows)


def take_from_pack(db: Database, old_id: int, pack_id: int, placed: Sequence[Placed]) -> int:
    """Enter and count the bodies that the old pack still has."""
    sql = "UPDATE pack_entry SET pack_id = $1, starts_at = $3 WHERE digest = $2 AND pack_id = $4"
    return db.each(sql, [(pack_id, one.digest, one.starts_at, old_id) for one in placed])


def drop(db: Database, chosen: str, *args: object) -> int:
    """Take the chosen bodies out of the queue and of their packs, and count the bytes in the packs.

    Needs an exclusive transaction. Those bytes stay in the files until the packer has run.
    """
    db.run(f"DELETE FROM pack_queue WHERE {chosen}", *args)
    db.run(
        f"UPDATE pack SET state = 'stale' WHERE id IN (SELECT pack_id FROM pack_entry WHERE {chosen})", *args
    )
    size = db.value(f"SELECT coalesce(sum(length), 0) FROM pack_entry WHERE {chosen}", *args)
    db.run(f"DELETE FROM pack_entry WHERE {chosen}", *args)
    return int(size)
