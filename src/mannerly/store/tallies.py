"""The counts of a source's rows as they were last taken, so that a run's end reads only what has changed."""

import json
from typing import Any, NamedTuple

from mannerly.store.database import Database


class Saved(NamedTuple):
    rules: str
    """A digest of all that decides which rows a page gives."""
    mark: int
    """The id of the newest capture that it covers."""
    pages: int
    tally: dict[str, Any]


def load(db: Database, source_id: int) -> Saved | None:
    text = db.value("SELECT tally FROM source WHERE id = $1", source_id)
    return Saved(*json.loads(text)) if text else None


def save(db: Database, source_id: int, saved: Saved) -> None:
    with db.transaction():
        db.run("UPDATE source SET tally = $2 WHERE id = $1", source_id, json.dumps(saved))


def discard(db: Database, source_id: int) -> None:
    """In a transaction that changes its pages other than by a new capture."""
    db.run("UPDATE source SET tally = NULL WHERE id = $1", source_id)


def mark(db: Database, job_id: int) -> int | None:
    """None while the job has a worker, whose captures may be committed out of order."""
    sql = """SELECT coalesce((SELECT max(id) FROM capture), 0)
             WHERE NOT EXISTS (SELECT 1 FROM worker WHERE job_id = $1 AND ended_at IS NULL)"""
    found: int | None = db.value(sql, job_id)
    return found


def changed(db: Database, source_id: int, after: int, most: int) -> list[tuple[int | None, int | None]]:
    """Of each task with a newer capture: the capture that gave its rows then, and the one that does now."""
    return db.rows(
        """SELECT (SELECT id FROM capture WHERE gives_rows AND id = (
                       SELECT max(id) FROM capture WHERE task_id = task.id AND id <= $2)),
                  CASE WHEN gives_rows THEN capture_id END
           FROM task WHERE id IN (SELECT task_id FROM capture WHERE id > $2)
             AND source_id + 0 = $1 LIMIT $3""",
        *(source_id, after, most),
    )
