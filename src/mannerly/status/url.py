"""The story of one URL: what became of it, why, and each request that was made for it."""

from dataclasses import dataclass, field

from mannerly.gate.plan import Plan, SourcePlan
from mannerly.gate.waits import budget_statuses
from mannerly.model import Purpose, TaskState
from mannerly.rules.rights import Verdict
from mannerly.rules.tasks import Role
from mannerly.status.uses import Uses, uses_of
from mannerly.store import Database, audit, lookup
from mannerly.store.jobs import StoredJob
from mannerly.store.lookup import Known

UNKNOWN = "unknown"

_WAYS_IN = {Role.START: "the job's start", Role.LISTED: "the URL list", Role.ARCHIVED: "a WARC file"}


@dataclass(slots=True)
class Story:
    url: str
    source: str | None
    state: str
    """A task's state, or UNKNOWN."""
    reason: str | None
    found_on: str | None = None
    redirect: str | None = None
    listing: str | None = None
    uses: Uses | None = None
    requests: list[audit.Line] = field(default_factory=list)

    @property
    def purposes(self) -> dict[Purpose, Verdict]:
        return self.uses.purposes if self.uses else {}


def stories(db: Database, stored: StoredJob, url: str) -> list[Story]:
    """One for each source that knows the URL; if none does, one that says why."""
    plan = Plan(db, stored.id)
    known = [
        (source, lookup.task_for(db, source.id, source.with_params(url))) for source in plan.sources.values()
    ]
    return [_story(db, plan, source, task) for source, task in known if task] or [_never_queued(plan, url)]


def _story(db: Database, plan: Plan, source: SourcePlan, task: Known) -> Story:
    found_on = task.found_on or _WAYS_IN.get(Role(task.role))
    story = Story(task.url, source.source.name, task.state, task.reason, found_on, task.redirect)
    if task.page or task.ending:
        story.listing = f"page {task.page or 1}" + (f", the last: {task.ending}" if task.ending else "")
    if task.state == TaskState.QUEUED:
        story.reason = "; ".join(filter(None, [task.reason, _wait_of(db, plan.stored, task)]))
    story.requests = audit.of_task(db, task.id)
    if takedown := plan.takedowns.covering(task.url):  # even if its worker has not noticed yet
        story.state, story.reason = TaskState.REMOVED, str(takedown)
    if story.state != TaskState.REMOVED:
        story.uses = uses_of(db, plan.job, source.source, task)
    return story


def _wait_of(db: Database, stored: StoredJob, task: Known) -> str | None:
    if task.waits_for:
        return f"waits for {task.waits_for}" if "could not" not in task.waits_for else task.waits_for
    found = budget_statuses(db, stored, db.now(), with_work=True, only=task.budget_id)
    return next((f"its budget {one.name} is {one.state}: {one.reason}" for one in found), None)


def _never_queued(plan: Plan, url: str) -> Story:
    if takedown := plan.takedowns.covering(url):
        return Story(url, None, TaskState.REMOVED, str(takedown))
    sources = plan.sources.values()
    if any(source.scope.holds(url, Role.CHOSEN if source.source.follow else Role.LINK) for source in sources):
        reason = "it is in scope, but no link to it has been taken; see `follow`, `depth` and nofollow"
    elif any(source.scope.excludes(url) for source in sources):
        reason = "`exclude` leaves it out"
    elif any(source.scope.has_host(url) for source in sources):
        reason = "it is out of scope: outside the start URL's folder, or `include`"
    else:
        reason = "it is out of scope: its host is neither a start URL's nor in `hosts`"
    return Story(url, None, UNKNOWN, reason)
