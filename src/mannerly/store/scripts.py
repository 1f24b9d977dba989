"""The scripts and style sheets of rendered pages, kept for other workers and later runs.

It is only a cache: a takedown empties it, and while the store is away it has nothing.
"""

from contextlib import suppress
from typing import NamedTuple

from mannerly.errors import StoreAway
from mannerly.model import Response
from mannerly.store import bodies
from mannerly.store.bodies import Body
from mannerly.store.database import Database
from mannerly.units import DAY

KEPT_FOR = 30 * DAY


class Kept(NamedTuple):
    response: Response
    fetched_at: float


class StoredScripts:
    def __init__(self, db: Database, source_id: int) -> None:
        self._db, self._source_id = db, source_id

    def get(self, key: bytes) -> Kept | None:
        sql = "SELECT headers, packed, fetched_at FROM script WHERE source_id = $1 AND key = $2"
        with suppress(StoreAway):
            if row := self._db.row(sql, self._source_id, key):
                return Kept(Response(200, bodies.headers_from_json(row[0]), bodies.unpack(row[1])), row[2])
        return None

    def put(self, key: bytes, kept: Kept) -> None:
        db, (response, fetched_at) = self._db, kept
        headers, packed = bodies.headers_to_json(response.headers), Body.of(response.body).packed
        with suppress(StoreAway), db.transaction():
            db.run(
                """INSERT INTO script VALUES ($1, $2, $3, $4, $5) ON CONFLICT (source_id, key)
                   DO UPDATE SET fetched_at = $3, headers = $4, packed = $5""",
                *(self._source_id, key, fetched_at, headers, packed),
            )

    def trim(self, now: float) -> None:
        with suppress(StoreAway), self._db.transaction(exclusive=True):
            sql = "DELETE FROM script WHERE source_id = $1 AND fetched_at < $2"
            self._db.run(sql, self._source_id, now - KEPT_FOR)
