"""Workers and their leases. A worker that has ended holds no budget and has nothing in flight."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from mannerly.model import TaskState
from mannerly.rules import budget as arithmetic
from mannerly.rules.tasks import POLICY_ROLES
from mannerly.store.database import Database
from mannerly.store.jobs import StoredJob
from mannerly.store.unit import UnitOfWork
from mannerly.units import DAY

LEASE = 20.0
"""Seconds after its last heartbeat for which a worker may still send."""
MAX_DEATHS = 5


class Process(NamedTuple):
    name: str
    machine: str
    pid: int
    born: float


class Peer(NamedTuple):
    id: int
    seen_at: float
    job_id: int
    process: Process


class LeaseCheck(NamedTuple):
    """What a worker checks at the start of each turn."""

    has_lease: bool
    epoch: int
    other_queues: dict[int, int]
    """The other jobs that are running, each with one of its workers."""


def register(db: Database, stored: StoredJob, process: Process) -> int:
    with db.transaction() as now:
        [worker_id] = db.insert(
            """INSERT INTO worker (job_id, job, user_agent, name, machine, pid, born, began_at, seen_at)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $8)""",
            [(stored.id, stored.job.name, stored.job.user_agent, *process, now)],
        )
    db.sign(worker_id)
    return worker_id


def check_lease(db: Database, worker_id: int, job_id: int) -> LeaseCheck:
    rows = db.rows(
        """SELECT epoch, job_id, id FROM mannerly, worker
           WHERE ended_at IS NULL AND (id = $1 OR job_id <> $2)""",
        *(worker_id, job_id),
    )
    running = {job: worker for _, job, worker in rows}
    return LeaseCheck(running.pop(job_id, None) is not None, rows[0][0] if rows else 0, running)


def heartbeat(db: Database, worker_id: int, exits: str) -> tuple[float, list[Peer], bool]:
    """Renew a lease. Returns the store's time, the other workers, and whether the lease still stood."""
    with db.transaction() as now:
        renewed = db.run(
            "UPDATE worker SET seen_at = $2, exits = $3 WHERE id = $1 AND ended_at IS NULL",
            worker_id,
            now,
            exits,
        )
        return now, [peer for peer in alive(db) if peer.id != worker_id], bool(renewed)


def alive(db: Database) -> list[Peer]:
    rows = db.rows("SELECT id, seen_at, job_id, name, machine, pid, born FROM worker WHERE ended_at IS NULL")
    return [Peer(row[0], row[1], row[2], Process(*row[3:])) for row in rows]


def holdings(db: Database, worker_ids: list[int]) -> dict[int, int]:
    """How many budgets each of these workers holds."""
    held = db.rows("SELECT holder_id, count(*) FROM budget WHERE holder_id = ANY($1) GROUP BY 1", worker_ids)
    return dict.fromkeys(worker_ids, 0) | dict(held)


def expire(db: Database, peer: Peer) -> None:
    """End the lease of a worker that is dead or silent, unless it has spoken since."""
    with db.transaction(exclusive=True) as now:
        if db.value("SELECT 1 FROM worker WHERE id = $1 AND seen_at = $2 AND ended_at IS NULL", *peer[:2]):
            _end(db, peer.id, now, died=True)


def unregister(db: Database, worker_id: int) -> None:
    with db.transaction(exclusive=True) as now:
        _end(db, worker_id, now, died=False)


def release(
    db: Database, worker_id: int, now: float, *, keep: Collection[int] = (), died: bool = False
) -> None:
    """Queue again what a worker has in flight, but for those to `keep`. Needs an exclusive transaction."""
    found = db.rows(
        """SELECT request.id, budget_id, task_id, lane_id, role, deaths FROM request
           LEFT JOIN task ON task.id = task_id AND state = 'running'
           WHERE worker_id = $1 AND outcome = 'running' ORDER BY request.id""",
        worker_id,
    )
    lost = [row for row in found if row[0] not in keep]
    if not lost:
        return
    job_id, seen_at = db.rows("SELECT job_id, seen_at FROM worker WHERE id = $1", worker_id)[0]
    db.run(  # a lost request lasts until the last moment when it could have left
        """UPDATE request SET outcome = 'lost',
                              elapsed_ms = round(1000 * least(greatest($2 - sent_at, 0), $3))
           WHERE id = ANY($1)""",
        *([row[0] for row in lost], min(now, seen_at + LEASE), DAY),
    )
    unit = UnitOfWork(db, job_id, now)
    unit.lock([row[3] for row in lost if row[3]], [row[1] for row in lost])
    for budget_id, count in Counter(row[1] for row in lost).items():
        budget = unit.budgets[budget_id]
        budget.in_flight -= count
        budget.state = arithmetic.orphaned(budget.state, now)
        unit.wake_queue(budget_id)
    for place, (_, _, task_id, lane_id, role, deaths) in enumerate(row for row in lost if row[3]):
        _hand_back(unit, task_id, lane_id, role in POLICY_ROLES, deaths + died, place)
    unit.close()


def _hand_back(
    unit: UnitOfWork, task_id: int, lane_id: int, is_policy: bool, deaths: int, place: int
) -> None:
    db = unit.db
    state, reason = TaskState.QUEUED, None
    if deaths >= MAX_DEATHS:
        state, reason = TaskState.FAILED, f"its worker died {deaths} times while fetching it"
    db.run(
        "UPDATE task SET state = $2, reason = $3, deaths = $4 WHERE id = $1", task_id, state, reason, deaths
    )
    unit.wake_lane(lane_id)
    if not is_policy:
        unit.move(lane_id, TaskState.RUNNING, state)
        if deaths > 2:  # keep the suspects apart, so that the one that kills takes no other with it
            db.run("UPDATE task SET due_at = $2 WHERE id = $1", task_id, unit.now + place)


def _end(db: Database, worker_id: int, now: float, *, died: bool) -> None:
    release(db, worker_id, now, died=died)
    db.run("UPDATE worker SET ended_at = $2 WHERE id = $1 AND ended_at IS NULL", worker_id, now)
    db.run("UPDATE budget SET holder_id = NULL WHERE holder_id = $1", worker_id)
