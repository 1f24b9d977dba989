"""Move bodies into packs while a run goes on. One thread is enough for any number of workers."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from mannerly.crawler.stop import Stop, despite_outages
from mannerly.errors import MannerlyError, StoreAway
from mannerly.gate.settings import Settings
from mannerly.store import Database
from mannerly.store.database import Locked
from mannerly.store.packs import choosing, entries
from mannerly.store.packs.packer import Packer
from mannerly.store.packs.places import PlaceAway
from mannerly.store.scrub import shrink

REST = 1.0
LONGEST_REST = 30.0

log = logging.getLogger("mannerly")


@contextmanager
def packing(db: Database, settings: Settings, stop: Stop) -> Iterator[None]:
    """A run that is stopped leaves the rest to the next."""
    with suppress(StoreAway):  # the bodies can wait in the database
        choosing.require_place(db)
    is_over = threading.Event()
    thread = threading.Thread(target=_keep_up, args=(db, is_over), name="mannerly-packer", daemon=True)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
    while thread.is_alive() and not stop:
        thread.join(0.1)
    if not stop:
        with suppress(Locked):  # they are safe, and whoever holds the lock moves them
            despite_outages(lambda: _finish(db, stop), settings, stop)


def _keep_up(store: Database, is_over: threading.Event) -> None:
    db, packer, rest = None, None, REST
    while not is_over.wait(rest):
        try:
            db = db or store.connect_again()
            packer = packer or Packer(db)
            while entries.are_wanted(db) and packer.step() and not is_over.is_set():
                pass
            rest = REST
        except MannerlyError as error:
            worker_warns = isinstance(error, StoreAway) and not isinstance(error, PlaceAway)
            if rest == REST and not worker_warns:
                log.warning("%s Meanwhile new bodies wait in the database.", error)
            rest = min(2 * rest, LONGEST_REST)
    if db:
        db.close()


def _finish(db: Database, stop: Stop) -> None:
    if entries.are_wanted(db):
        with db.connect_again() as own:
            Packer(own, is_stopped=lambda: bool(stop)).flush()
            if not stop:
                shrink(own)
