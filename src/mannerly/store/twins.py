"""Find twins, which are many URLs with one body or redirect target, and keep the pages that they replace.

While a run lasts, `twin` only tells which bodies are worth a count. The groups are counted at its end.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mannerly.rules.reasons import Code, Note
from mannerly.rules.scope import url_patterns
from mannerly.rules.tasks import Ending, Role, Task
from mannerly.rules.twins import MANY_TWINS, place_of
from mannerly.store import lanes, tallies, tasks
from mannerly.store.captures import TaskUpdate
from mannerly.store.database import Database
from mannerly.store.jobs import StoredJob, StoredSource
from mannerly.store.task_rows import OF_JOB, OF_SOURCE, TASK_COLUMNS, Where, task_from
from mannerly.store.unit import UnitOfWork, transaction

_IS_LEFT_OVER = """(coalesce(task.trail, '') LIKE '%"hops":%' AND NOT EXISTS (
    SELECT 1 FROM task AS parent WHERE parent.id = task.parent_id AND parent.redirect IS NOT NULL))"""
"""Such as a login page, once nothing redirects to it. `chains.prune` keeps it while a listing is open."""

_Key = tuple[int, bytes]
"""A lane's id, and the digest of a body or a place."""


class Group(NamedTuple):
    example: str
    place: str | None
    """Where they redirect to, if they do."""
    copies: int
    matters: bool


def count(db: Database, known: Sequence[TaskUpdate]) -> None:
    """Count the copies of each body in its lane. `known` have brought one that the store had already."""
    db.each(
        """INSERT INTO twin VALUES ($1, $2, 2, $3)
           ON CONFLICT (lane_id, digest) DO UPDATE SET copies = twin.copies + 1, task_id = $3""",
        [
            (one.capture.body.digest, one.task.lane_id, one.task.id)
            for one in known
            if one.capture and not one.capture.is_repeat
        ],
    )


def same_as_ancestors(db: Database, known: Sequence[TaskUpdate]) -> list[TaskUpdate]:
    """Those with the body of the page that linked to them, and of the page that linked to that."""
    linking = {one.task.id: one for one in known if one.parsed.links and one.task.depth > 1}
    if not linking:
        return []
    rows = db.rows(
        """SELECT task.id, first.digest FROM task
           JOIN task AS parent ON parent.id = task.parent_id
           JOIN task AS grandparent ON grandparent.id = parent.parent_id
           JOIN capture AS first ON first.id = grandparent.capture_id
           JOIN capture AS second ON second.id = parent.capture_id AND second.digest = first.digest
           WHERE task.id = ANY($1)""",
        list(linking),
    )
    found = ((linking[task_id], digest) for task_id, digest in rows)
    return [one for one, digest in found if one.capture and one.capture.body.digest == digest]


def regroup(db: Database, stored: StoredJob, since: float) -> None:
    """Count the groups anew. A page that a twin has replaced after `since` comes back."""
    found = [(entry, _members(db, entry.id)) for entry in stored.sources.values()]
    is_open = f"{OF_JOB} AND NOT accepted"
    if not (
        any(members for _, members in found)
        or db.value(f"SELECT 1 FROM twin_group WHERE {is_open}", stored.id)
    ):
        return
    with transaction(db, exclusive=True) as unit:
        before = db.rows(
            f"DELETE FROM twin_group WHERE {is_open} RETURNING lane_id, digest, place", stored.id
        )
        places = {(lane_id, digest): place for lane_id, digest, place in before}
        accepted = set(db.rows(f"SELECT lane_id, digest FROM twin_group WHERE {OF_JOB}", stored.id))
        for entry, members in found:
            for key in members.keys() - accepted:
                _record(unit, entry, key, members[key], since, places.get(key))


def groups(db: Database, job_id: int, most: int) -> list[Group]:
    """Those that nobody has accepted, the largest first."""
    rows = db.rows(
        """SELECT url, place, copies, matters FROM twin_group JOIN task ON task.id = task_id
           JOIN source ON source.id = source_id
           WHERE job_id = $1 AND active AND NOT accepted ORDER BY matters DESC, copies DESC LIMIT $2""",
        *(job_id, most),
    )
    return [Group(url, place, copies, bool(matters)) for url, place, copies, matters in rows]


