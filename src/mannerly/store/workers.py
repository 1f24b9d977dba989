"""Workers and their leases. A worker that has ended holds no budget and has nothing in flight."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from mannerly.processes import Process, is_alive
from mannerly.rules import budget as arithmetic
from mannerly.rules.reasons import Code
from mannerly.rules.tasks import POLICY_ROLES, Task
from mannerly.store import formats, tasks, tickets
from mannerly.store.database import Database
from mannerly.store.jobs import StoredJob
from mannerly.store.task_rows import (
    TASK_COLUMNS,
    task_from,
)
from mannerly.store.unit import UnitOfWork
from mannerly.units import DAY

LEASE = 20.0
"""Seconds after its last heartbeat for which a worker may still send."""
MAX_DEATHS = 5


class Peer(NamedTuple):
    id: int
    seen_at: float
    job_id: int
    process: Process

    def is_running(self, now: float) -> bool:
        return now - self.seen_at <= LEASE and is_alive(self.process) is not False


class LeaseCheck(NamedTuple):
    """What a worker checks at the start of each turn."""

    has_lease: bool
    epoch: int
    other_jobs: dict[int, int]
    """Those that are running, each with one of its workers."""


def register(db: Database, stored: StoredJob, process: Process) -> int:
    with db.transaction() as now:
        formats.refuse_newer(db)
        [worker_id] = db.insert(
            """INSERT INTO worker (job_id, job, user_agent, name, machine, pid, born, began_at, seen_at)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $8)""",
            [(stored.id, stored.job.name, stored.job.user_agent, *process, now)],
        )
    db.mark_as_worker(worker_id)
    return worker_id


def check_lease(db: Database, worker_id: int, job_id: int) -> LeaseCheck:
    rows = db.rows(
        """SELECT epoch, format, job_id, id FROM mannerly, worker
           WHERE ended_at IS NULL AND (id = $1 OR job_id <> $2)""",
        *(worker_id, job_id),
    )
    formats.refuse_newer(db, rows[0][1] if rows else None)
    running = {job: worker for _, _, job, worker in rows}
    return LeaseCheck(running.pop(job_id, None) is not None, rows[0][0] if rows else 0, running)


def heartbeat(db: Database, worker_id: int, proxies: str) -> tuple[float, list[Peer], bool]:
    """Renew a lease. Returns the store's time, the other workers, and whether the lease still stood."""
    with db.transaction() as now:
        formats.refuse_newer(db)
        renewed = db.run(
            "UPDATE worker SET seen_at = $2, proxies = $3 WHERE id = $1 AND ended_at IS NULL",
            worker_id,
            now,
            proxies,
        )
        return now, [peer for peer in alive(db) if peer.id != worker_id], bool(renewed)


def alive(db: Database) -> list[Peer]:
    rows = db.rows("SELECT id, seen_at, job_id, name, machine, pid, born FROM worker WHERE ended_at IS NULL")
    return [Peer(row[0], row[1], row[2], Process(*row[3:])) for row in rows]


def running_jobs(db: Database, now: float) -> set[int]:
    return {peer.job_id for peer in alive(db) if peer.is_running(now)}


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
        formats.refuse_newer(db)
        _end(db, worker_id, now, died=False)


def release(
    db: Database, worker_id: int, now: float, *, keep: Collection[int] = (), died: bool = False
) -> None:
    """Queue again what a worker has in flight, but for those to `keep`. Needs an exclusive transaction."""
    found = db.rows(
        "SELECT id, budget_id, task_id, status FROM request WHERE worker_id = $1 AND outcome = 'running'",
        worker_id,
    )
    lost = [row for row in found if row[0] not in keep]
    if not lost:
        return
    job_id, seen_at = db.rows("SELECT job_id, seen_at FROM worker WHERE id = $1", worker_id)[0]
    unanswered = [row for row in lost if row[3] is None]
    tickets.close_answered(db, [row[0] for row in lost if row[3] is not None])
    db.run(  # a lost request lasts until the last moment when it could have left
        """UPDATE request SET outcome = 'lost',
                              elapsed_ms = round(1000 * least(greatest($2 - sent_at, 0), $3))
           WHERE id = ANY($1)""",
        *([row[0] for row in unanswered], min(now, seen_at + LEASE), DAY),
    )
    unit = UnitOfWork(db, job_id, now)
    rows = db.rows(
        f"SELECT {TASK_COLUMNS}, deaths FROM task WHERE id = ANY($1) AND state = 'running' ORDER BY id",
        [row[2] for row in lost],
    )
    running = [(task_from(row), row[-1]) for row in rows]
    unit.lock([task.lane_id for task, _ in running], [row[1] for row in lost])
    for budget_id, count in Counter(row[1] for row in unanswered).items():
        budget = unit.budgets[budget_id]
        budget.in_flight -= count
        budget.state = arithmetic.orphaned(budget.state, now)
        unit.wake_queue(budget_id)
    for place, (task, deaths) in enumerate(running):
        _hand_back(unit, task, deaths + died, place)
    unit.close()


def _hand_back(unit: UnitOfWork, task: Task, deaths: int, place: int) -> None:
    if deaths > 2 and task.role not in POLICY_ROLES:  # retry singly, to find the task that crashes workers
        task = replace(task, due_at=unit.now + place)
    tasks.hand_back(
        unit, task, deaths, Code.WORKER_DIED.reason(count=deaths) if deaths >= MAX_DEATHS else None
    )


def _end(db: Database, worker_id: int, now: float, *, died: bool) -> None:
    release(db, worker_id, now, died=died)
    db.run("UPDATE worker SET ended_at = $2 WHERE id = $1 AND ended_at IS NULL", worker_id, now)
    db.run("UPDATE budget SET holder_id = NULL WHERE holder_id = $1", worker_id)
