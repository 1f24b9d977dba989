"""Queue a redirect's target or a listing's next page. Unlike a plain link, one that is known needs work."""

from typing import NamedTuple

from mannerly.model import TaskState
from mannerly.parse import urls
from mannerly.rules.reasons import Code
from mannerly.rules.redirects import MAX_HOPS
from mannerly.rules.tasks import SITEMAP_ROLES, Ending, Link, Role, Task, task_key
from mannerly.store import frontier, tasks
from mannerly.store.task_rows import (
    AT_ONCE,
    NEXT,
    TASK_COLUMNS,
    task_from,
)
from mannerly.store.unit import UnitOfWork

MAX_RETURNS = 6
"""Hops within which a redirect that sets a cookie may come back to where it was."""


class _Known(NamedTuple):
    task: Task
    state: TaskState
    reason_code: str | None
    parent_id: int | None


def queue_next(unit: UnitOfWork, task: Task, link: Link, lane_id: int, *, is_redirect: bool) -> None:
    """`task` is done, and leads to `link`."""
    placed = [(task.source_id, lane_id, task.id, link)]
    row = unit.db.row(
        f"SELECT {TASK_COLUMNS}, state, reason_code, parent_id FROM task WHERE source_id = $1 AND key = $2",
        *(task.source_id, link.key),
    )
    if row is None:
        frontier.add(unit, placed, NEXT if is_redirect else AT_ONCE)
        return
    known = _Known(task_from(row), TaskState(row[-3]), *row[-2:])
    if is_redirect and _leads_back(unit, task, link):
        _retry_or_end_loop(unit, task, link, known)
    elif link.page:
        _make_next_page(unit, task, link, known, is_redirect=is_redirect)
    elif known.reason_code == Code.SUPERSEDED:
        sql = "UPDATE task SET role = $2, page = 0, trail = $3, parent_id = $4 WHERE id = $1"
        unit.db.run(sql, known.task.id, link.role.value, link.trail.to_json(), task.id)
        tasks.ask_again(unit, known.task, known.state)
    elif link.role in (Role.START, *SITEMAP_ROLES):
        frontier.promote(unit, placed)


def forget_hops(unit: UnitOfWork, task: Task) -> None:
    """Redirects led back to this task, and it has its page now. A revisit may need as many hops again."""
    if task.trail.first and task_key(task.trail.first, task.spec) == task.key:
        trail = task.trail._replace(first="", hops=0, cookie=False)
        unit.db.run("UPDATE task SET trail = $2 WHERE id = $1", task.id, trail.to_json())


def _retry_or_end_loop(unit: UnitOfWork, task: Task, link: Link, known: _Known) -> None:
    """A loop, unless a cookie or another spelling of the URL may bring another response."""
    is_respelt = known.task.id == task.id and link.url != task.url
    if link.trail.hops <= MAX_RETURNS and (link.trail.cookie or is_respelt):
        unit.db.run(
            "UPDATE task SET url = $2, trail = $3 WHERE id = $1",
            *(known.task.id, link.url, link.trail.to_json()),
        )
        tasks.ask_again(unit, known.task, known.state)
    else:
        tasks.discard(unit, task, Code.REDIRECT_LOOP.reason())


def _make_next_page(unit: UnitOfWork, task: Task, link: Link, known: _Known, *, is_redirect: bool) -> None:
    """Make a known task the listing's next page, unless it has been read as something else."""
    db, other = unit.db, known.task
    is_loop = other.id == task.id or link.trail.head in (other.url, other.trail.head_of(other.url))
    is_read = known.state in (TaskState.DONE, TaskState.RUNNING)
    is_head = is_loop and not other.page
    if other.id == task.id or is_head or (is_read and known.parent_id != task.id):
        is_elsewhere = not other.page and urls.path(other.url) != urls.path(link.trail.head or other.url)
        is_diverted = is_redirect and link.trail.items and is_elsewhere
        ending = Ending.LOOP if is_loop else Ending.DIVERTED if is_diverted else Ending.JOINED
        db.run("UPDATE task SET ending = $2 WHERE id = $1", task.id, ending)
        return
    is_misread = is_read and other.trail.digest != link.trail.digest
    db.run(
        """UPDATE task SET page = $2, trail = $3, parent_id = $4, role = CASE WHEN $6 THEN $7 ELSE role END,
                           revision = CASE WHEN $5 THEN 0 ELSE revision END WHERE id = $1""",
        *(other.id, link.page, link.trail.to_json(), task.id, is_misread),
        *(known.reason_code == Code.SUPERSEDED, link.role.value),
    )
    if is_misread:
        unit.sources_to_reread.add(task.source_id)
    if known.reason_code == Code.SUPERSEDED:
        tasks.ask_again(unit, known.task, known.state)


def _leads_back(unit: UnitOfWork, task: Task, link: Link) -> bool:
    key = link.key
    for _ in range(MAX_HOPS):
        if key == task.key:
            return True
        sql = "SELECT redirect FROM task WHERE source_id = $1 AND key = $2 AND state = 'done'"
        if (url := unit.db.value(sql, task.source_id, key)) is None:
            return False
        key = task_key(url, link.spec)
    return False