def accept(unit: UnitOfWork, job_id: int) -> int:
    """In an exclusive transaction. The pages that were kept go, and their URLs are asked for again."""
    tasks.forget(unit, Where(f"{OF_JOB} AND state = 'failed' AND reason_code = $2", job_id, Code.TWIN))
    lanes.wake_all(unit, job_id)
    return unit.db.run(f"UPDATE twin_group SET accepted = TRUE WHERE {OF_JOB} AND NOT accepted", job_id)


def _members(db: Database, source_id: int) -> dict[_Key, list[int]]:
    found: defaultdict[_Key, list[int]] = defaultdict(list)
    for task_id, lane_id, digest in _answers(db, source_id):
        if digest:
            found[lane_id, digest].append(task_id)
    return {key: ids for key, ids in found.items() if len(ids) >= MANY_TWINS}


def _answers(db: Database, source_id: int) -> Iterator[tuple[int, int, bytes | None]]:
    """Of each task that may be a twin: its id, its lane's, and the digest of its answer."""
    for task_id, lane_id, url, redirect in db.rows(
        """SELECT id, lane_id, url, redirect FROM task
           WHERE source_id = $1 AND redirect IS NOT NULL AND state = 'done'""",
        source_id,
    ):
        yield task_id, lane_id, place_of(url, redirect)
    for task_id, lane_id, note in db.rows(
        "SELECT id, lane_id, note FROM task WHERE source_id = $1 AND note_code = $2 AND state = 'failed'",
        *(source_id, Note.TWIN),
    ):
        yield task_id, lane_id, bytes.fromhex(note)
    if db.value(f"SELECT 1 FROM twin WHERE {OF_SOURCE} AND copies >= {MANY_TWINS} LIMIT 1", source_id):
        yield from db.rows(
            f"""SELECT task.id, task.lane_id, twin.digest FROM task JOIN capture ON capture.id = capture_id
                JOIN twin ON twin.lane_id = task.lane_id AND twin.digest = capture.digest
                WHERE source_id = $1 AND task.gives_rows AND state = 'done' AND role <> 'archived'
                  AND copies >= {MANY_TWINS} AND ending IS DISTINCT FROM $2 AND NOT {_IS_LEFT_OVER}""",
            *(source_id, Ending.EMPTY),
        )


def _record(
    unit: UnitOfWork, entry: StoredSource, key: _Key, task_ids: list[int], since: float, place: str | None
) -> None:
    extract, matters = entry.source.extract, False
    is_matched = url_patterns(extract.match if extract else ())
    for task_id in task_ids:
        row = unit.db.row(f"SELECT {TASK_COLUMNS}, state, redirect FROM task WHERE id = $1", task_id)
        if row:
            task, (state, redirect) = task_from(row), row[-2:]
            place = redirect or place
            is_rolled_back = state == "done" and _roll_back(unit, task, key[1], since)
            matters |= is_rolled_back or not redirect or task.role is Role.CHOSEN or is_matched(task.url)
    sql = "INSERT INTO twin_group VALUES ($1, $2, $3, $4, $5, $6, FALSE)"
    unit.db.run(sql, *key, len(task_ids), task_ids[0], place, matters)


def _roll_back(unit: UnitOfWork, task: Task, digest: bytes, since: float) -> bool:
    """Make the task's version before the newest its page again, if that gave rows."""
    versions = unit.db.rows(
        """SELECT id, stored_at, digest, gives_rows FROM capture WHERE task_id = $1
           ORDER BY id DESC LIMIT 2""",
        task.id,
    )
    if len(versions) < 2:
        return False
    (newest_id, stored_at, _, _), (earlier_id, _, earlier_digest, gave_rows) = versions
    if stored_at <= since or not gave_rows or earlier_digest in (None, digest):
        return False
    tasks.roll_back(unit, task, earlier_id, digest)
    tallies.discard(unit.db, task.source_id)
    unit.db.run("DELETE FROM capture WHERE id = $1", newest_id)
    return True
