"""Move waiting bodies into packs, rewrite the stale packs, and delete the files that nothing needs.

Any number of packers may run, and each may be killed at any step.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from mannerly.errors import StoreError
from mannerly.store.database import PATIENCE, Database, Locked
from mannerly.store.packs import entries, ownership, states
from mannerly.store.packs.entries import Placed
from mannerly.store.packs.places import Place, open_place
from mannerly.store.packs.reading import Damaged, read_pack, waiting_for_place
from mannerly.store.packs.states import Pack
from mannerly.store.sqlite import Sqlite

PACK_BYTES = 8 * 2**20
PACK_BODIES = 10_000
"""A pack holds at most this much, or else one body."""
BATCH = 200
POLL = 0.05


class Packer:
    def __init__(
        self,
        db: Database,
        on_pack: Callable[[int], object] = lambda _: None,
        is_stopped: Callable[[], bool] = lambda: False,
    ) -> None:
        """`db` is for this packer alone. `on_pack` gets each new pack's count of bodies."""
        self._db, self._on_pack, self._is_stopped = db, on_pack, is_stopped
        self._unfinished: str | None = None
        self._damage: dict[int, Damaged] = {}
        if isinstance(db, Sqlite):
            db.run("PRAGMA synchronous = FULL")  # or a power cut could undo a move whose old pack is deleted
            db.run("PRAGMA cache_size = -2000")  # each body is read only once

    def step(self) -> bool:
        """Write a pack if one is full or stale, and no other is being written. Returns whether it has."""
        self._tidy()
        return self._rewrite_one() or (self._has_full_pack() and self._pack())

    def purge(self) -> None:
        """Return once no file holds a body that was dropped before this call."""
        if under_way := states.live_draft(self._db):
            self._until(lambda: states.live_draft(self._db) != under_way)
        self._until(lambda: not self._stale())
        for pack_id, error in self._damage.items():
            if entries.any_in(self._db, pack_id):  # or it was emptied and deleted while being read
                raise error

    def flush(self) -> None:
        """Move all that waits. What arrives meanwhile may stay, or a busy fleet would write tiny packs."""
        self._until(lambda: not self._has_full_pack(), self._pack)
        self._until(lambda: not entries.backlog(self._db, 1)[0] or self._pack())
        self.purge()

    def _until(self, is_done: Callable[[], bool], work: Callable[[], bool] = lambda: False) -> None:
        """Another packer is waited for as long as it gets on."""
        draft, since = None, time.monotonic()
        while not self._is_stopped():
            self._tidy()
            if is_done():
                self._tidy()
                return
            if self._rewrite_one() or work():
                continue
            if (other := states.live_draft(self._db)) != draft or not other:
                draft, since = other, time.monotonic()
            elif time.monotonic() - since > PATIENCE:
                raise Locked(
                    "Another process is stuck writing a pack of bodies. Let it finish, or end it. "
                    f"One that was killed on another machine counts for {states.LEASE / 60:.0f} minutes."
                )
            time.sleep(POLL)

    def _has_full_pack(self) -> bool:
        count, size = entries.backlog(self._db, PACK_BODIES)
        return count >= PACK_BODIES or size > PACK_BYTES

    def _stale(self) -> Pack | None:
        found = states.with_state(self._db, "stale", most=len(self._damage) + 1)
        return next((pack for pack in found if pack.id not in self._damage), None)

    def _pack(self) -> bool:
        return self._write(self._waiting_bodies, partial(entries.take_from_queue, self._db))

    def _waiting_bodies(self) -> Iterator[tuple[bytes, bytes]]:
        digests, room = list[bytes](), PACK_BYTES
        for digest, length in entries.waiting(self._db, PACK_BODIES):
            if (room := room - length) < 0 and digests:
                break
            digests.append(digest)
        sql = "SELECT digest, packed FROM body WHERE digest = ANY($1::bytea[])"
        for start in range(0, len(digests), BATCH):
            batch = digests[start : start + BATCH]
            found: dict[bytes, bytes] = dict(self._db.rows(sql, batch))
            yield from ((digest, found[digest]) for digest in batch if digest in found)

    def _rewrite_one(self) -> bool:
        if not (old := self._stale()):
            return False

        def kept() -> Iterable[tuple[bytes, bytes]]:
            wanted = entries.of_pack(self._db, old.id)
            return read_pack(open_place(self._db, old.url), wanted).items() if wanted else ()

        try:
            take = partial(entries.take_from_pack, self._db, old.id)
            if entries.any_in(self._db, old.id) and not self._write(kept, take):
                return False
        except Damaged as error:  # it must not keep the other packs from being cleaned
            self._damage[old.id] = error
        states.discard_if_empty(self._db, old)
        return True

    def _write(
        self, bodies: Callable[[], Iterable[tuple[bytes, bytes]]], enter: Callable[[int, list[Placed]], int]
    ) -> bool:
        """The bodies are read after the draft is committed, so a takedown knows which draft to wait for."""
        db = self._db
        if states.live_draft(db):
            return False
        with self._drafting() as pack:
            if not pack:
                return False
            place, content, placed = self._reach(pack), bytearray(), list[Placed]()
            for digest, packed in bodies():
                placed.append(Placed(digest, len(content), len(packed), entries.checksum(packed)))
                content += packed
            if placed:
                place.write(pack.file, content)
            with db.transaction():
                if not states.finish(db, pack, len(content)):
                    return False
                if (entered := enter(pack.id, placed)) < len(placed) or not placed:
                    states.spoil(db, pack)
            self._unfinished = None
        self._on_pack(entered)
        return True

    @contextmanager
    def _drafting(self) -> Iterator[Pack | None]:
        self._unfinished = states.new_name()
        try:
            yield states.begin(self._db, self._unfinished)
        finally:
            with suppress(StoreError):  # then the next step does it
                self._give_up()

    def _give_up(self) -> None:
        if self._unfinished:
            states.give_up(self._db, self._unfinished)
            self._unfinished = None

    def _tidy(self) -> None:
        self._give_up()
        while discarded := states.with_state(self._db, "discarded"):
            for pack in discarded:
                self._reach(pack).delete(pack.file)
                states.note_deleted(self._db, pack)

    def _reach(self, pack: Pack) -> Place:
        ownership.require(self._db)
        place = open_place(self._db, pack.url)
        place.require(pack.token)
        return place


def purge(db: Database) -> None:
    """Clear the packs, if there are any, of what has been dropped from them."""
    if entries.are_wanted(db):
        with db.connect_again() as own:
            waiting_for_place(Packer(own).purge)
