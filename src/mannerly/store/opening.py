"""Find the store, open it with the right engine, and bring its format up to date."""

import logging
import os
import re
from functools import cache
from pathlib import Path

from mannerly.errors import StoreError, UsageError
from mannerly.extras import needs
from mannerly.processes import is_alive
from mannerly.store import budgets, workers
from mannerly.store.database import Database
from mannerly.store.file_systems import network_file_system
from mannerly.store.formats import format_of, migrations
from mannerly.store.sqlite import Sqlite

DEFAULT_STORE = "mannerly.db"

Place = str | os.PathLike[str]

_MEANT_FOR_SERVER = re.compile(
    r"^\W*(?:jdbc:)?postgres(?:ql)?(?:\+\w+)?:|(?:^|\s)(?:host|dbname|password|service)\s*=[^/]*$|\spassword\s*=",
    re.IGNORECASE,
)

log = logging.getLogger("mannerly")


def locate(given: Place | None = None, of_job: str | None = None) -> str:
    """`--store`, else $MANNERLY_STORE, else the job's `store`, else ./mannerly.db."""
    return os.fspath(given or os.environ.get("MANNERLY_STORE") or of_job or DEFAULT_STORE)


def is_postgres(place: str) -> bool:
    return place.startswith(("postgresql://", "postgres://"))


def exists(place: str) -> bool:
    """Whether there is something to open. A server is taken at its word."""
    is_server = "://" in place or bool(_MEANT_FOR_SERVER.search(place))
    return is_server or os.path.exists(path_of(place))  # noqa: PTH110 (never raises)


def path_of(place: str) -> Path:
    """Absolute, or ":memory:" would be a store that vanishes."""
    return Path(os.path.expanduser(place)).absolute()  # noqa: PTH111 (never raises)


def open_store(place: Place | None = None, *, create: bool = False) -> Database:
    """Open the store at `place`. Only commands that collect may `create` one."""
    db = _connect(locate(place), create)
    try:
        _migrate(db, create)
    except BaseException:
        db.close()
        raise
    return db


def _connect(place: str, create: bool) -> Database:
    if is_postgres(place):
        with needs("postgres", "A PostgreSQL store"):
            from mannerly.store.postgres import Postgres
        return Postgres(place)
    if _MEANT_FOR_SERVER.search(place):  # it may hold a password, which must not become a file's name
        raise UsageError("Write a PostgreSQL store as postgresql://user@host:5432/database.")
    if "://" in place:
        scheme = place.partition("://")[0]
        raise UsageError(f"A store cannot be a {scheme}:// URL. Give a file's path, or a postgresql:// URL.")
    if not create and not exists(place):
        raise _no_store(place)
    if create:
        _warn_of_network(path_of(place))
    return Sqlite(path_of(place))


@cache
def _warn_of_network(path: Path) -> None:
    if kind := network_file_system(path):
        log.warning(
            "The store %s is on a network file system (%s), where SQLite's locks may fail and damage it. "
            "Keep it on a local disk, or use PostgreSQL.",
            *(path, kind),
        )


def _migrate(db: Database, create: bool) -> None:
    """In one transaction, so that a kill leaves the old format whole."""
    steps, found = migrations(), format_of(db)
    if found == len(steps):
        return
    if not found and not create:
        raise _no_store(db.label)
    if isinstance(db, Sqlite):
        db.use_wal()
    with db.transaction(exclusive=True) as now:
        if (found := format_of(db)) == len(steps):  # another process was quicker
            return
        if found:
            _require_no_workers(db, now)
        for step in steps[found:]:
            db.script(step)
        if not found:
            db.run("INSERT INTO mannerly (format) VALUES ($1)", len(steps))
            return
        db.run("UPDATE mannerly SET format = $1, migrated_at = coalesce(migrated_at, $2)", len(steps), now)
        budgets.note_pauses(db, now)


def _require_no_workers(db: Database, now: float) -> None:
    """One on this machine counts while its process lives, even if it is frozen and its lease has lapsed."""
    alive = [peer for peer in workers.alive(db) if peer.is_running(now) or is_alive(peer.process)]
    if names := sorted({peer.process.name for peer in alive}):
        raise StoreError(
            f"The store {db.label} must be upgraded, but an older Mannerly is using it ({', '.join(names)}). "
            "Let that finish or stop it, and run this again. "
            f"A worker that was killed on another machine counts for {workers.LEASE:.0f} s more."
        )


def _no_store(place: str) -> UsageError:
    return UsageError(f"There is no store at {place}. Run `mannerly crawl` first, or name one with --store.")
