"""A last check of a request whose connection is up. A slow handshake may outlast its admission."""

from mannerly.errors import StoreError
from mannerly.gate.plan import Plan
from mannerly.rules.tasks import POLICY_ROLES
from mannerly.store import Database, takedowns, tickets
from mannerly.store.tickets import Ticket

TRUSTED_FOR = 0.1
"""Seconds after its admission in which a request leaves unchecked, unless it is in doubt."""


def is_still_allowed(db: Database, plan: Plan, ticket: Ticket) -> bool:
    """`plan` is the one that admitted it. If the store cannot tell, it is not."""
    try:
        budget, policy_id, epoch = tickets.current_rules(db, ticket)
        if budget.paused is not None or budget.backoff_until > ticket.admitted_at:
            return False
        if ticket.task.role in POLICY_ROLES:
            return True
        if epoch != plan.epoch and takedowns.in_force(db).covering(ticket.task.url):
            return False
        return policy_id == ticket.lane.policy_id or _policies_allow(db, plan, ticket, policy_id)
    except StoreError:
        return False


def _policies_allow(db: Database, plan: Plan, ticket: Ticket, policy_id: int) -> bool:
    if ticket.permission:
        return True
    site, before = plan.site(db, ticket.lane.origin_id, ticket.lane.origin, policy_id), ticket.site.limits
    is_slowed = site.limits.delay > before.delay or site.limits.hours != before.hours
    return not is_slowed and not site.denial(ticket.task.url, plan.job.agent, plan.job.purpose, db.now())
