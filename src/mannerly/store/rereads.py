"""A change in a source's rules: what it does to the tasks, and which stored pages must be read again."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

from mannerly.job import Source
from mannerly.rules.reasons import Code
from mannerly.rules.scope import Scope
from mannerly.rules.tasks import ParseResult, Role, Task
from mannerly.store import tasks
from mannerly.store.database import Database
from mannerly.store.task_rows import (
    HAS_GUESSED_URL,
    IS_POLICY,
    IS_POST,
    OF_SOURCE,
    TASK_COLUMNS,
    Where,
    reason_columns,
    task_from,
)
from mannerly.store.unit import UnitOfWork

BATCH = 5000

_HAS_RESPONSE = "(capture_id IS NOT NULL OR redirect IS NOT NULL)"
_IS_FROM_URL_LIST = "(role = 'listed' AND parent_id IS NULL)"
_WAS_UNREADABLE = """state = 'failed' AND redirect IS NULL
                     AND checked_at = (SELECT fetched_at FROM capture WHERE capture.id = capture_id)"""
_MAY_CHANGE = f"state NOT IN ('running', 'removed') AND role <> 'archived' AND NOT {IS_POLICY}"


class Outdated(NamedTuple):
    task: Task
    redirect: str | None
    named: bool
    origin_id: int
    origin: str
    policy_id: int


def next_source(db: Database, job_id: int) -> int | None:
    source_id: int | None = db.value(
        "SELECT min(id) FROM source WHERE job_id = $1 AND reread AND active", job_id
    )
    return source_id


def is_unfinished(db: Database, source_id: int) -> bool:
    return bool(
        db.value("SELECT reread FROM source WHERE id = $1", source_id) and outdated(db, source_id, 0, 1)
    )


def outdated(db: Database, source_id: int, after: int, most: int) -> list[Outdated]:
    # The `+ 0` keeps the planner on the primary key, so that each batch goes on where the last one stopped.
    chosen = "task.id > $2 AND task.source_id + 0 = $1 ORDER BY task.id LIMIT $3"
    return _outdated(db, chosen, source_id, after, most)


def among(db: Database, task_ids: list[int]) -> list[Outdated]:
    return _outdated(db, "task.id = ANY($1) ORDER BY task.id", task_ids)


def record(unit: UnitOfWork, found: Sequence[tuple[Task, ParseResult]], revisions: Mapping[int, int]) -> None:
    """Store what reading these pages again has found. `revisions` is by source."""
    unit.db.each(
        """UPDATE task SET revision = $2, gives_rows = $3, ending = $4, shortfall = $5,
                           note_code = $6, note = $7, onward = $8, items = $9 WHERE id = $1""",
        [
            (
                task.id,
                revisions[task.source_id],
                parsed.gives_rows,
                parsed.ending,
                parsed.shortfall,
                *reason_columns(parsed.note),
                parsed.onward_key,
                parsed.items,
            )
            for task, parsed in found
        ],
    )
    changed = [(task, parsed) for task, parsed in found if parsed.gives_rows != task.gives_rows]
    unit.db.each(
        "UPDATE capture SET gives_rows = $2 WHERE id = $1",
        [(task.capture_id, parsed.gives_rows) for task, parsed in changed],
    )
    for task, parsed in changed:
        unit.counts[task.lane_id]["pages"] += parsed.gives_rows - task.gives_rows
    for task, parsed in found:
        if parsed.flaw:
            tasks.discard(unit, task, parsed.flaw)


def note_changed(unit: UnitOfWork, settled: Sequence[Task]) -> None:
    """Have those read again that got another role, depth or trail while their request was in flight."""
    changed = unit.db.changes(
        """UPDATE task SET revision = 0
           WHERE id = $1 AND (role <> $2 OR depth <> $3 OR trail IS DISTINCT FROM $4)""",
        [(task.id, task.role.value, task.depth, task.trail.to_json()) for task in settled],
    )
    unit.sources_to_reread.update(task.source_id for task in compress(settled, changed))


def outdate_lane(unit: UnitOfWork, task: Task) -> None:
    """Have every page of this task's lane read again."""
    unit.db.run("UPDATE task SET revision = 0 WHERE lane_id = $1 AND state = 'done'", task.lane_id)
    unit.sources_to_reread.add(task.source_id)


def finish(db: Database, source_id: int) -> None:
    """Note that no page is left to read again, unless another worker has outdated one just now."""
    with db.transaction(exclusive=True):
        if not outdated(db, source_id, 0, 1):
            db.run("UPDATE source SET reread = FALSE WHERE id = $1", source_id)


