"""Policy files: the tasks that ask for them, and every version that was read.

Such a task goes first in its lane and is not counted there. It follows a redirect by moving to the lane of
the next hop, and is deleted once its file is stored.
"""

from dataclasses import replace

from mannerly.model import TaskState
from mannerly.rules.reasons import Reason
from mannerly.rules.site import PolicyFile
from mannerly.rules.tasks import Role, Task, Trail, policy_key
from mannerly.rules.verdict import NextState
from mannerly.store import bodies, tasks
from mannerly.store.database import Database
from mannerly.store.jobs import StoredJob
from mannerly.store.task_rows import (
    FIRST,
    IS_POLICY,
    Where,
    reason_columns,
)
from mannerly.store.unit import UnitOfWork, transaction

_FILES = """SELECT id, kind, url, fetched_at, status, digest, kept_since FROM policy
            WHERE origin_id = $1 AND {} ORDER BY id"""


def newest(db: Database, origin_id: int) -> list[PolicyFile]:
    return _files(db, _FILES.format("newest"), origin_id)


def history(db: Database, origin_id: int) -> list[PolicyFile]:
    """Every version of each of an origin's files, oldest first."""
    return _files(db, _FILES.format("TRUE"), origin_id)


def robots_id_of(db: Database, capture_id: int | None) -> int | None:
    """The robots.txt that admitted a capture's request."""
    robots_id: int | None = db.value("SELECT robots_id FROM capture WHERE id = $1", capture_id)
    return robots_id


def ask(db: Database, source_id: int, lane_id: int, role: Role, url: str) -> bool:
    """Queue the request that this lane waits for. False if there is one already, wherever it has got to."""
    return bool(
        db.run(
            """INSERT INTO task (source_id, key, lane_id, url, role, state, due_at, trail)
               VALUES ($1, $2, $3, $4, $5, 'queued', $6, $7) ON CONFLICT DO NOTHING""",
            *(source_id, policy_key(url, lane_id), lane_id, url, role, FIRST),
            Trail(first=url, subject=lane_id).to_json(),
        )
    )


def hop(unit: UnitOfWork, task: Task, url: str, lane_id: int) -> None:
    trail = task.trail._replace(hops=task.trail.hops + 1)
    tasks.settle_policy(unit, replace(task, url=url, lane_id=lane_id, trail=trail), TaskState.QUEUED)
    unit.wake_lane(lane_id)


def record(
    unit: UnitOfWork,
    task: Task,
    status: int,
    digest: bytes | None,
    review: str | None,
    kept_since: float | None = None,
) -> None:
    """Store a file for the origin that was first asked, and wake whoever waits for it."""
    db, url = unit.db, task.trail.first
    origin_id = subject_of(db, task)
    replaced = db.column(
        "UPDATE policy SET newest = FALSE WHERE origin_id = $1 AND newest AND url = $2 RETURNING digest",
        *(origin_id, url),
    )
    [policy_id] = db.insert(
        """INSERT INTO policy (origin_id, kind, url, fetched_at, status, digest, review, kept_since)
           VALUES ($1, $2, $3, $4, $5, $6, $7, $8)""",
        [(origin_id, task.role, url, unit.now, status, digest, review, kept_since)],
    )
    db.run("UPDATE origin SET policy_id = $2 WHERE id = $1", origin_id, policy_id)
    tasks.delete_policy(unit, task)
    if replaced and replaced != [digest]:
        _judge_again(unit, origin_id)
    # They go to the front, so that the file is used while it is fresh.
    waiting = db.rows(
        """UPDATE lane SET due_at = 0, waits_for = NULL, wait_code = NULL
           WHERE origin_id = $1 AND (SELECT active FROM source WHERE id = source_id)
           RETURNING budget_id, job_id""",
        origin_id,
    )
    db.each(
        """UPDATE queue SET due_at = $3
           WHERE budget_id = $1 AND job_id = $2 AND (due_at IS NULL OR due_at > $3)""",
        [(*queue, unit.now) for queue in set(waiting)],
    )


def defer(unit: UnitOfWork, task: Task, end: NextState, until: float, why: Reason) -> None:
    """The file could not be read. Its subject's pages wait, and say `why`."""
    state = TaskState.QUEUED if end.state is TaskState.QUEUED else TaskState.FAILED
    tasks.settle_policy(unit, replace(task, attempts=end.attempts, throttles=end.throttles), state)
    unit.db.run(
        "UPDATE lane SET wait_code = $2, waits_for = $3 WHERE id = $1",
        task.trail.subject,
        *reason_columns(why),
    )
    unit.db.run("UPDATE lane SET due_at = $2 WHERE id = $1", task.lane_id, until)


def give_up(unit: UnitOfWork, task: Task, end: NextState) -> None:
    """The origin cannot be reached at all, so its queued tasks end as the policy file's did."""
    tasks.delete_policy(unit, task)
    tasks.give_up(unit, task.trail.subject, end.state, end.reason)
    unit.wake_lane(task.trail.subject)


def is_given_up(db: Database, lane_id: int) -> bool:
    """Whether a file that this lane waits for has used up its attempts."""
    return bool(
        db.value(
            f"""SELECT 1 FROM task WHERE source_id = (SELECT source_id FROM lane WHERE id = $1)
                AND state = 'failed' AND {IS_POLICY} AND trail LIKE $2""",
            *(lane_id, f'%"subject": {lane_id}}}'),
        )
    )


def subject_of(db: Database, task: Task) -> int:
    """The id of the origin whose file this task asks for, wherever redirects have taken it."""
    return int(db.value("SELECT origin_id FROM lane WHERE id = $1", task.trail.subject))


def recheck_denials(db: Database, stored: StoredJob) -> None:
    """Queue one denied URL of each lane whose robots.txt is stale. If that has changed, the rest follow."""
    with transaction(db, exclusive=True) as unit:
        denied = db.column(
            """SELECT (SELECT id FROM task WHERE lane_id = lane.id AND state = 'denied' LIMIT 1)
               FROM lane JOIN source ON source.id = source_id AND active
               JOIN policy ON policy.origin_id = lane.origin_id AND newest AND kind = 'robots'
               WHERE lane.job_id = $1 AND denied > 0 AND queued = 0 AND fetched_at < $2""",
            *(stored.id, unit.now - stored.job.robots.refresh),
        )
        tasks.retry(unit, Where("id = ANY($1) AND role <> 'archived'", [*filter(None, denied)]))


def _judge_again(unit: UnitOfWork, origin_id: int) -> None:
    """A changed file may allow what the old one denied."""
    tasks.retry(
        unit, Where("lane_id IN (SELECT id FROM lane WHERE origin_id = $1) AND state = 'denied'", origin_id)
    )


def _files(db: Database, sql: str, origin_id: int) -> list[PolicyFile]:
    rows = db.rows(sql, origin_id)
    packed = bodies.of(db).get({row[5] for row in rows if row[5]})
    unpacked = {digest: bodies.unpack(one) for digest, one in packed.items()}
    return [
        PolicyFile(policy_id, Role(kind), url, fetched_at, status, unpacked.get(digest), kept_since)
        for policy_id, kind, url, fetched_at, status, digest, kept_since in rows
    ]
