"""Tasks for a user's own requests. Each lives only until its caller has the outcome; its audit lines stay."""

from collections.abc import Sequence
from typing import NamedTuple

from mannerly.model import TaskState
from mannerly.rules.tasks import Link
from mannerly.store import jobs
from mannerly.store.database import Database
from mannerly.store.frontier import OF_JOB
from mannerly.store.lanes import IS_POLICY
from mannerly.store.unit import UnitOfWork

STARTING_TIME = 60.0
"""Seconds in which a new transient job gets its worker."""

_ENDED = [state.value for state in TaskState if state not in (TaskState.QUEUED, TaskState.RUNNING)]


class Ended(NamedTuple):
    task_id: int
    state: TaskState
    reason: str


class Waiting(NamedTuple):
    lane_id: int
    budget: str
    waits_for: str | None
    has_no_policy: bool
    """A policy file that it needs has used up its attempts."""


def add(unit: UnitOfWork, calls: Sequence[tuple[int, int, bytes, Link]]) -> list[int]:
    """Queue each source's id, lane's id, key and link, and return the tasks' ids. Their lanes are locked."""
    for _, lane_id, _, _ in calls:
        unit.counts[lane_id][TaskState.QUEUED] += 1
        unit.wake_lane(lane_id)
    return unit.db.insert(
        "INSERT INTO task (source_id, lane_id, key, url, role, state) VALUES ($1, $2, $3, $4, $5, 'queued')",
        [(source_id, lane_id, key, link.url, link.role.value) for source_id, lane_id, key, link in calls],
    )


def ended(db: Database, job_id: int) -> list[Ended]:
    rows = db.rows(
        f"SELECT id, state, reason FROM task WHERE {OF_JOB} AND state = ANY($2) AND NOT {IS_POLICY}",
        *(job_id, _ENDED),
    )
    return [Ended(task_id, TaskState(state), reason or state) for task_id, state, reason in rows]


def waiting(db: Database, job_id: int) -> list[Waiting]:
    rows = db.rows(
        f"""SELECT lane.id, name, waits_for,
                   EXISTS (SELECT 1 FROM task WHERE {OF_JOB} AND state = 'failed' AND {IS_POLICY}
                           AND trail LIKE '%"subject": ' || lane.id || '}}')
            FROM lane JOIN budget ON budget.id = budget_id WHERE job_id = $1 AND queued > 0""",
        job_id,
    )
    return [Waiting(*row) for row in rows]


def remove(unit: UnitOfWork, task_ids: Sequence[int]) -> set[int]:
    """Delete those that are not in flight, and return their ids. Their lanes are locked."""
    removed = unit.db.rows(
        "DELETE FROM task WHERE id = ANY($1) AND state <> 'running' RETURNING id, lane_id, state",
        list(task_ids),
    )
    for _, lane_id, state in removed:
        unit.counts[lane_id][state] -= 1
    return {row[0] for row in removed}


def ask_policies_afresh(db: Database, job_id: int) -> None:
    db.run(f"DELETE FROM task WHERE {OF_JOB} AND state = 'failed' AND {IS_POLICY}", job_id)


def origin(db: Database, url: str) -> tuple[int, int]:
    """An origin's id, and that of its newest policy file."""
    origin_id, policy_id = db.rows("SELECT id, policy_id FROM origin WHERE url = $1", url)[0]
    return origin_id, policy_id


def clear_away(db: Database, job_id: int) -> None:
    """Delete this transient job, and any other that a dead process left behind."""
    with db.transaction(exclusive=True) as now:
        for one in db.column(
            """SELECT id FROM job WHERE transient AND (id = $1 OR run_at < $2)
               AND id NOT IN (SELECT job_id FROM worker WHERE ended_at IS NULL)""",
            *(job_id, now - STARTING_TIME),
        ):
            db.run(f"DELETE FROM task WHERE {OF_JOB}", one)
            for table in ("lane", "queue", "source"):
                db.run(f"DELETE FROM {table} WHERE job_id = $1", one)
            db.run("DELETE FROM job WHERE id = $1", one)
            jobs.drop_budget_names(db, one, now)
