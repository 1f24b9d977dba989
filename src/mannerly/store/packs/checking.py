"""Read every pack, to find the damaged ones, and find those that the store does not know."""

from collections.abc import Iterator
from functools import partial

from mannerly.errors import StoreError
from mannerly.store.database import Database
from mannerly.store.packs import entries, states
from mannerly.store.packs.places import open_place
from mannerly.store.packs.reading import Damaged, read_pack, waiting_for_place
from mannerly.text import counted


def damage(db: Database) -> Iterator[Damaged]:
    after = 0
    while packs := states.with_state(db, "whole", "stale", after=after, most=1):
        [pack], wanted = packs, entries.of_pack(db, packs[0].id)
        try:
            if wanted:
                waiting_for_place(partial(read_pack, open_place(db, pack.url), wanted))
        except Damaged as error:
            if entries.any_in(db, pack.id):  # or it has just been rewritten
                yield error
        after = pack.id


def require_no_strays(db: Database) -> None:
    """A pack's row exists for as long as its file does, unless the database was restored from before it."""
    if not (url := db.value("SELECT url FROM pack_place JOIN mannerly ON place_id = id")):
        return
    place = open_place(db, url)
    unknown = sorted(waiting_for_place(place.sizes).keys() - db.column("SELECT file FROM pack"))
    if strays := [file for file in unknown if place.read(file, [(0, 1)]) is not None]:  # or just deleted
        raise StoreError(
            f"{place.url} holds {counted(len(strays), 'pack')} that this store does not know, as after "
            f"restoring an older backup. No takedown reaches them, so delete them: {', '.join(strays[:20])}"
        )
