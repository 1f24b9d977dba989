"""What a build has refined so far, in a scratch file, so that a killed build goes on where it was.

An outcome is filed under a digest of everything that went into it, so a stale one is never found.
The file's lock, which ends with its process, also keeps a second build out of the same folder.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from hashlib import blake2b
from pathlib import Path
from typing import Self

from mannerly.corpus.outcomes import Candidate, Exclusion, Outcome, Reason
from mannerly.corpus.records import RawPage
from mannerly.errors import MachineError, UsageError
from mannerly.store import bodies
from mannerly.version import __version__

_SCHEMA = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS outcome (key BLOB UNIQUE, packed BLOB);
    COMMIT;
"""


class Checkpoint:
    def __init__(self, path: Path, settings: object) -> None:
        """`settings` is whatever bears on every page, and has a stable `repr`."""
        self._path, self._salt = path, repr((__version__, settings)).encode()

    def __enter__(self) -> Self:
        with self._explaining_errors():
            self._db = sqlite3.connect(self._path, timeout=0)
            try:
                self._db.executescript(_SCHEMA)
            except BaseException:
                self._db.close()
                raise
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def key(self, raw: RawPage) -> bytes:
        page, policy = raw.page, raw.policy
        facts = (
            page.task_id,
            page.url,
            page.digest,
            page.fetched_at,
            page.headers_json,
            raw.terms,
            policy.unchecked,
        )
        key = blake2b(self._salt + repr(facts).encode(), digest_size=16)
        for files in (policy.then, policy.now):  # by content: a refresh that changed nothing loses nothing
            for file in files:
                key.update(repr((file.url, file.status, len(file.body or b""))).encode() + (file.body or b""))
            key.update(b"|")
        return key.digest()

    def get(self, key: bytes) -> Outcome | None:
        with self._explaining_errors():
            found = self._db.execute("SELECT packed FROM outcome WHERE key = ?", [key]).fetchone()
        if not found:
            return None
        match json.loads(bodies.unpack(found[0])):
            case [url, reason, detail]:
                return Exclusion(url, Reason(reason), detail)
            case fields:
                return Candidate(*fields)

    def keep(self, outcomes: Iterable[tuple[bytes, Outcome]]) -> None:
        rows = [
            (key, bodies.Body.of(json.dumps(outcome).encode()).packed)
            for key, outcome in outcomes
            if not _expires(outcome)
        ]
        with self._explaining_errors(), self._db:
            self._db.executemany("INSERT OR REPLACE INTO outcome VALUES (?, ?)", rows)

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise UsageError("Another build is writing this corpus. Let it finish, or end it.") from error
            raise MachineError(
                f"Cannot keep the build's progress in {self._path}: {error}. "
                "Check that its disk has room; if the file is damaged, delete it."
            ) from error


def _expires(outcome: Outcome) -> bool:
    """`unavailable_after` is the one signal that depends on the clock, so its outcomes are not kept."""
    signals = outcome.document["signals"] if isinstance(outcome, Candidate) else ()
    return any("unavailable_after" in signal.lower() for signal in signals)