def reconsider(unit: UnitOfWork, source_id: int, source: Source, earlier_starts: Sequence[str]) -> None:
    """Apply a source's new rules to its tasks, in an exclusive transaction.

    Those without a response are deleted. Reading the stored pages again finds the ones still wanted.
    """
    db = unit.db
    is_unanswered = f"""state IN ('queued', 'skipped', 'denied') AND {_MAY_CHANGE} AND NOT {_HAS_RESPONSE}
                        AND NOT ({_IS_FROM_URL_LIST} AND state <> 'skipped')"""
    tasks.delete(unit, Where(f"{OF_SOURCE} AND {is_unanswered}", source_id))
    tasks.retry(unit, Where(f"{OF_SOURCE} AND state = 'denied'", source_id))
    may_be_of_use = f"reason_code = '{Code.SET_ASIDE}' OR ({_WAS_UNREADABLE} AND {_MAY_CHANGE})"
    tasks.restore(unit, Where(f"{OF_SOURCE} AND ({may_be_of_use})", source_id))
    db.run("UPDATE lane SET outside = 0 WHERE source_id = $1", source_id)
    if [*earlier_starts] != [*source.start]:
        db.run(f"UPDATE task SET role = 'link' WHERE {OF_SOURCE} AND role = 'start'", source_id)
    has_listings = source.follow or (source.extract and source.extract.each)
    if has_listings and set(earlier_starts) - set(source.start):  # the other starts bring back what is theirs
        found = db.column(
            f"SELECT id FROM task WHERE {OF_SOURCE} AND {_MAY_CHANGE} AND NOT {_IS_FROM_URL_LIST}", source_id
        )
        _leave_out(unit, found)
    for unwanted in _unwanted(db, source_id, source):
        _leave_out(unit, unwanted)


def render_anew(unit: UnitOfWork, source_id: int) -> None:
    """Ask again for the pages that were stored unrendered, or rendered in another way."""
    stored = "SELECT 1 FROM capture WHERE capture.id = capture_id AND media_type LIKE '%html%'"
    tasks.revisit(unit, Where(f"{OF_SOURCE} AND role <> 'archived' AND EXISTS ({stored})", source_id))
    tasks.retry(unit, Where(f"{OF_SOURCE} AND reason_code IN ('{Code.RENDER}', '{Code.TWIN}')", source_id))


def drop_misread(unit: UnitOfWork, source_id: int) -> None:
    """Delete the URLs that a list gave under a guessed code page, now that its encoding is named."""
    chosen = (
        f"{OF_SOURCE} AND {_IS_FROM_URL_LIST} AND {_MAY_CHANGE} AND {HAS_GUESSED_URL} AND capture_id IS NULL"
    )
    tasks.delete(unit, Where(chosen, source_id))


def _leave_out(unit: UnitOfWork, task_ids: list[int]) -> None:
    """Delete those without a response, and set the others aside."""
    tasks.delete(unit, Where(f"id = ANY($1) AND NOT {_HAS_RESPONSE}", task_ids))
    tasks.set_aside(unit, task_ids, Code.SET_ASIDE.reason())


def _outdated(db: Database, chosen: str, *args: object) -> list[Outdated]:
    rows = db.rows(
        f"""SELECT {TASK_COLUMNS}, redirect, named, origin_id, origin.url, policy_id
            FROM task JOIN lane ON lane.id = lane_id JOIN origin ON origin.id = origin_id
            WHERE state = 'done' AND role <> 'archived'
              AND revision <> (SELECT revision FROM source WHERE id = task.source_id) AND {chosen}""",
        *args,
    )
    return [Outdated(task_from(row), *row[-5:]) for row in rows]


def _unwanted(db: Database, source_id: int, source: Source) -> Iterator[list[int]]:
    """The ids of the tasks to set aside, in batches. A start or a link that leads to one brings it back."""
    scope = Scope(source, json.loads(db.value("SELECT moves FROM source WHERE id = $1", source_id)))

    def is_wanted(
        url: str, role: str, depth: int, page: int, named: bool, listed: bool, media: str, posts: bool
    ) -> bool:
        if posts or (source.kind == "api" and not listed):  # another query's pages would double the rows
            return False
        if page and source.takes_one_page:
            return False
        if role == Role.LINK and source.follow:
            role = Role.CHOSEN
        is_near = source.depth is None or depth <= source.depth
        return (
            is_near and scope.wants_type(media) and scope.holds(url, Role(role), paging=page > 0, named=named)
        )

    after = 0
    # The `+ 0` keeps the planner on the primary key, so that each batch goes on where the last one stopped.
    while rows := db.rows(
        f"""SELECT task.id, url, role, depth, page, named, {_IS_FROM_URL_LIST},
                   coalesce(media_type, ''), {IS_POST}
            FROM task JOIN lane ON lane.id = lane_id LEFT JOIN capture ON capture.id = capture_id
            WHERE task.id > $2 AND task.source_id + 0 = $1 AND {_MAY_CHANGE}
            ORDER BY task.id LIMIT {BATCH}""",
        *(source_id, after),
    ):
        yield [row[0] for row in rows if not is_wanted(*row[1:])]
        after = rows[-1][0]
