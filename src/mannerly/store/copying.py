"""Copy an SQLite store into PostgreSQL: whole and verified, or not at all.

Tables, columns and their order come from the schema, so a migration needs no change here.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from graphlib import TopologicalSorter
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, cast

from mannerly.errors import StoreError, UsageError
from mannerly.store import workers
from mannerly.store.database import Database, Row, storable
from mannerly.store.opening import is_postgres, open_store
from mannerly.store.packs import choosing, ownership

if TYPE_CHECKING:
    from mannerly.store.postgres import Postgres

BATCH_ROWS = 2000
BATCH_BYTES = 8 * 2**20

_OWN_TABLE = "mannerly"  # has a row from the start
_FROM_SQLITE: dict[str, Callable[[Any], object]] = {"bool": bool, "text": storable}

Types = Mapping[str, str]
"""PostgreSQL's type for each column."""


@dataclass(slots=True)
class _Tally:
    """Sums rows up in a way that their order does not change."""

    rows: int = 0
    digest: int = 0

    def add(self, row: Row) -> Row:
        summed = blake2b(digest_size=16)
        for value in row:
            data = value if isinstance(value, bytes) else repr(value).encode()
            summed.update(b"%d:%b" % (len(data), data))
        self.rows += 1
        self.digest += int.from_bytes(summed.digest())
        return row


def copy_store(file: str, url: str, tell: Callable[[str, int], None]) -> str:
    """`tell` gets each table and its count of rows, once verified. Returns the new store's label."""
    if is_postgres(file) or not is_postgres(url):
        raise UsageError(
            "Copy from an SQLite file to PostgreSQL: mannerly copy mannerly.db postgresql://db/crawl"
        )
    with open_store(file) as source, open_store(url, create=True) as target:
        _copy(source, cast("Postgres", target), tell)
        return target.label


def _copy(source: Database, target: "Postgres", tell: Callable[[str, int], None]) -> None:
    with source.transaction(exclusive=True) as now, target.transaction(exclusive=True):
        _require_quiet(source, now)
        ownership.require(source)
        tables = _parents_first(target)
        if any(target.row(f"SELECT 1 FROM {table} LIMIT 1") for table in tables if table != _OWN_TABLE):
            raise UsageError(
                f"The store {target.label} is in use, and was left as it is. Copy into an empty database."
            )
        target.run(f"DELETE FROM {_OWN_TABLE}")
        for table in tables:
            tell(table, _copy_table(source, target, table))
        _continue_ids(source, target)
        choosing.hand_over(source, target)
        for table in tables:
            target.run(f"ANALYZE {table}")


def _require_quiet(source: Database, now: float) -> None:
    if busy := [peer.process.name for peer in workers.alive(source) if now - peer.seen_at <= workers.LEASE]:
        raise UsageError(
            f"Workers are using {source.label} ({', '.join(busy)}), and two stores would give each site two "
            f"budgets. Stop them first. One that was killed counts for {workers.LEASE:.0f} s more."
        )


def _parents_first(target: "Postgres") -> list[str]:
    order = TopologicalSorter[str](dict.fromkeys(sorted(target.tables()), ()))
    for child, parent in target.rows(
        """SELECT conrelid::regclass::text, confrelid::regclass::text FROM pg_constraint
           WHERE contype = 'f' AND conrelid <> confrelid
             AND connamespace = quote_ident(current_schema())::regnamespace"""
    ):
        order.add(child, parent)
    return list(order.static_order())


def _copy_table(source: Database, target: "Postgres", table: str) -> int:
    types: Types = dict(
        target.rows(
            """SELECT column_name::text, udt_name::text FROM information_schema.columns
               WHERE table_schema = current_schema() AND table_name = $1 ORDER BY ordinal_position""",
            table,
        )
    )
    sent, found = _Tally(), _Tally()
    target.load(table, list(types), map(sent.add, _converted(_read(source, table, types), types)))
    for row in target.unload(table, types):
        found.add(row)
    if found != sent or found.rows != source.value(f"SELECT count(*) FROM {table}"):
        raise StoreError(
            f"The table {table} did not read back from {target.label} as written. Nothing was copied. "
            "Check that database's triggers and encoding."
        )
    return found.rows


def _read(source: Database, table: str, types: Types) -> Iterator[Row]:
    """In batches of bounded size. SQLite gives a blob's length without reading it."""
    size = " + ".join(["0", *(f"coalesce(length({name}), 0)" for name in types if types[name] == "bytea")])
    sizes = f"SELECT rowid, {size} FROM {table} WHERE rowid > $1 ORDER BY rowid LIMIT {BATCH_ROWS}"
    rows = f"SELECT {', '.join(types)} FROM {table} WHERE rowid > $1 AND rowid <= $2 ORDER BY rowid"
    after = -(2**63)
    while ahead := source.rows(sizes, after):
        room = BATCH_BYTES
        for rowid, length in ahead:
            room -= length
            if room <= 0 or rowid == ahead[-1][0]:
                yield from source.rows(rows, after, rowid)
                after, room = rowid, BATCH_BYTES


def _converted(rows: Iterable[Row], types: Types) -> Iterator[Row]:
    converters = [_FROM_SQLITE.get(kind) for kind in types.values()]
    for row in rows:
        yield tuple(
            convert(value) if convert and value is not None else value
            for convert, value in zip(converters, row, strict=True)
        )


def _continue_ids(source: Database, target: "Postgres") -> None:
    """Go on from the highest id ever given, since the audit log names tasks that have been deleted."""
    highest: dict[str, int] = dict(source.rows("SELECT name, seq FROM sqlite_sequence WHERE seq > 0"))
    for table, column in target.rows(
        """SELECT table_name::text, column_name::text FROM information_schema.columns
           WHERE table_schema = current_schema() AND is_identity = 'YES'"""
    ):
        if table in highest:
            target.rows("SELECT setval(pg_get_serial_sequence($1, $2), $3)", table, column, highest[table])
