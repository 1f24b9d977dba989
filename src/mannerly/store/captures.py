"""What becomes of tasks: their new states, and the responses that they keep."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mannerly.model import Headers, TaskState
from mannerly.rules.tasks import ParseResult, Task
from mannerly.store import bodies
from mannerly.store.bodies import Body
from mannerly.store.database import Database, storable
from mannerly.store.unit import UnitOfWork


class Capture(NamedTuple):
    """A response to keep."""

    status: int
    headers: str
    media_type: str
    body: Body
    robots_id: int | None = None
    fetched_at: float | None = None
    """If not now."""


class StoredResponse(NamedTuple):
    """The response that a task kept last."""

    status: int
    headers: Headers
    body: bytes
    fetched_at: float


@dataclass(slots=True)
class TaskUpdate:
    task: Task
    state: TaskState
    reason: str | None = None
    attempts: int = 0
    throttles: int = 0
    due_at: float = 0.0
    status: int | None = None
    capture: Capture | None = None
    parsed: ParseResult = field(default_factory=ParseResult)
    revision: int = 0


def stored(db: Database, capture_id: int) -> StoredResponse | None:
    found = db.row(
        "SELECT status, headers, packed, fetched_at FROM capture JOIN body USING (digest) WHERE id = $1",
        capture_id,
    )
    if not found:
        return None
    return StoredResponse(found[0], bodies.headers_from_json(found[1]), bodies.unpack(found[2]), found[3])


def conclude(unit: UnitOfWork, updates: Sequence[TaskUpdate], before: TaskState = TaskState.RUNNING) -> None:
    """Write each task's new state with its capture. The bodies must be kept in the same transaction."""
    now, db = unit.now, unit.db
    recorded = [one for one in updates if one.capture or (one.task.capture_id and _loses_page(one))]
    capture_ids = db.insert(
        """INSERT INTO capture (task_id, fetched_at, stored_at, status, headers, media_type, title, digest,
                                robots_id, gives_rows) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)""",
        [_capture_row(one, now) for one in recorded],
    )
    newest = {one.task.id: capture_id for one, capture_id in zip(recorded, capture_ids, strict=True)}
    rows = []
    for one in updates:
        task, parsed = one.task, one.parsed
        capture_id, gives_rows = task.capture_id, task.gives_rows
        if one.capture:
            capture_id, gives_rows = newest[task.id], parsed.gives_rows
        elif _loses_page(one):
            capture_id, gives_rows = None, False
        rows.append(
            (
                *(task.id, one.state.value, one.reason and storable(one.reason), one.attempts, one.throttles),
                *(one.due_at, now, capture_id, gives_rows, parsed.redirect, one.revision, parsed.ending),
                parsed.shortfall,
            )
        )
        unit.move(task.lane_id, before, one.state)
        unit.counts[task.lane_id]["pages"] += gives_rows - task.gives_rows
    db.each(
        """UPDATE task SET state = $2, reason = $3, attempts = $4, throttles = $5, due_at = $6,
                           checked_at = $7, capture_id = $8, gives_rows = $9, redirect = $10, revision = $11,
                           ending = $12, shortfall = $13 WHERE id = $1""",
        rows,
    )


def keep_bodies(db: Database, updates: Sequence[TaskUpdate], others: Sequence[Body] = ()) -> None:
    """Store the captures' bodies and some others, and count each body that yet another task has brought."""
    captured = [(one.task, one.capture.body) for one in updates if one.capture]
    new = bodies.keep(db, [*others, *(body for _, body in captured)])
    twins = []
    for task, body in captured:
        if body.digest in new:
            new.remove(body.digest)
        elif not task.capture_id:
            twins.append((body.digest, task.lane_id, task.id))
    db.each(
        """INSERT INTO twin VALUES ($1, $2, 2, $3)
           ON CONFLICT (lane_id, digest) DO UPDATE SET copies = twin.copies + 1, task_id = $3""",
        twins,
    )


def _loses_page(one: TaskUpdate) -> bool:
    return one.state in (TaskState.GONE, TaskState.REMOVED) or one.parsed.redirect is not None


def _capture_row(one: TaskUpdate, now: float) -> tuple[object, ...]:
    if (kept := one.capture) is None:
        return one.task.id, now, now, one.status, "[]", "", None, None, None, False
    title = one.parsed.title and storable(one.parsed.title)
    return (
        *(one.task.id, kept.fetched_at or now, now, kept.status, kept.headers, storable(kept.media_type)),
        *(title, kept.body.digest, kept.robots_id, one.parsed.gives_rows),
    )
