"""Read bodies from their packs, each pack once and from front to back, and check every one."""

import logging
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby
from typing import TypeVar

from mannerly.errors import StoreError
from mannerly.store.database import PATIENCE, Database
from mannerly.store.packs import entries
from mannerly.store.packs.entries import Entry
from mannerly.store.packs.places import Place, PlaceAway, open_place

AWAY_REST = 1.0
READS_AT_ONCE = 16

_T = TypeVar("_T")

log = logging.getLogger("mannerly")


class Damaged(StoreError):
    ADVICE = "Restore the file from a backup, or give the pages up with: mannerly bodies --drop-damaged"

    def __init__(self, what: str, digests: Collection[bytes]) -> None:
        super().__init__(what, digests)
        self.what, self.digests = what, digests

    def __str__(self) -> str:
        return f"{self.what} {self.ADVICE}"


def get(db: Database, digests: Collection[bytes]) -> dict[bytes, bytes]:
    """Packed. Those that no pack holds are left out."""
    wanted = sorted(entries.find(db, digests))
    while True:
        try:
            return waiting_for_place(partial(_read_packs, db, wanted))
        except Damaged:
            before, wanted = wanted, sorted(entries.find(db, digests))
            if wanted == before:  # or a pack has just been rewritten
                raise


def read_pack(place: Place, wanted: Sequence[Entry]) -> dict[bytes, bytes]:
    first = wanted[0]
    found = place.read(first.file, [(entry.starts_at, entry.length) for entry in wanted])
    if found is None:
        place.require(first.token)
    read = list(zip(wanted, found or [b""] * len(wanted), strict=True))
    if lost := [entry.digest for entry, packed in read if entries.checksum(packed) != entry.checksum]:
        how = "missing" if found is None else "damaged"
        raise Damaged(f"A pack of bodies is {how}: {place.url}/{first.file}.", lost)
    return {entry.digest: packed for entry, packed in read}


def waiting_for_place(action: Callable[[], _T]) -> _T:
    deadline, has_said_away = time.monotonic() + PATIENCE, False
    while True:
        try:
            return action()
        except PlaceAway as error:
            if time.monotonic() > deadline:
                raise
            if not has_said_away:
                log.warning("%s Waiting for it.", error)
                has_said_away = True
            time.sleep(AWAY_REST)


def _read_packs(db: Database, wanted: list[Entry]) -> dict[bytes, bytes]:
    by_pack = [list(same) for _, same in groupby(wanted, lambda entry: entry.file)]
    places = {url: open_place(db, url) for url in {same[0].url for same in by_pack}}
    with ThreadPoolExecutor(READS_AT_ONCE) as pool:
        each = pool.map if len(by_pack) > 1 and any("://" in url for url in places) else map
        found = list(each(read_pack, [places[same[0].url] for same in by_pack], by_pack))
    return {digest: packed for pack in found for digest, packed in pack.items()}
