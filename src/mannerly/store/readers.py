"""Readers of a job's changes, and the version of each page that each of them has had."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mannerly.errors import UsageError
from mannerly.store.database import Database, storable

LONGEST_NAME = 200


class Reader(NamedTuple):
    name: str
    id: int = 0
    rules: str = "{}"
    turn: int = 0


class Difference(NamedTuple):
    task_id: int
    url: str
    had: int | None
    """The capture that the reader has had."""
    has: int | None
    """The one that gives rows now."""
    is_erased: bool
    """The one that it had can no longer be read."""
    had_digest: bytes | None
    """The digest of the rows that it had, if they took values from other pages."""
    digest: bytes | None = None


def find(db: Database, job_id: int, name: str) -> Reader:
    if not 0 < len(name := storable(name).strip()) <= LONGEST_NAME:
        raise UsageError(f"A reader's name has 1 to {LONGEST_NAME} characters, like search-index.")
    found = db.row("SELECT id, rules, turn FROM reader WHERE job_id = $1 AND name = $2", job_id, name)
    return Reader(name, *found or ())


def differences(
    db: Database, reader: Reader, source_id: int, *, is_active: bool, every: bool
) -> list[Difference]:
    """With `every`, also the pages that are as the reader had them."""
    now = f"CASE WHEN task.gives_rows AND {is_active} THEN task.capture_id END"
    rows = db.rows(
        f"""SELECT had.task_id, had.url, had.capture_id, {now},
                   task.id IS NULL OR task.state = 'removed'
                   OR (SELECT digest FROM capture WHERE id = had.capture_id) IS NULL, rows_digest
            FROM reader_page AS had LEFT JOIN task ON task.id = had.task_id
            WHERE reader_id = $1 AND had.source_id = $2
              AND ({every} OR had.capture_id IS DISTINCT FROM {now})
            UNION ALL
            SELECT id, url, NULL, capture_id, FALSE, NULL FROM task
            WHERE source_id = $2 AND gives_rows AND {is_active}
              AND NOT EXISTS (SELECT 1 FROM reader_page
                              WHERE reader_id = $1 AND source_id = $2 AND task_id = task.id)
            ORDER BY 1""",
        *(reader.id, source_id),
    )
    return [Difference(*row) for row in rows]


def advance(
    db: Database, job_id: int, reader: Reader, rules: str, given: Mapping[int, Sequence[Difference]]
) -> None:
    """`given` has, by source, what the reader has just had."""
    with db.transaction():
        reader_id = db.value(
            """INSERT INTO reader (job_id, name, rules, turn) VALUES ($1, $2, $3, 1)
               ON CONFLICT (job_id, name) DO UPDATE SET rules = $3, turn = reader.turn + 1
               WHERE reader.turn = $4 RETURNING id""",
            *(job_id, reader.name, rules, reader.turn),
        )
        if reader_id is None:
            raise UsageError(
                f"Another export has served the reader {reader.name!r} meanwhile. Discard this one."
            )
        moved = [
            (source_id, one)
            for source_id, found in given.items()
            for one in found
            if (one.had, one.had_digest) != (one.has, one.digest)
        ]
        db.each(
            "DELETE FROM reader_page WHERE reader_id = $1 AND source_id = $2 AND task_id = $3",
            [(reader_id, source_id, one.task_id) for source_id, one in moved if one.had],
        )
        db.each(
            "INSERT INTO reader_page VALUES ($1, $2, $3, $4, $5, $6)",
            [
                (reader_id, source_id, one.task_id, one.has, one.url, one.digest)
                for source_id, one in moved
                if one.has
            ],
        )
