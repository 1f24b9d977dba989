"""Tell a host that is down from a URL that is broken."""

from mannerly.model import Fault, Response
from mannerly.rules.budget import FAILURES_REMEMBERED, Budget
from mannerly.rules.tasks import Task

_GATEWAY_STATUSES = (502, 503, 504)


def is_announced(response: Response, wait: float | None) -> bool:
    """Maintenance, as HTTP has a site say it."""
    return response.status == 503 and wait is not None


def is_outage(budget: Budget, task: Task, response: Response, wait: float | None) -> bool:
    """Whether its host has served nothing since its last try. `budget` has not had this response yet."""
    if is_announced(response, wait):
        return budget.throttles > 0
    is_down = response.status in _GATEWAY_STATUSES or (
        response.status is None and response.fault in (Fault.TIMEOUT, Fault.DROPPED)
    )
    is_unbroken = task.id in budget.failing or len(budget.failing) >= FAILURES_REMEMBERED
    return is_down and budget.answered_at > 0 and is_unbroken
