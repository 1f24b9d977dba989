"""Deleted rows linger in a database's files. Rewrite the files without them, as far as the engine allows."""

import time
from collections.abc import Callable
from contextlib import suppress

from mannerly.errors import StoreAway, StoreError
from mannerly.store.database import PATIENCE, Database
from mannerly.store.sqlite import Sqlite

_IN_THE_LOG = (
    "PostgreSQL's write-ahead log holds the content until the server overwrites those segments, "
    "and WAL archives hold it until they are deleted."
)
_IN_THE_STATISTICS = (
    "PostgreSQL's statistics may hold samples of titles, headers and small pages, "
    "until the database's owner runs VACUUM FULL pg_statistic."
)

# Our own snapshot is among these, and it reaches back to the oldest writer of any database on the server.
_HORIZONS = """SELECT greatest(age(backend_xmin), age(backend_xid)) AS age FROM pg_stat_activity
               WHERE coalesce(datname = current_database(), TRUE)
                 AND backend_type IS DISTINCT FROM 'autovacuum worker'
               UNION ALL SELECT age(xmin) FROM pg_replication_slots"""


def scrub(db: Database) -> list[str]:
    """Returns where in the store's files deleted content may still be. Raises StoreError if it fails."""
    return _scrub_sqlite(db) if isinstance(db, Sqlite) else _scrub_postgres(db)


def shrink(db: Database, *, may_block: bool = False) -> None:
    """Give back the room of bodies that have moved out. PostgreSQL uses it again unless it `may_block`."""
    with suppress(StoreError):  # the room is then used again
        if not isinstance(db, Sqlite):
            db.run("VACUUM FULL body" if may_block else "VACUUM (SKIP_LOCKED) body")
        elif 4 * db.value("PRAGMA freelist_count") > db.value("PRAGMA page_count"):
            db.run("VACUUM")


def _scrub_sqlite(db: Database) -> list[str]:
    # secure_delete alone would miss what earlier deletions and page splits have left behind.
    db.run("PRAGMA secure_delete = ON")
    db.run("VACUUM")
    db.set_lock_timeout(0.2)  # a checkpoint keeps every writer out for as long as it waits for a reader
    try:
        _wait_until(lambda: not db.value("PRAGMA wal_checkpoint(TRUNCATE)"), db)
    finally:
        db.set_lock_timeout(PATIENCE)
    return []


def _scrub_postgres(db: Database) -> list[str]:
    _outlast_transactions(db)
    for table in ("body", "capture"):
        if not _rewrite(db, table):
            raise StoreError(f"Only the owner of the table {table} in {db.label} may rewrite it.")
    # The planner keeps samples of values. ANALYZE leaves those of an empty table; this change drops them.
    db.run("ALTER TABLE body ALTER packed TYPE bytea")
    db.run("ANALYZE body, capture")
    _outlast_transactions(db)
    return [_IN_THE_LOG] if _rewrite(db, "pg_statistic") else [_IN_THE_LOG, _IN_THE_STATISTICS]


def _outlast_transactions(db: Database) -> None:
    """A rewrite keeps the dead rows that any older transaction can still see."""
    older = f"SELECT 1 FROM ({_HORIZONS}) AS horizon WHERE age > age($1::text::xid8::xid)"
    mark = db.value("SELECT pg_current_xact_id()::text")
    _wait_until(lambda: not db.value(older, mark), db)


def _rewrite(db: Database, table: str) -> bool:
    """Whether it worked. Without the right, VACUUM only warns."""
    file = f"SELECT pg_relation_filenode('{table}')"
    before = db.value(file)
    db.run(f"VACUUM FULL {table}")
    return bool(db.value(file) != before)


def _wait_until(is_done: Callable[[], bool], db: Database) -> None:
    deadline = time.monotonic() + PATIENCE
    while not is_done():
        if time.monotonic() > deadline:
            raise StoreAway(
                f"Another program holds on to an older state of {db.label}. Let it finish, or end it."
            )
        time.sleep(0.1)
