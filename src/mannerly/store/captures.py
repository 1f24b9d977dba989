"""What becomes of tasks: their new states, and the responses that they keep."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mannerly.model import Headers, TaskState
from mannerly.rules.reasons import Code, Reason, code_of
from mannerly.rules.tasks import ParseResult, Task
from mannerly.store import bodies, tasks
from mannerly.store.bodies import Body
from mannerly.store.database import Database, storable
from mannerly.store.packs import entries
from mannerly.store.task_rows import TASK_COLUMNS, Where, task_from
from mannerly.store.tasks import Change, Event
from mannerly.store.unit import UnitOfWork

# These say what a body is, where it leads or how it may be used, so a change in one is a new version.
_OF_THE_CONTENT = (
    *("Content-Type", "Content-Disposition", "Link", "Refresh"),
    *("X-Robots-Tag", "Content-Signal", "Content-Usage", "TDM-Reservation", "TDM-Policy"),
)


class Capture(NamedTuple):
    """A response to keep."""

    status: int
    headers: str
    media_type: str
    body: Body
    robots_id: int | None = None
    fetched_at: float | None = None
    """None for now."""
    is_repeat: bool = False
    """It has the status, body and content headers of the task's stored response."""


class StoredResponse(NamedTuple):
    """The response that a task kept last. `bodies.load` gives its body."""

    status: int
    headers: Headers
    digest: bytes
    fetched_at: float

    def is_repeated_by(self, status: int, headers: Headers, digest: bytes) -> bool:
        return (status, digest) == (self.status, self.digest) and all(
            headers.getall(name, []) == self.headers.getall(name, []) for name in _OF_THE_CONTENT
        )


@dataclass(slots=True)
class TaskUpdate:
    task: Task
    state: TaskState
    reason: Reason | None = None
    attempts: int = 0
    throttles: int = 0
    due_at: float = 0.0
    status: int | None = None
    capture: Capture | None = None
    parsed: ParseResult = field(default_factory=ParseResult)
    revision: int = 0


def stored(db: Database, capture_id: int) -> StoredResponse | None:
    found = db.row(
        "SELECT status, headers, digest, fetched_at FROM capture WHERE id = $1 AND digest IS NOT NULL",
        capture_id,
    )
    if not found:
        return None
    return StoredResponse(found[0], bodies.headers_from_json(found[1]), found[2], found[3])


def last_status(db: Database, task_id: int) -> int | None:
    status: int | None = db.value(
        "SELECT status FROM capture WHERE task_id = $1 ORDER BY id DESC LIMIT 1", task_id
    )
    return status


def conclude(unit: UnitOfWork, event: Event, before: TaskState, updates: Sequence[TaskUpdate]) -> None:
    """Write each task's new state with its capture. The bodies must be kept in the same transaction."""
    now, db = unit.now, unit.db
    db.each(
        "UPDATE capture SET fetched_at = $2, headers = $3, robots_id = $4 WHERE id = $1",
        [
            (one.task.capture_id, now, kept.headers, kept.robots_id)
            for one in updates
            if (kept := _repeat(one))
        ],
    )
    recorded = [one for one in updates if (not _repeat(one) if one.capture else _leaves_record(one))]
    capture_ids = db.insert(
        """INSERT INTO capture (task_id, fetched_at, stored_at, status, headers, media_type, title, digest,
                                robots_id, gives_rows) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)""",
        [_capture_row(one, now) for one in recorded],
    )
    newest = {one.task.id: capture_id for one, capture_id in zip(recorded, capture_ids, strict=True)}
    tasks.conclude(unit, event, before, [_change(one, newest.get(one.task.id)) for one in updates])


def drop(unit: UnitOfWork, chosen: Where, reason: Reason) -> None:
    """Nothing leads to these tasks any more, so they are gone. A page leaves a record of its end."""
    rows = unit.db.rows(f"SELECT {TASK_COLUMNS}, state FROM task WHERE {chosen.sql}", *chosen.args)
    for state in {row[-1] for row in rows}:
        dropped = [TaskUpdate(task_from(row), TaskState.GONE, reason) for row in rows if row[-1] == state]
        conclude(unit, Event.DROP, TaskState(state), dropped)


def keep_bodies(
    db: Database, updates: Sequence[TaskUpdate], others: Sequence[Body] = (), *, has_packs: bool
) -> list[TaskUpdate]:
    """Store the captures' bodies and some others. Returns the updates whose body the store had already."""
    captured = [(one, one.capture.body) for one in updates if one.capture]
    in_packs = entries.held(db, [body.digest for _, body in captured]) if has_packs else ()
    new = bodies.of(db).put([*others, *(body for _, body in captured if body.digest not in in_packs)])
    if has_packs:
        entries.enqueue(
            db, [(body.digest, one.task.id, len(body.packed)) for one, body in captured if body.digest in new]
        )
    known = []
    for one, body in captured:
        if body.digest in new:
            new.remove(body.digest)
        else:
            known.append(one)
    return known


def _change(one: TaskUpdate, new_capture_id: int | None) -> Change:
    page = one.task.capture_id, one.task.gives_rows
    if one.capture:
        page = new_capture_id or one.task.capture_id, one.parsed.gives_rows
    elif _loses_page(one):
        page = None, False
    return Change(
        one.task,
        one.state,
        one.reason,
        one.attempts,
        one.throttles,
        one.due_at,
        *page,
        one.revision,
        one.parsed,
    )


def _repeat(one: TaskUpdate) -> Capture | None:
    """A response that brings nothing new only renews the time and the headers of the one that is stored."""
    is_repeat = one.capture and one.capture.is_repeat and one.parsed.gives_rows == one.task.gives_rows
    return one.capture if is_repeat else None


def _leaves_record(one: TaskUpdate) -> bool:
    """Whether it needs a capture without a body: for a page's end, or the status of a POST's redirect."""
    return _loses_page(one) and bool(
        one.task.capture_id or (one.parsed.redirect and one.task.spec.content_type)
    )


def _loses_page(one: TaskUpdate) -> bool:
    is_ended = one.state in (TaskState.GONE, TaskState.REMOVED) or code_of(one.reason) == Code.OPT_OUT
    return is_ended or one.parsed.redirect is not None


def _capture_row(one: TaskUpdate, now: float) -> tuple[object, ...]:
    if (kept := one.capture) is None:
        return one.task.id, now, now, one.status, "[]", "", None, None, None, False
    title = one.parsed.title and storable(one.parsed.title)
    return (
        *(one.task.id, kept.fetched_at or now, now, kept.status, kept.headers, storable(kept.media_type)),
        *(title, kept.body.digest, kept.robots_id, one.parsed.gives_rows),
    )
