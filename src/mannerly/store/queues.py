"""Find the budgets, lanes and tasks that are due. Every query here reads a few rows by an index."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mannerly.rules.limits import Limits
from mannerly.rules.reasons import Code, Reason, code_of
from mannerly.rules.tasks import Task
from mannerly.store.database import Database, Row
from mannerly.store.task_rows import (
    TASK_COLUMNS,
    reason_columns,
    reason_from,
    task_from,
)
from mannerly.store.unit import BUDGET_COLUMNS, LockedBudget, UnitOfWork

GRACE = 0.5
"""Seconds by which a holder may be late before another worker takes its budget."""
LANES_AT_ONCE = 16

_LANE_COLUMNS = """lane.id, source_id, named, due_at, wait_code, waits_for, limits, queued,
                   origin_id, url, host, policy_id, address, address_at"""


@dataclass(slots=True)
class Queue:
    budget: LockedBudget
    served_at: float
    limits: str | None


@dataclass(slots=True)
class Lane:
    id: int
    source_id: int
    named: bool
    due_at: float
    waits_for: Reason | None
    limits: str | None
    queued: int
    origin_id: int
    origin: str
    host: str
    policy_id: int
    address: str | None
    address_at: float


class OtherQueue(NamedTuple):
    """Another running job's queue at a budget."""

    job_id: int
    due_at: float | None
    limits: str | None


def claim_due(unit: UnitOfWork, worker_id: int, most: int) -> list[Queue]:
    """Lock the budgets that are due and that this worker holds, or may take."""
    rows = unit.db.rows(
        f"""SELECT {BUDGET_COLUMNS}, served_at, limits FROM queue JOIN budget ON budget.id = budget_id
            WHERE job_id = $1 AND due_at <= $2
              AND (holder_id IS NULL OR holder_id = $3 OR (in_flight = 0 AND due_at <= $4))
            ORDER BY due_at LIMIT $5 FOR NO KEY UPDATE OF budget SKIP LOCKED""",
        *(unit.job_id, unit.now, worker_id, unit.now - GRACE, most),
    )
    return [Queue(unit.budget(row), row[8], row[9]) for row in rows]


def other_queues(db: Database, budget_ids: list[int], job_ids: list[int]) -> dict[int, list[OtherQueue]]:
    found: dict[int, list[OtherQueue]] = {}
    if budget_ids and job_ids:
        for budget_id, *other in db.rows(
            """SELECT budget_id, job_id, due_at, limits FROM queue
               WHERE budget_id = ANY($1) AND job_id = ANY($2)""",
            *(budget_ids, job_ids),
        ):
            found.setdefault(budget_id, []).append(OtherQueue(*other))
    return found


def lanes_in(unit: UnitOfWork, queue: Queue) -> list[Lane]:
    """A queue's first few lanes, soonest first. One without a due time is parked, and left out."""
    rows = unit.db.rows(
        f"""SELECT {_LANE_COLUMNS} FROM lane JOIN origin ON origin.id = origin_id
            WHERE job_id = $1 AND lane.budget_id = $2 AND due_at IS NOT NULL
            ORDER BY due_at LIMIT {LANES_AT_ONCE}""",
        *(unit.job_id, queue.budget.id),
    )
    return [_lane(row) for row in rows]


def open_lane(unit: UnitOfWork, lane_id: int) -> tuple[Queue, Lane]:
    """A lane that is locked, and its queue, whether or not they are due."""
    row = unit.db.rows(
        f"SELECT {_LANE_COLUMNS} FROM lane JOIN origin ON origin.id = origin_id WHERE lane.id = $1", lane_id
    )[0]
    budget = unit.budgets[unit.budget_of[lane_id]]
    sql = "SELECT served_at, limits FROM queue WHERE job_id = $1 AND budget_id = $2"
    return Queue(budget, *unit.db.rows(sql, unit.job_id, budget.id)[0]), _lane(row)


def note_wait(db: Database, lane: Lane) -> None:
    sql = "UPDATE lane SET wait_code = $2, waits_for = $3 WHERE id = $1"
    db.run(sql, lane.id, *reason_columns(lane.waits_for))


def _lane(row: Row) -> Lane:
    return Lane(row[0], row[1], row[2], row[3], reason_from(row[4], row[5]), *row[6:])


def next_tasks(db: Database, lane: Lane, most: int) -> list[Task]:
    rows = db.rows(
        f"""SELECT {TASK_COLUMNS} FROM task WHERE lane_id = $1 AND state = 'queued'
            ORDER BY due_at, id LIMIT $2""",
        *(lane.id, most),
    )
    return [task_from(row) for row in rows]


