"""The status of one URL: what became of it and why, and its requests."""

from dataclasses import dataclass, field

from mannerly.gate.plan import Plan, SourcePlan
from mannerly.gate.waits import budget_statuses
from mannerly.job import Job
from mannerly.model import PLAIN_GET, Purpose, TaskState
from mannerly.parse import urls
from mannerly.rules import policy_history
from mannerly.rules.reasons import Code
from mannerly.rules.rights import RightsVerdict
from mannerly.rules.site import Site
from mannerly.rules.tasks import Role
from mannerly.status.url_rights import UrlRights, rights_of
from mannerly.store import Database, audit, overview, policies
from mannerly.store.jobs import StoredJob
from mannerly.store.overview import Known

UNKNOWN = "unknown"

_WAYS_IN = {Role.START: "the job's start", Role.LISTED: "the URL list", Role.ARCHIVED: "a WARC file"}


@dataclass(slots=True)
class UrlStatus:
    url: str
    source: str | None
    state: str
    """A task's state, or UNKNOWN."""
    reason: str | None
    found_on: str | None = None
    redirect: str | None = None
    listing: str | None = None
    url_rights: UrlRights | None = None
    requests: list[audit.Line] = field(default_factory=list)

    @property
    def purposes(self) -> dict[Purpose, RightsVerdict]:
        return self.url_rights.purposes if self.url_rights else {}


def address_in(stored: StoredJob, text: str) -> str:
    """A URL as a person types it, or a path on the job's first site. Raises ValueError."""
    start = next((one for source in stored.job.source for one in source.start if "://" in one), None)
    url = (start and text.startswith("/") and urls.resolve(text, start)) or urls.from_user(text)
    return url + urls.route(text) if stored.job.renders else url


def url_statuses(db: Database, stored: StoredJob, url: str) -> list[UrlStatus]:
    """One for each source that knows the URL; if none does, one that says why."""
    plan = Plan(db, stored.id)
    known = [
        (source, overview.task_for(db, source.id, source.with_params(url), spec))
        for source in plan.sources.values()
        for spec in dict.fromkeys([source.start_spec, PLAIN_GET])
    ]
    return [_status(db, plan, source, task) for source, task in known if task] or [
        _never_queued(db, plan, url)
    ]


def _status(db: Database, plan: Plan, source: SourcePlan, task: Known) -> UrlStatus:
    found_on = task.found_on or _WAYS_IN.get(Role(task.role))
    status = UrlStatus(task.url, source.source.name, task.state, task.reason, found_on, task.redirect)
    if task.page or task.ending:
        status.listing = f"page {task.page or 1}" + (f", the last: {task.ending}" if task.ending else "")
    if task.state == TaskState.QUEUED:
        status.reason = "; ".join(filter(None, [task.reason, _wait_of(db, plan.stored, task)]))
    status.requests = audit.of_task(db, task.id)
    if takedown := plan.takedowns.covering(task.url):  # even if its worker has not noticed yet
        status.state, status.reason = TaskState.REMOVED, str(takedown)
    if status.state != TaskState.REMOVED:
        status.url_rights = rights_of(db, plan.job, source.source, task)
    return status


def _wait_of(db: Database, stored: StoredJob, task: Known) -> str | None:
    if task.waits_for:
        return (
            task.waits_for.text
            if task.waits_for.code == Code.POLICY_UNREADABLE
            else f"waits for {task.waits_for}"
        )
    found = budget_statuses(db, stored, db.now(), with_work=True, only=task.budget_id)
    return next((f"its budget {one.name} is {one.state}: {one.reason}" for one in found), None)


def _never_queued(db: Database, plan: Plan, url: str) -> UrlStatus:
    if takedown := plan.takedowns.covering(url):
        return UrlStatus(url, None, TaskState.REMOVED, str(takedown))
    sources = plan.sources.values()
    if others := overview.jobs_with(db, url, but=plan.stored.id):
        return UrlStatus(url, None, UNKNOWN, f"it is not in this job, but in {', '.join(map(repr, others))}")
    if rule := _denial(db, plan.job, url):
        reason = f"no link to it has been taken, and it would be denied: {rule}"
    elif any(
        source.scope.holds(url, Role.CHOSEN if source.source.follow else Role.LINK) for source in sources
    ):
        reason = "it is in scope, but no link to it has been taken; see `follow`, `depth` and nofollow"
    elif any(source.scope.excludes(url) for source in sources):
        reason = "`exclude` leaves it out"
    elif any(source.scope.has_host(url) for source in sources):
        reason = "it is out of scope: outside the start URL's folder, or `include`"
    else:
        reason = "it is out of scope: its host is neither a start URL's nor in `hosts`"
    return UrlStatus(url, None, UNKNOWN, reason)


def _denial(db: Database, job: Job, url: str) -> str | None:
    origin = urls.origin(url)
    history = policies.history(db, origin_id) if (origin_id := overview.origin_id(db, origin)) else None
    if not history:
        return None
    return Site.of(origin, policy_history.newest(history), job).denial(url, job.agent, job.purpose, db.now())
