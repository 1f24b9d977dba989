"""Admissions, written ahead: the debit, the task's state and the audit line commit before a byte leaves."""

from collections.abc import Sequence
from dataclasses import dataclass

from mannerly.model import Response
from mannerly.rules.budget import Budget
from mannerly.rules.limits import Limits
from mannerly.rules.site import Site
from mannerly.rules.tasks import Role, Task
from mannerly.rules.verdict import Result, Verdict
from mannerly.store import tasks
from mannerly.store.captures import StoredResponse
from mannerly.store.database import Database
from mannerly.store.queues import Lane
from mannerly.store.unit import UnitOfWork


@dataclass(slots=True, eq=False)
class Ticket:
    """Permission to send one request now."""

    task: Task
    lane: Lane
    site: Site
    budget_id: int
    budget: str
    limits: Limits
    egress: str | None
    admitted_at: float
    debit: int | None
    """None for a policy file, which costs no quota."""
    permission: str | None = None
    stored: StoredResponse | None = None
    request_id: int = 0
    awaited: bool = False
    """Its budget admits nothing more until it has left."""
    brings_wait: bool = False
    """Its response, still being read, asks for a wait. Its budget admits nothing until that is settled."""
    withdrawn: bool = False
    is_in_doubt: bool = False
    """Its budget has had a response that may have changed what is allowed."""
    is_void: bool = False
    """The store has given its task to someone else. Its response still binds the budget."""
    is_answered: bool = False
    """Its budget has its response and its slot back, while its page is rendered."""
    issued: float = 0.0
    left: float | None = None
    """When it really went out. Like `issued`, it is on the worker's monotonic clock."""
    sent_at: float | None = None
    """The same on the store's clock, once the store knows."""
    transit: float = 0.0
    """The seconds after that for which a proxy may have held it."""

    @property
    def blocks_budget(self) -> bool:
        return self.brings_wait or (self.awaited and self.sent_at is None)


def issue(unit: UnitOfWork, worker_id: int, tickets: Sequence[Ticket]) -> None:
    if not tickets:
        return
    tasks.admit(unit, [ticket.task for ticket in tickets if ticket.task.role is not Role.PART])
    limits = {id(ticket.limits): ticket.limits for ticket in tickets}
    spelt = {key: one.to_json() for key, one in limits.items()}
    request_ids = unit.db.insert(
        """INSERT INTO request (sent_at, worker_id, task_id, origin_id, budget_id, charged_to, debit, url,
                                limits, robots_id, permission, method)
           VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)""",
        [
            (
                *(unit.now, worker_id, ticket.task.id, ticket.lane.origin_id, ticket.budget_id),
                *(ticket.debit and ticket.budget_id, ticket.debit, ticket.task.url, spelt[id(ticket.limits)]),
                *(None if ticket.permission else ticket.site.robots_id, ticket.permission),
                None if ticket.task.spec.method == "GET" else ticket.task.spec.method,
            )
            for ticket in tickets
        ],
    )
    for ticket, request_id in zip(tickets, request_ids, strict=True):
        ticket.request_id = request_id
        unit.counts[ticket.lane.id]["requests"] += 1


def close(db: Database, answered: Sequence[tuple[Ticket, Response, Verdict]]) -> None:
    """Complete the audit lines."""
    db.each(
        """UPDATE request SET sent_at = $2, outcome = $3, status = $4, elapsed_ms = $5, hold = $6, egress = $7
           WHERE id = $1""",
        [
            (
                *(
                    ticket.request_id,
                    ticket.sent_at or ticket.admitted_at,
                    verdict.result.value,
                    response.status,
                ),
                *(round(response.elapsed * 1000), verdict.wait, response.egress),
            )
            for ticket, response, verdict in answered
        ],
    )


def answer(db: Database, ticket: Ticket, response: Response, verdict: Verdict) -> bool:
    """Note a response that settles no task. False if the store has it already, or has given it up.

    A page's line stays open while it is rendered, so that its task is handed back if its worker dies.
    """
    outcome = verdict.result if ticket.task.role is Role.PART else Result.RUNNING
    return bool(
        db.run(
            """UPDATE request SET sent_at = $2, outcome = $3, status = $4, elapsed_ms = $5, hold = $6,
                                  egress = $7 WHERE id = $1 AND outcome = 'running' AND status IS NULL""",
            *(ticket.request_id, ticket.sent_at or ticket.admitted_at, outcome.value, response.status),
            *(round(response.elapsed * 1000), verdict.wait, response.egress),
        )
    )


def close_answered(db: Database, request_ids: list[int]) -> None:
    """Complete the lines of pages that were being rendered. The site served them, whatever came after."""
    if request_ids:
        db.run(
            """UPDATE request SET outcome = CASE status WHEN 304 THEN 'unchanged' ELSE 'done' END
               WHERE id = ANY($1)""",
            request_ids,
        )


def still_open(db: Database, worker_id: int) -> set[int]:
    return set(db.column("SELECT id FROM request WHERE worker_id = $1 AND outcome = 'running'", worker_id))


def current_rules(db: Database, ticket: Ticket) -> tuple[Budget, int, int]:
    """Its budget's state, the id of its origin's newest policy file, and the store's epoch."""
    state, policy_id, epoch = db.rows(
        """SELECT state, policy_id, epoch FROM origin JOIN budget ON budget.id = budget_id, mannerly
           WHERE origin.id = $1""",
        ticket.lane.origin_id,
    )[0]
    return Budget.from_json(state), policy_id, epoch
