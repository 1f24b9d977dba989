"""Exports and corpora that have left the store, remembered so that a takedown can name them."""

import logging
from collections.abc import Collection, Iterable, Iterator
from typing import Literal, NamedTuple

from mannerly.errors import StoreError
from mannerly.store import bodies
from mannerly.store.bodies import Body
from mannerly.store.database import Database, storable

log = logging.getLogger(__name__)

Kind = Literal["export", "corpus"]


class Held:
    """The pages in a delivery, as one bit for each task's id. A million in a row pack into a few bytes."""

    def __init__(self, task_ids: Iterable[int] = ()) -> None:
        self.bits = bytearray()
        for task_id in task_ids:
            self.add(task_id)

    @classmethod
    def unpacked(cls, packed: bytes) -> "Held":
        held = cls()
        held.bits = bytearray(bodies.unpack(packed))
        return held

    def add(self, task_id: int) -> None:
        byte, bit = divmod(task_id, 8)
        self.bits.extend(bytes(max(byte + 1 - len(self.bits), 0)))
        self.bits[byte] |= 1 << bit

    def __contains__(self, task_id: int) -> bool:
        byte, bit = divmod(task_id, 8)
        return byte < len(self.bits) and bool(self.bits[byte] >> bit & 1)


class Delivery(NamedTuple):
    kind: Kind
    place: str
    job: str
    made_at: float
    pages: int
    """How many of the pages asked about it held."""


def record(db: Database, kind: Kind, place: str, job: str, held: Held) -> None:
    """Remember a delivery to `place`, an absolute path or a URL without secrets.

    A store that is read-only or full must still give up its data, so a failure is only a warning.
    """
    if not held.bits:
        return
    try:
        with db.transaction() as now:
            db.run(
                "INSERT INTO delivery (kind, place, job, made_at, held) VALUES ($1, $2, $3, $4, $5)",
                *(kind, storable(place), job, now, Body.of(bytes(held.bits)).packed),
            )
    except StoreError as error:
        log.warning("This %s is not on record, so a later takedown will not name it. %s", kind, error)


def latest(db: Database, place: str) -> tuple[float, Held] | None:
    """When something was last delivered to `place`, and the pages that it held."""
    sql = "SELECT made_at, held FROM delivery WHERE place = $1 ORDER BY id DESC LIMIT 1"
    if not (found := db.row(sql, storable(place))):
        return None
    return found[0], Held.unpacked(found[1])


def taken_down(db: Database, held: Held) -> list[str]:
    """The URLs of held pages that a takedown has erased since they were read. Ask before publishing."""
    removed = db.rows(
        """SELECT task.id, url FROM task LEFT JOIN capture ON capture.id = capture_id
           WHERE lane_id IN (SELECT id FROM lane WHERE removed > 0 OR running > 0)
             AND state IN ('removed', 'running') AND digest IS NULL
             AND (state = 'removed' OR capture_id IS NOT NULL) ORDER BY task.id"""
    )
    return [url for task_id, url in removed if task_id in held]


def holding(db: Database, task_ids: Collection[int]) -> Iterator[Delivery]:
    """The deliveries that held any of these tasks' pages, oldest first."""
    after = 0
    sql = "SELECT id, held, kind, place, job, made_at FROM delivery WHERE id > $1 ORDER BY id LIMIT 1"
    while found := db.row(sql, after):
        after, packed, kind, place, job, made_at = found
        held = Held.unpacked(packed)
        if pages := sum(task_id in held for task_id in task_ids):
            yield Delivery(kind, place, job, made_at, pages)
