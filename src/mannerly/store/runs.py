"""Runs: each command that has worked on a job, and what it ended with."""

import json
from typing import Any, NamedTuple

from mannerly.processes import Process, is_alive, this_process
from mannerly.rules.expect import FEWEST_ROWS, Counts, Filled
from mannerly.store.database import Database

STARTING_TIME = 20.0
"""Seconds for which a run on another machine counts as under way before it has a worker."""


class Outcome(NamedTuple):
    complete: bool
    tolerate: float
    pages: int
    counts: Counts
    problems: list[dict[str, Any]]
    """Those that only a pass over the rows shows."""
    accepted: bool = False


class Run(NamedTuple):
    id: int
    began_at: float
    ended_at: float | None
    judged_at: float | None
    outcome: Outcome | None
    """None while it is under way, and if it was interrupted or killed."""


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


def record(db: Database, run_id: int, outcome: Outcome) -> None:
    with db.transaction() as now:
        db.run(
            """UPDATE run SET judged_at = $2, complete = $3, accepted = $4, tolerate = $5, pages = $6,
                              row_count = $7, filled = $8, problems = $9 WHERE id = $1""",
            *(run_id, now, outcome.complete, outcome.accepted, outcome.tolerate, outcome.pages),
            *(outcome.counts.rows, json.dumps(outcome.counts.sources), json.dumps(outcome.problems)),
        )


def latest(db: Database, job_id: int, most: int) -> list[Run]:
    """The newest first."""
    return _runs(db, "TRUE", job_id, most)


def baseline(db: Database, job_id: int) -> Run | None:
    """The run that the next is compared with."""
    return next(iter(_runs(db, f"(accepted OR (complete AND row_count >= {FEWEST_ROWS}))", job_id, 1)), None)


def last_good_at(db: Database, job_id: int) -> float:
    """When a run was last complete or accepted. A store of format 1 has no runs."""
    sql = """SELECT coalesce((SELECT max(judged_at) FROM run WHERE job_id = $1 AND (complete OR accepted)),
                             migrated_at, 0) FROM mannerly"""
    return float(db.value(sql, job_id))


def _runs(db: Database, chosen: str, job_id: int, most: int) -> list[Run]:
    rows = db.rows(
        f"""SELECT id, began_at, ended_at, judged_at, complete, accepted, tolerate, pages, row_count, filled,
                   problems FROM run WHERE job_id = $1 AND {chosen} ORDER BY id DESC LIMIT $2""",
        *(job_id, most),
    )
    return [Run._make((*row[:4], None if row[3] is None else _outcome(*row[4:]))) for row in rows]


def _outcome(
    complete: int, accepted: int, tolerate: float, pages: int, rows: int, filled: str, problems: str
) -> Outcome:
    counts = Counts(rows, {source: Filled(*one) for source, one in json.loads(filled).items()})
    return Outcome(bool(complete), tolerate, pages, counts, json.loads(problems), bool(accepted))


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
    """End the runs that were killed, at their workers' last heartbeat. Call it when none is under way."""
    db.run(
        """UPDATE run SET ended_at = greatest(began_at, coalesce(
               (SELECT max(seen_at) FROM worker WHERE job_id = $1), 0))
           WHERE job_id = $1 AND ended_at IS NULL""",
        job_id,
    )