def set_limits(unit: UnitOfWork, queue: Queue, lane: Lane, limits: str) -> None:
    """Record a lane's limits. Its queue's are the strictest of any lane's."""
    db, where = unit.db, (unit.job_id, queue.budget.id)
    db.run("UPDATE lane SET limits = $2 WHERE id = $1", lane.id, limits)
    strictest = Limits.from_json(limits)
    for other in db.column(
        """SELECT DISTINCT limits FROM lane
           WHERE job_id = $1 AND budget_id = $2 AND limits IS NOT NULL AND limits <> $3""",
        *(*where, limits),
    ):
        strictest = strictest.against(Limits.from_json(other))
    lane.limits, queue.limits = limits, strictest.to_json()
    db.run("UPDATE queue SET limits = $3 WHERE job_id = $1 AND budget_id = $2", *where, queue.limits)


def reschedule(
    unit: UnitOfWork, lanes: Sequence[tuple[Lane, float | None]], queues: Sequence[tuple[Queue, float | None]]
) -> None:
    unit.db.each(
        "UPDATE lane SET due_at = $2, wait_code = $3, waits_for = $4 WHERE id = $1",
        [(lane.id, due_at, *reason_columns(lane.waits_for)) for lane, due_at in lanes],
    )
    unit.db.each(
        "UPDATE queue SET due_at = $3, served_at = $4 WHERE budget_id = $1 AND job_id = $2",
        [(queue.budget.id, unit.job_id, due_at, queue.served_at) for queue, due_at in queues],
    )


def pages_begun(unit: UnitOfWork, source_id: int, host: str | None = None) -> tuple[int, int]:
    """How many of a source's pages are stored and how many in flight, on one host or on all."""
    unit.write_counts()
    sql = "SELECT sum(pages), sum(running) FROM lane WHERE source_id = $1"
    if host:
        found = unit.db.rows(
            f"{sql} AND origin_id IN (SELECT id FROM origin WHERE host = $2)", source_id, host
        )
    else:
        found = unit.db.rows(sql, source_id)
    return found[0][0], found[0][1]


def claim_source(db: Database, source_id: int) -> bool:
    """Lock a source, so that its pages can be counted exactly. False if another worker is counting."""
    return bool(db.value("SELECT id FROM source WHERE id = $1 FOR NO KEY UPDATE SKIP LOCKED", source_id))


def soonest(db: Database, job_id: int, after: float = -1.0) -> float | None:
    """When the job's next queue is due, of those due after that time."""
    due: float | None = db.value(
        "SELECT due_at FROM queue WHERE job_id = $1 AND due_at > $2 ORDER BY due_at LIMIT 1", job_id, after
    )
    return due


def outlook(db: Database, job_id: int) -> tuple[float | None, bool]:
    """When the job's next queue is due, and whether any worker has a request of it in flight."""
    due, busy = db.rows(
        """SELECT (SELECT min(due_at) FROM queue WHERE job_id = $1 AND due_at IS NOT NULL),
                  EXISTS (SELECT 1 FROM worker JOIN request ON worker_id = worker.id
                          WHERE job_id = $1 AND ended_at IS NULL AND outcome = 'running')""",
        job_id,
    )[0]
    return due, bool(busy)


def record_addresses(unit: UnitOfWork, found: Sequence[tuple[Lane, str | None]]) -> None:
    """Note what these lanes' hosts resolve to, and wake the lanes."""
    unit.db.each(
        "INSERT INTO address (ip) VALUES ($1) ON CONFLICT DO NOTHING",
        sorted({(ip,) for _, ip in found if ip}),
    )
    unit.db.each(
        "UPDATE origin SET address = $2, address_at = $3 WHERE id = $1",
        [(lane.origin_id, ip, unit.now) for lane, ip in found],
    )
    for lane, _ in found:
        unit.wake_lane(lane.id)


def take_address_slot(unit: UnitOfWork, lane: Lane, gap: float) -> float:
    """Use the address now and return 0, or return when this lane's turn is.

    Turns are booked, so a thousand hosts on one address do not all wake for each slot.
    """
    db, now = unit.db, unit.now
    found = db.row(
        "SELECT free_at, booked_until FROM address WHERE ip = $1 FOR NO KEY UPDATE SKIP LOCKED", lane.address
    )
    if found is None:
        return now + gap
    free_at, booked_until = found
    if free_at > now + gap:  # the clock was set back
        free_at = now
    has_booked = code_of(lane.waits_for) == Code.SHARED_ADDRESS
    if free_at <= now and (has_booked or booked_until <= now):
        db.run("UPDATE address SET free_at = $2 WHERE ip = $1", lane.address, now + gap)
        return 0.0
    if has_booked:
        return float(free_at)
    turn = float(max(free_at, booked_until + gap))
    db.run("UPDATE address SET booked_until = $2 WHERE ip = $1", lane.address, turn)
    lane.waits_for = Code.SHARED_ADDRESS.reason()
    return turn
