"""Make tasks of links, and update or queue again the tasks that are known already."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, groupby
from operator import attrgetter

from mannerly.model import RequestSpec, TaskState
from mannerly.rules.tasks import OUTRANKS, SITEMAP_ROLES, Ending, Link, Role, Task, Trail
from mannerly.store import lanes, tasks
from mannerly.store.database import Database, Row
from mannerly.store.task_rows import (
    AT_ONCE,
    FIRST,
    HAS_CONTEXT,
    NEXT,
    OF_JOB,
    Where,
    reason_columns,
)
from mannerly.store.unit import UnitOfWork, transaction

Placed = tuple[int, int, int | None, Link]
"""A source's id, a lane's id, the task on which the link was found, and the link."""

_OF_NEW_TASK = (
    *("source_id", "key", "lane_id", "url", "role", "state", "reason_code", "reason"),
    *("due_at", "parent_id", "depth", "page", "trail", "spec"),
)
_FEW_LINKS, _LINKS_AT_ONCE = 8, 2000
_FACETS_OR_DATE = re.compile(
    r"^[^?]*\?(?:[^&,|%]*[&,|%]){2}|=[12][0-9]{3}|[0-9]{4}[/-][-/0-9]{1,6}(?:\.\w+)?(?:\?|$)"
)
"""A loose test of whether a URL may have been skipped as a trap. It spares other links a look-up."""


def add(unit: UnitOfWork, links: Iterable[Placed], due_at: float = AT_ONCE) -> int:
    """Make tasks of the links that are new, in order, and count them. Their lanes are locked."""
    groups: defaultdict[tuple[int, TaskState], list[Row]] = defaultdict(list)
    for key, (source_id, lane_id, parent_id, link) in _unknown(unit.db, links):
        groups[lane_id, link.state].append(
            (
                *(source_id, key, lane_id, link.url, link.role.value, link.state.value),
                *(*reason_columns(link.reason), due_at, parent_id, link.depth, link.page),
                *(link.trail.to_json(), link.spec.to_json()),
            )
        )
    total = 0
    for (lane_id, state), rows in groups.items():
        added = unit.db.add_missing("task", _OF_NEW_TASK, rows)
        unit.counts[lane_id][state] += added
        total += added
        if added and state is TaskState.SKIPPED:
            unit.lanes_with_skips.add(lane_id)
        if added and state is TaskState.QUEUED:
            unit.wake_lane(lane_id)
    return total


def _unknown(db: Database, links: Iterable[Placed]) -> Iterator[tuple[bytes, Placed]]:
    """The links that may be new, with their keys. For many, a look-up is cheaper than failed inserts."""
    by_source: defaultdict[int, list[Placed]] = defaultdict(list)
    for one in links:
        by_source[one[0]].append(one)
    sql = "SELECT key FROM task WHERE source_id = $1 AND key = ANY($2::bytea[])"
    for source_id, placed in by_source.items():
        for start in range(0, len(placed), _LINKS_AT_ONCE):
            batch = placed[start : start + _LINKS_AT_ONCE]
            keys = [one[3].key for one in batch]
            known = set(db.column(sql, source_id, keys)) if len(keys) > _FEW_LINKS else ()
            yield from (one for one in zip(keys, batch, strict=True) if one[0] not in known)


def update_context(unit: UnitOfWork, links: Iterable[Placed], *, is_revisit: bool) -> None:
    """Give known tasks a new context, and have them read again.

    Only the page that a task was found on may replace one, or pages that link to each other would never
    settle. In a revisit, so may any other at that depth, since items move from page to page.
    """
    with_context = [one for one in links if one[3].spec.context]
    if not with_context:
        return
    changed = unit.db.changes(
        f"""UPDATE task SET spec = $3, revision = 0
            WHERE source_id = $1 AND key = $2 AND spec IS DISTINCT FROM $3
              AND (parent_id = $4 OR NOT {HAS_CONTEXT} OR ({is_revisit} AND depth = $5))""",
        [
            (source_id, link.key, link.spec.to_json(), parent_id, link.depth)
            for source_id, _, parent_id, link in with_context
        ],
    )
    unit.sources_to_reread.update(one[0] for one in compress(with_context, changed))


def update_terms(unit: UnitOfWork, links: Iterable[tuple[int, Link]]) -> None:
    """Give known tasks, and those that they redirect to, the terms that a feed now states for them."""
    chosen = "source_id = $1 AND key = $2"
    sql = f"SELECT trail, CASE WHEN redirect IS NOT NULL THEN onward END FROM task WHERE {chosen}"
    for source_id, link in (one for one in links if one[1].trail.terms):
        key = link.key
        while key and (found := unit.db.row(sql, source_id, key)):
            before = Trail.from_json(found[0])
            after = before._replace(terms=link.trail.terms, ruled_out=link.trail.ruled_out)
            if after == before:
                break
            unit.db.run(
                f"UPDATE task SET trail = $3, revision = 0 WHERE {chosen}", source_id, key, after.to_json()
            )
            tasks.retry(unit, Where(f"{chosen} AND state = 'denied'", source_id, key))
            unit.sources_to_reread.add(source_id)
            key = found[1]


def free_from_traps(unit: UnitOfWork, links: Iterable[Placed]) -> None:
    """Queue the tasks that were skipped for the way to them, now that these links lead there from outside."""
    candidates = (one for one in links if one[1] in unit.lanes_with_skips and _may_free(one[3]))
    for (source_id, lane_id, _), group in _grouped(candidates).items():
        tasks.untrap(unit, source_id, lane_id, group)


def _may_free(link: Link) -> bool:
    """A trap's own links may not, or a calendar's days and months would free each other for ever."""
    if link.trail.look or link.trail.filters:
        return False
    return link.role in SITEMAP_ROLES or bool(_FACETS_OR_DATE.search(link.url))


def promote(unit: UnitOfWork, links: Iterable[Placed], *, by_depth: bool = True) -> None:
    """Give known tasks the better role or the shorter way that these links are, and have them read again."""
    db, chosen = unit.db, "source_id = $1 AND key = ANY($2::bytea[])"
    for (source_id, lane_id, role), group in _grouped(links).items():
        is_weaker = "role IN ('{}')".format("', '".join(OUTRANKS.get(role, ())))
        rows = [
            (source_id, [link.key for link in alike], depth)
            for depth, alike in groupby(group, attrgetter("depth"))
        ]
        restored = tasks.restore_linked(unit, lane_id, [(*row, role.value) for row in rows])
        if restored + db.each(
            f"""UPDATE task SET depth = least(depth, $3), revision = 0,
                                role = CASE WHEN {is_weaker} THEN '{role}' ELSE role END
                WHERE {chosen} AND ({is_weaker} OR ({by_depth} AND depth > $3))""",
            rows,
        ):
            unit.sources_to_reread.add(source_id)


def revisit_linked(unit: UnitOfWork, links: Iterable[Placed], began: float) -> None:
    """In a revisit, ask again for what was gone and is linked now, and for what is known to have changed."""
    for (source_id, lane_id, _), group in _grouped(links).items():
        changes = [(link.key, _changed_at(link, began)) for link in group]
        tasks.revisit_linked(unit, lane_id, TaskState.GONE, [(source_id, key, began) for key, _ in changes])
        tasks.revisit_linked(
            unit, lane_id, TaskState.DONE, [(source_id, key, at) for key, at in changes if at]
        )


def add_check(unit: UnitOfWork, failing: Task) -> None:
    """Ask for a page that this task's lane has served. If it is served again, the task's URL is broken."""
    sql = "SELECT url FROM task WHERE lane_id = $1 AND state = 'done' AND gives_rows AND spec IS NULL LIMIT 1"
    if url := unit.db.value(sql, failing.lane_id):
        link = Link(url, Role.CHECK, named=True, spec=RequestSpec(variant="check"))
        add(unit, [(failing.source_id, failing.lane_id, None, link)], NEXT)


def note_linked(unit: UnitOfWork, links: Iterable[Placed]) -> None:
    """A redirect's target that is also linked stays when the redirect leads elsewhere."""
    for (source_id, _, _), group in _grouped(links).items():
        unit.db.run(
            """UPDATE task SET linked = TRUE
               WHERE source_id = $1 AND key = ANY($2::bytea[]) AND trail IS NOT NULL AND linked IS NULL""",
            *(source_id, [link.key for link in group]),
        )


