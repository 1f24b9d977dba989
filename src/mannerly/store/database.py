"""What the rest of the store needs from an engine."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cache
from itertools import count
from typing import Any, Self

from mannerly.errors import StoreAway

Row = tuple[Any, ...]

PATIENCE = 60.0
"""Seconds that a command waits for a lock: long enough for a large takedown or import to commit."""

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """Text from a site, without the NUL and lone surrogates that a database refuses."""
    return text if text.isprintable() else _UNSTORABLE.sub("\ufffd", text)


@cache
def insertion(table: str, columns: tuple[str, ...], rows: int = 1) -> str:
    """The statement that adds so many rows, but for those that a unique index has already."""
    numbers = count(1)
    values = ", ".join(f"({', '.join(f'${next(numbers)}' for _ in columns)})" for _ in range(rows))
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES {values} ON CONFLICT DO NOTHING"


class Locked(StoreAway):
    """A wait for a lock ran out. Unlike a lost connection, it leaves no doubt that nothing was committed."""


class Database(ABC):
    """One connection, for one thread at a time. Parameters are `$1`, `$2`; `= ANY($1)` takes a list,
    and `= ANY($1::bytea[])` a list of bytes.

    Every failure is a StoreError, and one that may pass is a StoreAway. A statement outside a
    transaction commits at once.
    """

    label: str
    """Where the store is, without a password."""

    @abstractmethod
    def run(self, sql: str, *args: object) -> int:
        """Execute a statement, and count the rows that it changed."""

    @abstractmethod
    def rows(self, sql: str, *args: object) -> list[Row]: ...

    @abstractmethod
    def each(self, sql: str, batch: Sequence[Sequence[object]]) -> int:
        """Execute a statement for each set of arguments, and count the rows changed."""

    @abstractmethod
    def changes(self, sql: str, batch: Sequence[Sequence[object]]) -> list[int]:
        """Execute a statement for each set of arguments, and count the rows that each changed."""

    @abstractmethod
    def insert(self, sql: str, batch: Sequence[Sequence[object]]) -> list[int]:
        """Execute a plain INSERT for each set of arguments, and return the new ids."""

    @abstractmethod
    def script(self, sql: str) -> None:
        """Execute a migration's statements, inside the current transaction."""

    @abstractmethod
    def transaction(self, *, exclusive: bool = False) -> AbstractContextManager[float]:
        """Write atomically. Gives the store's time.

        An exclusive transaction waits for every other writer and keeps them out, so it needs no row locks.
        """

    @abstractmethod
    def now(self) -> float:
        """The store's clock, on which every deadline is kept."""

    @abstractmethod
    def tables(self) -> list[str]: ...

    @abstractmethod
    def set_lock_timeout(self, seconds: float) -> None:
        """Set how long to wait for a lock before raising StoreAway."""

    @abstractmethod
    def mark_as_worker(self, worker_id: int) -> None:
        """Mark this connection as a worker's, which may never pause for long inside a transaction."""

    @abstractmethod
    def connect_again(self) -> "Database":
        """Another connection to the same store, for another thread."""

    @abstractmethod
    def close(self) -> None: ...

    def is_deleted(self) -> bool:
        """Whether this connection has outlived its store. A server would have closed it."""
        return False

    def add_missing(self, table: str, columns: tuple[str, ...], rows: Sequence[Row]) -> int:
        """Insert the rows that no unique index has already, in order, and count them."""
        return self.each(insertion(table, columns), rows)

    def row(self, sql: str, *args: object) -> Row | None:
        found = self.rows(sql, *args)
        return found[0] if found else None

    def value(self, sql: str, *args: object) -> Any:
        found = self.rows(sql, *args)
        return found[0][0] if found else None

    def column(self, sql: str, *args: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *args)]

    def _locked(self) -> Locked:
        return Locked(f"The store {self.label} is locked by another program. Let it finish, or end it.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
