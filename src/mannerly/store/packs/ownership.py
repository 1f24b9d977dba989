"""Only one store may change a set of packs. A copy of it would delete what the other still needs."""

from pathlib import Path

from mannerly.errors import StoreError
from mannerly.store.database import Database
from mannerly.store.sqlite import Sqlite


def claim(db: Database, owner: Database | None = None) -> None:
    """Record that `owner`, or else this store, is the one."""
    db.run("UPDATE mannerly SET packs_owner = $1 WHERE place_id IS NOT NULL", _identity(owner or db))


def require(db: Database) -> None:
    if (owner := db.value("SELECT packs_owner FROM mannerly")) and owner != _identity(db):
        raise StoreError(
            f"This store is a copy, or was copied or moved, and {owner} owns its packs of bodies. "
            "Use that store. If it is gone for good, run: mannerly bodies PLACE --take-over"
        )


def _identity(db: Database) -> str:
    """It outlasts a failover, and a move of an SQLite file together with its folder of packs."""
    if isinstance(db, Sqlite):
        url = db.value("SELECT url FROM pack_place JOIN mannerly ON place_id = id") or ""
        is_beside = "://" not in url and not Path(url).is_absolute()
        return db.path.resolve().name if is_beside else str(db.path.resolve())
    [(name, table_id)] = db.rows("SELECT current_database(), 'mannerly'::regclass::oid")
    return f"the PostgreSQL database {name} (id {table_id})"
