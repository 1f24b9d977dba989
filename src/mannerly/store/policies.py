"""Policy files: the tasks that ask for them, and every version that was read.

Such a task goes first in its lane and is not counted there. It follows a redirect by moving to the lane of
the next hop, and is deleted once its file is stored.
"""

from mannerly.model import TaskState
from mannerly.rules.site import PolicyFile
from mannerly.rules.tasks import Role, Task, Trail, task_key
from mannerly.rules.verdict import NextState
from mannerly.store import bodies
from mannerly.store.database import Database, storable
from mannerly.store.frontier import FIRST
from mannerly.store.lanes import IS_POLICY
from mannerly.store.unit import UnitOfWork

_FILES = """SELECT policy.id, kind, url, fetched_at, status, packed FROM policy LEFT JOIN body USING (digest)
            WHERE origin_id = $1 AND {} ORDER BY policy.id"""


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
            *(source_id, task_key(url, f"policy for {lane_id}"), lane_id, url, role, FIRST),
            Trail(first=url, subject=lane_id).to_json(),
        )
    )


def drop(db: Database, task: Task) -> None:
    db.run("DELETE FROM task WHERE id = $1", task.id)


def hop(unit: UnitOfWork, task: Task, url: str, lane_id: int, *, is_redirect: bool = True) -> None:
    trail = task.trail._replace(hops=task.trail.hops + is_redirect)
    unit.db.run(
        "UPDATE task SET state = 'queued', url = $2, lane_id = $3, trail = $4 WHERE id = $1",
        *(task.id, url, lane_id, trail.to_json()),
    )
    unit.wake_lane(lane_id)


def record(unit: UnitOfWork, task: Task, status: int, digest: bytes | None, review: str | None) -> None:
    """Store a file for the origin that was first asked, and wake whoever waits for it."""
    db, url = unit.db, task.trail.first
    origin_id = db.value("SELECT origin_id FROM lane WHERE id = $1", task.trail.subject)
    replaced = db.column(
        "UPDATE policy SET newest = FALSE WHERE origin_id = $1 AND newest AND url = $2 RETURNING digest",
        *(origin_id, url),
    )
    [policy_id] = db.insert(
        """INSERT INTO policy (origin_id, kind, url, fetched_at, status, digest, review)
           VALUES ($1, $2, $3, $4, $5, $6, $7)""",
        [(origin_id, task.role, url, unit.now, status, digest, review)],
    )
    db.run("UPDATE origin SET policy_id = $2 WHERE id = $1", origin_id, policy_id)
    drop(db, task)
    if replaced and replaced != [digest]:
        _judge_again(unit, origin_id)
    # They go to the front, so that the file is used while it is fresh.
    waiting = db.rows(
        """UPDATE lane SET due_at = 0, waits_for = NULL
           WHERE origin_id = $1 AND (SELECT active FROM source WHERE id = source_id)
           RETURNING budget_id, job_id""",
        origin_id,
    )
    db.each(
        """UPDATE queue SET due_at = $3
           WHERE budget_id = $1 AND job_id = $2 AND (due_at IS NULL OR due_at > $3)""",
        [(*queue, unit.now) for queue in set(waiting)],
    )


def defer(unit: UnitOfWork, task: Task, next_state: NextState, until: float, why: str) -> None:
    """The file could not be read. Its subject's pages wait, and say `why`."""
    db = unit.db
    state = TaskState.QUEUED if next_state.state is TaskState.QUEUED else TaskState.FAILED
    db.run(
        "UPDATE task SET state = $2, attempts = $3, throttles = $4 WHERE id = $1",
        *(task.id, state, next_state.attempts, next_state.throttles),
    )
    db.run("UPDATE lane SET waits_for = $2 WHERE id = $1", task.trail.subject, storable(why))
    db.run("UPDATE lane SET due_at = $2 WHERE id = $1", task.lane_id, until)


def give_up(unit: UnitOfWork, task: Task, state: TaskState, reason: str) -> None:
    """The origin cannot be reached at all, so its queued tasks end as the policy file's did."""
    lane_id = task.trail.subject
    drop(unit.db, task)
    ended = unit.db.run(
        f"""UPDATE task SET state = $2, reason = $3
            WHERE lane_id = $1 AND state = 'queued' AND NOT {IS_POLICY}""",
        *(lane_id, state, storable(reason)),
    )
    unit.counts[lane_id].update({TaskState.QUEUED: -ended, state: ended})
    unit.wake_lane(lane_id)


def _judge_again(unit: UnitOfWork, origin_id: int) -> None:
    """A changed file may allow what the old one denied."""
    for lane_id in unit.db.column("SELECT id FROM lane WHERE origin_id = $1", origin_id):
        denied = unit.db.run(
            "UPDATE task SET state = 'queued', reason = NULL WHERE lane_id = $1 AND state = 'denied'", lane_id
        )
        unit.counts[lane_id].update({TaskState.DENIED: -denied, TaskState.QUEUED: denied})


def _files(db: Database, sql: str, origin_id: int) -> list[PolicyFile]:
    return [
        PolicyFile(policy_id, Role(kind), url, fetched_at, status, packed and bodies.unpack(packed))
        for policy_id, kind, url, fetched_at, status, packed in db.rows(sql, origin_id)
    ]
