"""The store's format: how many migrations it has had."""

from functools import cache
from importlib.resources import files

from mannerly.errors import StoreError
from mannerly.store.database import Database


@cache
def migrations() -> tuple[str, ...]:
    """The SQL of each, in order."""
    folder = files("mannerly.store") / "migrations"
    return tuple(file.read_text("utf-8") for file in sorted(folder.iterdir(), key=lambda file: file.name))


def format_of(db: Database) -> int:
    """0 for an empty database."""
    tables = db.tables()
    if tables and "mannerly" not in tables:
        raise StoreError(
            f"{db.label} holds another program's tables, and was left as it is. "
            "Give --store a new file or an empty database."
        )
    return refuse_newer(db) if tables else 0


def refuse_newer(db: Database, found: int | None = None) -> int:
    """A running worker asks this too, since a newer Mannerly may have migrated the store meanwhile."""
    found = found or int(db.value("SELECT format FROM mannerly") or 0)
    if found > len(migrations()):
        raise StoreError(
            f"The store {db.label} has format {found}, and this Mannerly reads up to {len(migrations())}. "
            "Upgrade Mannerly."
        )
    return found
