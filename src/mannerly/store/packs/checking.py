"""Read every pack, to find the damaged ones."""

from collections.abc import Iterator
from functools import partial

from mannerly.store.database import Database
from mannerly.store.packs import entries, states
from mannerly.store.packs.places import open_place
from mannerly.store.packs.reading import Damaged, read_pack, waiting_for_place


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
