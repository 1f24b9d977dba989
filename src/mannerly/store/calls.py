"""Tasks for a user's own requests. Each lives only until its caller has the outcome; its audit lines stay."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from mannerly.model import TaskState
from mannerly.rules.reasons import Reason
from mannerly.rules.tasks import Link
from mannerly.store import jobs, tasks
from mannerly.store.database import Database
from mannerly.store.task_rows import (
    IS_POLICY,
    OF_JOB,
    Where,
    reason_from,
)
from mannerly.store.unit import UnitOfWork, transaction

STARTING_TIME = 60.0
"""Seconds in which a new transient job gets its worker."""

_ENDED = [state.value for state in TaskState if state not in (TaskState.QUEUED, TaskState.RUNNING)]


class Ended(NamedTuple):
    task_id: int
    state: TaskState
    reason: str
    code: str | None


class Waiting(NamedTuple):
    lane_id: int
    budget: str
    waits_for: Reason | None
    has_no_policy: bool
    """A policy file that it needs has used up its attempts."""


def add(unit: UnitOfWork, calls: Sequence[tuple[int, int, Link]]) -> list[tuple[int, int]]:
    """Queue calls, each a source's id, a locked lane's id and a link. Returns their tasks' and lanes' ids."""
    for _, lane_id, _ in calls:
        unit.counts[lane_id][TaskState.QUEUED] += 1
        unit.wake_lane(lane_id)
    task_ids = unit.db.insert(
        """INSERT INTO task (source_id, lane_id, key, url, role, spec, state)
           VALUES ($1, $2, $3, $4, $5, $6, 'queued')""",
        [  # no two calls are the same task, so their keys are random
            (source_id, lane_id, os.urandom(16), link.url, link.role.value, link.spec.to_json())
            for source_id, lane_id, link in calls
        ],
    )
    return [(task_id, call[1]) for task_id, call in zip(task_ids, calls, strict=True)]


def pop(unit: UnitOfWork, task_ids: list[int]) -> list[Ended]:
    """Delete those that are not in flight. Their lanes are locked."""
    return _popped(unit, Where("id = ANY($1)", task_ids)) if task_ids else []


def pop_ended(unit: UnitOfWork) -> list[Ended]:
    """Delete those that this transaction has ended."""
    lanes = list(unit.moved_lanes)
    return _popped(unit, Where("lane_id = ANY($1) AND state = ANY($2)", lanes, _ENDED)) if lanes else []


def in_states(db: Database, job_id: int, states: Sequence[str] = _ENDED) -> list[int]:
    return db.column(f"SELECT id FROM task WHERE {OF_JOB} AND state = ANY($2)", job_id, list(states))


def waiting(db: Database, job_id: int) -> list[Waiting]:
    rows = db.rows(
        f"""SELECT lane.id, name, wait_code, waits_for,
                   EXISTS (SELECT 1 FROM task WHERE {OF_JOB} AND state = 'failed' AND {IS_POLICY}
                           AND trail LIKE '%"subject": ' || lane.id || '}}')
            FROM lane JOIN budget ON budget.id = budget_id WHERE job_id = $1 AND queued > 0""",
        job_id,
    )
    return [Waiting(row[0], row[1], reason_from(row[2], row[3]), row[4]) for row in rows]


def retry_policies(db: Database, job_id: int) -> None:
    with transaction(db) as unit:
        tasks.delete(unit, Where(f"{OF_JOB} AND state = 'failed' AND {IS_POLICY}", job_id))


def origin(db: Database, url: str) -> tuple[int, int]:
    """An origin's id, and that of its newest policy file."""
    origin_id, policy_id = db.rows("SELECT id, policy_id FROM origin WHERE url = $1", url)[0]
    return origin_id, policy_id


def delete_jobs(db: Database, job_id: int) -> None:
    """Delete this transient job, and any other that a dead process left behind."""
    with transaction(db, exclusive=True) as unit:
        for one in db.column(
            """SELECT id FROM job WHERE transient AND (id = $1 OR run_at < $2)
               AND id NOT IN (SELECT job_id FROM worker WHERE ended_at IS NULL)""",
            *(job_id, unit.now - STARTING_TIME),
        ):
            tasks.delete(unit, Where(OF_JOB, one))
            for table in ("lane", "queue", "source"):
                db.run(f"DELETE FROM {table} WHERE job_id = $1", one)
            db.run("DELETE FROM job WHERE id = $1", one)
            jobs.drop_budget_names(db, one, unit.now)


def _popped(unit: UnitOfWork, chosen: Where) -> list[Ended]:
    return [
        Ended(task_id, TaskState(state), reason or state, code)
        for task_id, state, reason, code in tasks.pop(unit, chosen)
    ]
