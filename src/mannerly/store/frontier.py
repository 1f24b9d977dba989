"""How tasks come to be, and come back."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter

from mannerly.model import TaskState
from mannerly.rules.tasks import OUTRANKS, SITEMAP_ROLES, Ending, Link, Role, Task, Trail, task_key
from mannerly.store import lanes
from mannerly.store.database import Database, Row, storable
from mannerly.store.lanes import IS_POLICY
from mannerly.store.unit import UnitOfWork

AT_ONCE, NEXT, FIRST = 0.0, -1.0, -2.0
"""A task's `due_at` if it is a new link, a redirect's target, a policy file. A retry has a real time."""

TASK_COLUMNS = (
    "task.id, task.source_id, lane_id, task.url, role, depth, page, trail, attempts, throttles, capture_id, "
    "gives_rows, task.due_at"
)
OF_JOB = "lane_id IN (SELECT id FROM lane WHERE job_id = $1)"
OF_SOURCE = "lane_id IN (SELECT id FROM lane WHERE source_id = $1)"

SET_ASIDE = "the job no longer asks for it"
"""The reason of a skipped task whose response is kept, in case the job comes to want it again."""
TRAP = "a trap: "
"""How the reason of a task that was skipped as one begins."""

Placed = tuple[int, int, int | None, Link]
"""A source's id, a lane's id, the task on which the link was found, and the link."""

_OF_NEW_TASK = ("lane_id", "url", "role", "state", "reason", "due_at", "parent_id", "depth", "page", "trail")
_ROLES = {str(role): role for role in Role}
_FACETS_OR_DATE = re.compile(
    r"^[^?]*\?(?:[^&,|%]*[&,|%]){2}|=[12][0-9]{3}|[0-9]{4}[/-][-/0-9]{1,6}(?:\.\w+)?(?:\?|$)"
)
"""Loosely. It spares ordinary links a look-up."""


def task_from(row: Row) -> Task:
    """From TASK_COLUMNS."""
    identifier, source, lane, url, role, depth, page, trail = row[:8]
    attempts, throttles, capture, gives_rows, due_at = row[8:13]
    return Task(
        *(identifier, source, lane, url, _ROLES[role], depth, page, Trail.from_json(trail)),
        *(attempts, throttles, capture, bool(gives_rows), due_at),
    )


def add(unit: UnitOfWork, links: Iterable[Placed], due_at: float = AT_ONCE) -> int:
    """Make tasks of the links that are new, in order, and count them. Their lanes are locked."""
    groups: defaultdict[tuple[int, TaskState], list[Row]] = defaultdict(list)
    for source_id, lane_id, parent_id, link in links:
        reason = link.reason and storable(link.reason)
        groups[lane_id, link.state].append(
            (
                *(source_id, task_key(link.url), lane_id, link.url, link.role.value, link.state.value),
                *(reason, due_at, parent_id, link.depth, link.page, link.trail.to_json()),
            )
        )
    total = 0
    for (lane_id, state), rows in groups.items():
        added = unit.db.add_missing("task", ("source_id", "key"), _OF_NEW_TASK, rows)
        unit.counts[lane_id][state] += added
        total += added
        if added and state is TaskState.SKIPPED:
            unit.lanes_with_skips.add(lane_id)
        if added and state is TaskState.QUEUED:
            unit.wake_lane(lane_id)
    return total


def free_from_traps(unit: UnitOfWork, links: Iterable[Placed]) -> None:
    """Queue the tasks that were skipped for the way to them, now that these links lead there from outside."""
    hopeful = (one for one in links if one[1] in unit.lanes_with_skips and _may_free(one[3]))
    for (source_id, lane_id, _), group in _grouped(hopeful).items():
        if freed := unit.db.each(
            f"""UPDATE task SET state = 'queued', reason = NULL, trail = $3, depth = least(depth, $4)
                WHERE source_id = $1 AND key = $2 AND state = 'skipped' AND reason LIKE '{TRAP}%'""",
            [(source_id, task_key(link.url), link.trail.to_json(), link.depth) for link in group],
        ):
            unit.counts[lane_id].update({TaskState.SKIPPED: -freed, TaskState.QUEUED: freed})
            unit.wake_lane(lane_id)


def _may_free(link: Link) -> bool:
    """Not a trap's own links: a calendar's days and months would free each other for ever."""
    if link.trail.look or link.trail.filters:
        return False
    return link.role in SITEMAP_ROLES or bool(_FACETS_OR_DATE.search(link.url))


def promote(unit: UnitOfWork, links: Iterable[Placed], *, by_depth: bool = True) -> None:
    """Give known tasks the better role or the shorter way that these links are, and have them read again."""
    db, chosen = unit.db, "source_id = $1 AND key = ANY($2::bytea[])"
    for (source_id, lane_id, role), group in _grouped(links).items():
        is_weaker = "role IN ('{}')".format("', '".join(OUTRANKS.get(role, ())))
        rows = [
            (source_id, [task_key(link.url) for link in alike], depth)
            for depth, alike in groupby(group, attrgetter("depth"))
        ]
        restored = db.each(
            f"""UPDATE task SET state = 'done', reason = NULL, role = '{role}', depth = $3, revision = 0
                WHERE {chosen} AND reason = '{SET_ASIDE}'""",
            rows,
        )
        unit.counts[lane_id].update({TaskState.SKIPPED: -restored, TaskState.DONE: restored})
        if restored + db.each(
            f"""UPDATE task SET depth = least(depth, $3), revision = 0,
                                role = CASE WHEN {is_weaker} THEN '{role}' ELSE role END
                WHERE {chosen} AND ({is_weaker} OR ({by_depth} AND depth > $3))""",
            rows,
        ):
            unit.sources_to_reread.add(source_id)


def revive(unit: UnitOfWork, links: Iterable[Placed], began: float) -> None:
    """In a revisit, ask again for what was gone and is linked now, and for what is known to have changed."""
    for (source_id, lane_id, _), group in _grouped(links).items():
        changes = [(task_key(link.url), _changed_at(link, began)) for link in group]
        for state, rows in (
            (TaskState.GONE, [(source_id, key, began) for key, _ in changes]),
            (TaskState.DONE, [(source_id, key, changed_at) for key, changed_at in changes if changed_at]),
        ):
            if revived := unit.db.each(
                f"""UPDATE task SET state = 'queued', due_at = {NEXT}, reason = NULL
                    WHERE source_id = $1 AND key = $2 AND state = '{state}' AND checked_at < $3""",
                rows,
            ):
                unit.counts[lane_id].update({state: -revived, TaskState.QUEUED: revived})
                unit.wake_lane(lane_id)


def _changed_at(link: Link, began: float) -> float:
    """Items move from page to page, so a listing that is read again is read to its end."""
    return began if link.trail.items else min(link.lastmod or 0.0, began)


def _grouped(links: Iterable[Placed]) -> dict[tuple[int, int, Role], list[Link]]:
    """The links that may be asked for, by source, lane and role."""
    groups = defaultdict(list)
    for source_id, lane_id, _, link in links:
        if link.state is TaskState.QUEUED:
            groups[source_id, lane_id, link.role].append(link)
    return groups


def retry(db: Database, job_id: int, states: Sequence[TaskState]) -> int:
    """Queue a job's tasks in these states again, with fresh attempts."""
    with db.transaction(exclusive=True) as now:
        retried = sum(requeue(db, job_id, state) for state in states)
        lanes.wake_all(db, job_id, now)
    return retried


