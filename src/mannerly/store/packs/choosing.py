"""Give a store its place for packs, follow one that has moved, and say what it holds."""

import os
import secrets
from typing import NamedTuple

from mannerly.errors import StoreError, UsageError
from mannerly.store import jobs
from mannerly.store.database import Database
from mannerly.store.packs import entries, ownership, places
from mannerly.store.packs.places import Place

_CURRENT = "SELECT url, token FROM pack_place JOIN mannerly ON place_id = id"


class Holdings(NamedTuple):
    place: str | None
    packs: int
    bodies: int
    size: int
    waiting: int


def choose(db: Database, given: str, *, may_lack_packs: bool = False, takes_over: bool = False) -> str | None:
    """From now on bodies belong at this place. If its files have been moved there, returns from where."""
    url = places.url_from_user(db, given)
    place = places.open_place(db, url)
    if not takes_over:
        ownership.require(db)
    if not (marked := place.token()) and place.sizes():
        raise UsageError(f"{place.url} holds packs but no {places.MARKER}. Copy that file there too.")
    token = marked or _token_for(db, url)
    known = db.row("SELECT id, url FROM pack_place WHERE token = $1", token)
    if not known:
        raise UsageError(f"{place.url} holds the bodies of another store. Choose an empty folder or prefix.")
    place_id, former = known
    if (former != url or not marked) and not may_lack_packs:
        _require_all(db, place_id, place)
    if not marked:
        place.mark(token)
    with db.transaction(exclusive=True):
        db.run("UPDATE pack_place SET url = $2 WHERE id = $1", place_id, url)
        db.run("UPDATE mannerly SET place_id = $1", place_id)
        ownership.claim(db)
        db.run("UPDATE pack SET state = 'stale' WHERE state = 'whole' AND place_id <> $1", place_id)
        entries.enqueue_all(db)
        jobs.announce_change(db)
    was = places.absolute(db, former)
    return None if os.path.realpath(was) == os.path.realpath(place.url) else was


def require_place(db: Database) -> None:
    if current := db.row(_CURRENT):
        places.open_place(db, current[0]).require(current[1])


def hand_over(source: Database, target: Database) -> None:
    """After a copy, in its transactions."""
    for place_id, url in source.rows("SELECT id, url FROM pack_place"):
        target.run("UPDATE pack_place SET url = $2 WHERE id = $1", place_id, places.absolute(source, url))
    ownership.claim(target)
    ownership.claim(source, target)


def holdings(db: Database) -> Holdings:
    url = db.value(_CURRENT)
    [(packs, size)] = db.rows(
        "SELECT count(*), coalesce(sum(size), 0) FROM pack WHERE state IN ('whole', 'stale')"
    )
    bodies, waiting = (db.value(f"SELECT count(*) FROM {table}") for table in ("pack_entry", "pack_queue"))
    return Holdings(url and places.absolute(db, url), packs, bodies, size, waiting)


def _token_for(db: Database, url: str) -> str:
    """It is committed before the marker is written, or after a kill the place would seem another's."""
    with db.transaction(exclusive=True):
        sql = "SELECT token FROM pack_place WHERE url = $1"
        if not (token := db.value(sql, url)):
            db.run("INSERT INTO pack_place (url, token) VALUES ($1, $2)", url, token := secrets.token_hex(16))
    return str(token)


def _require_all(db: Database, place_id: int, place: Place) -> None:
    sql = """SELECT file, size FROM pack WHERE place_id = $1
             AND EXISTS (SELECT 1 FROM pack_entry WHERE pack_id = pack.id)"""
    needed = db.rows(sql, place_id)
    sizes = place.sizes() if needed else {}
    if lacking := [file for file, size in needed if sizes.get(file) != size]:
        raise StoreError(
            f"{place.url} lacks {len(lacking):,} of this store's packs of bodies, such as {lacking[0]}. "
            "Mount or copy them, and run this again. If they are lost, add --drop-damaged."
        )
