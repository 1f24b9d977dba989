"""Runs: each command that has worked on a job, and what it ended with."""

import json
from collections.abc import Mapping

from mannerly.processes import Process, is_alive, this_process
from mannerly.store.database import Database

STARTING_TIME = 20.0
"""Seconds for which a run on another machine counts as under way before it has a worker."""


def begin(db: Database, job_id: int, callback: str | None, now: float) -> int:
    [run_id] = db.insert(
        """INSERT INTO run (job_id, name, machine, pid, born, callback, began_at)
           VALUES ($1, $2, $3, $4, $5, $6, $7)""",
        [(job_id, *this_process(), callback, now)],
    )
    return run_id


def end(db: Database, run_id: int) -> None:
    with db.transaction() as now:
        db.run("UPDATE run SET ended_at = $2 WHERE id = $1", run_id, now)


def record(
    db: Database, run_id: int, complete: bool, rows: int, filled: Mapping[str, Mapping[str, int]]
) -> None:
    """`filled` says, by source and field, how many rows had a value."""
    sql = "UPDATE run SET complete = $2, row_count = $3, filled = $4 WHERE id = $1"
    with db.transaction():
        db.run(sql, run_id, complete, rows, json.dumps(filled))


def under_way(db: Database, job_id: int, now: float, *, has_workers: bool) -> dict[str, str | None]:
    """The name of each run's process, with the digest of its `links` function."""
    found = {}
    for began_at, callback, *process in db.rows(
        "SELECT began_at, callback, name, machine, pid, born FROM run WHERE job_id = $1 AND ended_at IS NULL",
        job_id,
    ):
        alive = is_alive(Process(*process))
        if alive or (alive is None and (has_workers or now - began_at < STARTING_TIME)):
            found[process[0]] = callback
    return found


def end_dead(db: Database, job_id: int) -> None:
    """None is under way, so those that have no end were killed. They count up to their workers' last sign."""
    db.run(
        """UPDATE run SET ended_at = greatest(began_at, coalesce(
               (SELECT max(seen_at) FROM worker WHERE job_id = $1), 0))
           WHERE job_id = $1 AND ended_at IS NULL""",
        job_id,
    )