def requeue(db: Database, job_id: int, state: TaskState, condition: str = "TRUE") -> int:
    """Inside an exclusive transaction. The lanes are left for the caller to wake."""
    chosen = f"{OF_JOB} AND state = '{state}' AND NOT {IS_POLICY} AND role <> 'archived' AND {condition}"
    counts = db.rows(f"SELECT lane_id, count(*) FROM task WHERE {chosen} GROUP BY lane_id", job_id)
    db.each(f"UPDATE lane SET queued = queued + $2, {state} = {state} - $2 WHERE id = $1", counts)
    return db.run(
        f"""UPDATE task SET state = 'queued', reason = NULL, due_at = 0, attempts = 0, throttles = 0,
                            deaths = 0 WHERE {chosen}""",
        job_id,
    )


def reopen(db: Database, job_id: int) -> None:
    """Begin a run: policy files get fresh attempts, a denied start is judged again, and every lane wakes."""
    with db.transaction(exclusive=True) as now:
        db.run(
            f"DELETE FROM task WHERE {OF_JOB} AND state IN ('queued', 'failed') AND due_at = $2",
            job_id,
            FIRST,
        )
        requeue(db, job_id, TaskState.DENIED, "(role = 'start' OR page > 0)")
        stopped = db.column(  # the job may have a `max_pages` by now
            """UPDATE task SET revision = 0 WHERE ending IS NOT NULL AND ending = $2
               AND source_id IN (SELECT id FROM source WHERE job_id = $1) RETURNING source_id""",
            *(job_id, Ending.DEFAULT_LIMIT),
        )
        db.run("UPDATE source SET reread = TRUE WHERE id = ANY($1)", stopped)
        lanes.wake_all(db, job_id, now)