def _changed_at(link: Link, began: float) -> float:
    """The time before which a link's page counts as outdated, or 0.

    Items move from page to page, so a listing that is read again is read to its end.
    An index's parts are asked for only with it, so one that it no longer lists does not count as missing.
    """
    return began if link.trail.items or link.trail.indexes else min(link.lastmod or 0.0, began)


def _grouped(links: Iterable[Placed]) -> dict[tuple[int, int, Role], list[Link]]:
    """The links that may be asked for, by source, lane and role."""
    groups = defaultdict(list)
    for source_id, lane_id, _, link in links:
        if link.state is TaskState.QUEUED:
            groups[source_id, lane_id, link.role].append(link)
    return groups


def retry(db: Database, job_id: int, states: Sequence[TaskState]) -> int:
    """Queue a job's tasks in these states again, with fresh attempts."""
    with transaction(db, exclusive=True) as unit:
        retried = tasks.retry(
            unit, Where(f"{OF_JOB} AND state = ANY($2) AND role <> 'archived'", job_id, list(states))
        )
        lanes.wake_all(unit, job_id)
    return retried


def reopen(db: Database, job_id: int) -> None:
    """Begin a run: policy files get fresh attempts, a denied start is judged again, and every lane wakes."""
    with transaction(db, exclusive=True) as unit:
        tasks.delete(
            unit, Where(f"{OF_JOB} AND state IN ('queued', 'failed') AND due_at = $2", job_id, FIRST)
        )
        tasks.retry(unit, Where(f"{OF_JOB} AND state = 'denied' AND (role = 'start' OR page > 0)", job_id))
        stopped = db.column(  # the job may have a `max_pages` by now
            """UPDATE task SET revision = 0 WHERE ending IS NOT NULL AND ending = $2
               AND source_id IN (SELECT id FROM source WHERE job_id = $1) RETURNING source_id""",
            *(job_id, Ending.DEFAULT_LIMIT),
        )
        db.run("UPDATE source SET reread = TRUE WHERE id = ANY($1)", stopped)
        lanes.wake_all(unit, job_id)
