"""Admit the requests of pages that are being rendered.

They pass the same checks as any task, ahead of the queue. But only the worker that has the page can use
their responses, so they wait in its memory, and a crash leaves none behind.
"""

from collections.abc import Sequence
from typing import NamedTuple

from mannerly.errors import Denied, NotFetched, Paused, Unreachable
from mannerly.gate.admit import Admitted, BudgetClosed, NotBefore, OpenLane, Rejected
from mannerly.gate.schedule import Scheduler
from mannerly.rules.reasons import Code, code_of
from mannerly.rules.tasks import Task
from mannerly.store import policies, queues
from mannerly.store.unit import UnitOfWork


class Ruling(NamedTuple):
    """Why a request was not admitted. Those behind it in its lane wait with it."""

    task: Task
    budget_id: int
    wait: float = 0.0
    """Seconds before which it is of no use to ask again."""
    refusal: NotFetched | None = None
    awaits_policy: bool = False


def admit(unit: UnitOfWork, scheduler: Scheduler, tasks: Sequence[Task]) -> list[Ruling]:
    """`tasks` are those of one lane, which is locked."""
    at, rulings = scheduler.open(tasks[0].lane_id), []
    if at is None:
        return [Ruling(task, 0, refusal=Denied(task.url, "the job has changed")) for task in tasks]
    waited_for = at.lane.waits_for
    for task in tasks:
        if ruling := _rule(unit, scheduler, at, task):
            rulings.append(ruling)
            if not ruling.refusal:
                break
    if at.lane.waits_for != waited_for:
        queues.note_wait(unit.db, at.lane)
    return rulings


def _rule(unit: UnitOfWork, scheduler: Scheduler, at: OpenLane, task: Task) -> Ruling | None:
    budget, waits = at.queue.budget, Ruling(task, at.queue.budget.id)
    if scheduler.is_held_by_another(at.queue):
        unit.wake_queue(budget.id)  # so that another job gives way
        return waits
    match scheduler.admission.decide(at, task):
        case Admitted(ticket):
            return None if ticket.task is task else waits._replace(awaits_policy=True)
        case Rejected(_, reason):
            return waits._replace(refusal=Denied(task.url, str(reason)))
        case BudgetClosed(None) if budget.state.paused is not None:
            return waits._replace(refusal=Paused(task.url, f"{budget.name} is paused: {budget.state.paused}"))
        case BudgetClosed(until):
            return waits._replace(wait=until - unit.now if until else 0.0)
        case NotBefore(moment):
            unit.wake_lane(at.lane.id)  # a policy file may have been queued for it
            return waits._replace(wait=moment - unit.now, awaits_policy=True)
        case _:
            is_failing = code_of(at.lane.waits_for) == Code.POLICY_UNREADABLE
            if is_failing and policies.is_given_up(unit.db, at.lane.id):
                return waits._replace(refusal=Unreachable(task.url, str(at.lane.waits_for)))
            return waits._replace(awaits_policy=True)
