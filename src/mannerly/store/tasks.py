"""Every change of a task's state. No other file sets a state, or deletes a task.

`TRANSITIONS` says which states each event leads from and to. An event's query changes only tasks in
those states, and moves their lanes' counters with them. A task for a policy file is in no counter.
The caller holds the lock of the tasks' budgets, or an exclusive transaction.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from mannerly.model import TaskState
from mannerly.rules.reasons import Code, Note, Reason
from mannerly.rules.tasks import POLICY_ROLES, Link, ParseResult, Task
from mannerly.store.database import Row
from mannerly.store.task_rows import IS_POLICY, NEXT, Where, reason_columns
from mannerly.store.unit import UnitOfWork

QUEUED, RUNNING, DONE, GONE, DENIED, SKIPPED, REFUSED, FAILED, REMOVED = TaskState
_ENDS = (DONE, GONE, DENIED, SKIPPED, REFUSED, FAILED)
"""The end states that a task may still leave. It never leaves REMOVED."""


class Event(Enum):
    ADMIT = auto()
    REJECT = auto()
    SETTLE = auto()
    HAND_BACK = auto()
    GIVE_UP = auto()
    IMPORT = auto()
    DISCARD = auto()
    ROLL_BACK = auto()
    UNTRAP = auto()
    ASK_AGAIN = auto()
    RETRY = auto()
    REVISIT = auto()
    SET_ASIDE = auto()
    RESTORE = auto()
    SUPERSEDE = auto()
    DROP = auto()
    OPT_OUT = auto()
    FORGET = auto()
    TAKE_DOWN = auto()


class Transition(NamedTuple):
    before: tuple[TaskState, ...]
    after: tuple[TaskState, ...]


TRANSITIONS = {
    # The gate lets it go, or ends it unsent. Then its response comes, or its worker is lost.
    Event.ADMIT: Transition((QUEUED,), (RUNNING,)),
    Event.REJECT: Transition((QUEUED,), (DONE, DENIED, FAILED, REMOVED)),
    Event.SETTLE: Transition((RUNNING,), (QUEUED, DONE, GONE, SKIPPED, REFUSED, FAILED, REMOVED)),
    Event.HAND_BACK: Transition((RUNNING,), (QUEUED, FAILED)),
    # Its origin cannot be reached at all.
    Event.GIVE_UP: Transition((QUEUED,), (SKIPPED, FAILED)),
    # An archive has a record of it.
    Event.IMPORT: Transition((QUEUED, *_ENDS), (DONE, GONE, SKIPPED, REMOVED)),
    # Its stored response turns out to be of no use.
    Event.DISCARD: Transition((DONE,), (FAILED, GONE)),
    # Many URLs gave that response, so its earlier one stands.
    Event.ROLL_BACK: Transition((DONE,), (FAILED,)),
    # A link, a person, a changed policy or a revisit asks for it again.
    Event.UNTRAP: Transition((SKIPPED,), (QUEUED,)),
    Event.ASK_AGAIN: Transition((DONE, GONE, SKIPPED), (QUEUED,)),
    Event.RETRY: Transition((DENIED, REFUSED, FAILED), (QUEUED,)),
    Event.REVISIT: Transition((DONE, GONE), (QUEUED,)),
    # The job changes, and changes back.
    Event.SET_ASIDE: Transition((QUEUED, *_ENDS), (SKIPPED,)),
    Event.RESTORE: Transition((SKIPPED, FAILED), (DONE,)),
    # Its listing starts again. Then that, or a redirect, no longer leads to it.
    Event.SUPERSEDE: Transition((QUEUED, *_ENDS), (SKIPPED,)),
    Event.DROP: Transition(_ENDS, (GONE,)),
    # Its site opts out of the job's purpose.
    Event.OPT_OUT: Transition((DONE, DENIED, REFUSED, FAILED), (DENIED,)),
    # A person takes its page away.
    Event.FORGET: Transition((QUEUED, DONE, GONE, DENIED, REFUSED, FAILED), (QUEUED,)),
    Event.TAKE_DOWN: Transition((QUEUED, *_ENDS), (REMOVED,)),
}


class Change(NamedTuple):
    """All that one response, or the lack of one, makes of a task."""

    task: Task
    state: TaskState
    reason: Reason | None
    attempts: int
    throttles: int
    due_at: float
    capture_id: int | None
    gives_rows: bool
    revision: int
    parsed: ParseResult


def admit(unit: UnitOfWork, tasks: Sequence[Task]) -> None:
    unit.db.run(
        "UPDATE task SET state = 'running' WHERE id = ANY($1) AND state = 'queued'",
        [task.id for task in tasks],
    )
    for task in tasks:
        _count(unit, Event.ADMIT, task, QUEUED, RUNNING)


def conclude(unit: UnitOfWork, event: Event, before: TaskState, changes: Sequence[Change]) -> None:
    """Write the outcome of each task that is still in the state `before`."""
    changed = unit.db.changes(
        f"""UPDATE task SET state = $2, reason_code = $3, reason = $4, attempts = $5, throttles = $6,
                            due_at = $7, checked_at = $8, capture_id = $9, gives_rows = $10, revision = $11,
                            redirect = $12, ending = $13, shortfall = $14, note_code = $15, note = $16,
                            onward = CASE WHEN $17 THEN $18 ELSE onward END,
                            items = CASE WHEN $17 THEN $19 ELSE items END
            WHERE id = $1 AND state = '{before}'""",
        [
            (
                *(one.task.id, one.state.value, *reason_columns(one.reason), one.attempts, one.throttles),
                *(one.due_at, unit.now, one.capture_id, one.gives_rows, one.revision),
                *(
                    one.parsed.redirect,
                    one.parsed.ending,
                    one.parsed.shortfall,
                    *reason_columns(one.parsed.note),
                ),
                *(one.state in (DONE, GONE), one.parsed.onward_key, one.parsed.items),
            )
            for one in changes
        ],
    )
    for one, count in zip(changes, changed, strict=True):
        if count:
            _count(unit, event, one.task, before, one.state)
            unit.counts[one.task.lane_id]["pages"] += one.gives_rows - one.task.gives_rows


def settle_policy(unit: UnitOfWork, task: Task, state: TaskState) -> None:
    """A policy file is still to be read: its task goes on as `task` now describes it."""
    _move_one(
        *(unit, Event.SETTLE, task, RUNNING, state, None),
        "url = $4, lane_id = $5, trail = $6, attempts = $7, throttles = $8",
        *(task.url, task.lane_id, task.trail.to_json(), task.attempts, task.throttles),
    )


def hand_back(unit: UnitOfWork, task: Task, deaths: int, failure: Reason | None) -> None:
    state = FAILED if failure else QUEUED
    _move_one(
        unit, Event.HAND_BACK, task, RUNNING, state, failure, "deaths = $4, due_at = $5", deaths, task.due_at
    )
    unit.wake_lane(task.lane_id)


def discard(unit: UnitOfWork, task: Task, reason: Reason) -> None:
    _move_one(unit, Event.DISCARD, task, DONE, GONE if reason.code == Code.SOFT_404 else FAILED, reason)


def roll_back(unit: UnitOfWork, task: Task, earlier_capture_id: int, digest: bytes) -> None:
    _move_one(
        *(unit, Event.ROLL_BACK, task, DONE, FAILED, Code.TWIN.reason()),
        """capture_id = $4, gives_rows = TRUE, redirect = NULL, ending = NULL, onward = NULL, note_code = $5,
           note = $6""",
        *(earlier_capture_id, Note.TWIN, digest.hex()),
    )
    unit.counts[task.lane_id]["pages"] += not task.gives_rows


def ask_again(unit: UnitOfWork, task: Task, before: TaskState) -> None:
    _move_one(unit, Event.ASK_AGAIN, task, before, QUEUED, None, f"due_at = {NEXT}")
    unit.wake_lane(task.lane_id)


def untrap(unit: UnitOfWork, source_id: int, lane_id: int, links: Sequence[Link]) -> None:
    _move_in_lane(
        *(unit, Event.UNTRAP, lane_id, SKIPPED, "trail = $3, depth = least(depth, $4)"),
        f"source_id = $1 AND key = $2 AND reason_code = '{Code.TRAP}'",
        [(source_id, link.key, link.trail.to_json(), link.depth) for link in links],
    )


def revisit_linked(
    unit: UnitOfWork, lane_id: int, before: TaskState, stale: Sequence[tuple[int, bytes, float]]
) -> None:
    """Each has a source's id, a key, and the time before which its task must have been checked."""
    chosen = "source_id = $1 AND key = $2 AND checked_at < $3"
    _move_in_lane(unit, Event.REVISIT, lane_id, before, f"due_at = {NEXT}", chosen, stale)


def restore_linked(
    unit: UnitOfWork, lane_id: int, linked: Sequence[tuple[int, list[bytes], int, str]]
) -> int:
    """Each has a source's id, some keys, and the depth and role that their links give them."""
    return _move_in_lane(
        *(unit, Event.RESTORE, lane_id, SKIPPED, "depth = $3, role = $4, revision = 0"),
        f"source_id = $1 AND key = ANY($2::bytea[]) AND reason_code = '{Code.SET_ASIDE}'",
        linked,
    )


def restore(unit: UnitOfWork, chosen: Where) -> None:
    _move_all(unit, Event.RESTORE, chosen)


def give_up(unit: UnitOfWork, lane_id: int, state: TaskState, reason: Reason | None) -> None:
    _move_all(unit, Event.GIVE_UP, Where("lane_id = $1", lane_id), reason, state=state)


def retry(unit: UnitOfWork, chosen: Where) -> int:
    return _move_all(unit, Event.RETRY, chosen, also="due_at = 0, attempts = 0, throttles = 0, deaths = 0")


def revisit(unit: UnitOfWork, chosen: Where) -> int:
    """Known pages go first, so that new ones which wait for room under `max_pages` do not hold them up."""
    also = f"revisit_at = NULL, due_at = CASE WHEN gives_rows THEN {NEXT} ELSE 0 END"
    return _move_all(unit, Event.REVISIT, chosen, also=also)


def set_aside(unit: UnitOfWork, task_ids: list[int], reason: Reason) -> None:
    """Their responses are kept, in case the job comes to want them again."""
    chosen = Where("id = ANY($1)", task_ids)
    _move_all(unit, Event.SET_ASIDE, chosen, reason, also="ending = NULL", drops_rows=True)


def supersede(unit: UnitOfWork, chosen: Where) -> int:
    return _move_all(unit, Event.SUPERSEDE, chosen, Code.SUPERSEDED.reason(), also="ending = NULL")


def forget(unit: UnitOfWork, chosen: Where) -> None:
    also = """due_at = 0, attempts = 0, throttles = 0, checked_at = NULL, capture_id = NULL, redirect = NULL,
              ending = NULL, note_code = NULL, note = NULL, onward = NULL, items = NULL"""
    _move_all(unit, Event.FORGET, chosen, also=also, drops_rows=True)


def take_down(unit: UnitOfWork, chosen: Where, reason: Reason) -> None:
    _move_all(
        unit,
        Event.TAKE_DOWN,
        chosen,
        reason,
        also="capture_id = NULL, note_code = NULL, note = NULL",
        drops_rows=True,
    )


def delete(unit: UnitOfWork, chosen: Where) -> None:
    """Delete these tasks, but for those in flight."""
    condition = f"({chosen.sql}) AND state <> 'running'"
    for lane_id, state, count, pages in _tally(unit, f"{condition} AND NOT {IS_POLICY}", chosen.args):
        unit.counts[lane_id].subtract({state: count, "pages": pages})
    unit.db.run(f"DELETE FROM task WHERE {condition}", *chosen.args)


def pop(unit: UnitOfWork, chosen: Where) -> list[Row]:
    """Delete a few tasks that have no page and are not in flight. Gives id, state, reason and its code."""
    deleted = unit.db.rows(
        f"""DELETE FROM task WHERE ({chosen.sql}) AND state <> 'running' AND NOT {IS_POLICY}
            RETURNING id, state, reason, reason_code, lane_id""",
        *chosen.args,
    )
    for _, state, *_, lane_id in deleted:
        unit.counts[lane_id][state] -= 1
    return [row[:4] for row in deleted]


def delete_policy(unit: UnitOfWork, task: Task) -> None:
    """Its file has been read, or will not be."""
    unit.db.run("DELETE FROM task WHERE id = $1", task.id)


def _move_one(
    unit: UnitOfWork,
    event: Event,
    task: Task,
    before: TaskState,
    after: TaskState,
    reason: Reason | None,
    also: str = "",
    *args: object,
) -> None:
    """`also` sets more columns, from `$4` on."""
    if unit.db.run(
        f"""UPDATE task SET state = '{after}', reason_code = $2, reason = $3 {also and ","} {also}
            WHERE id = $1 AND state = '{before}'""",
        *(task.id, *reason_columns(reason), *args),
    ):
        _count(unit, event, task, before, after)


def _move_in_lane(
    unit: UnitOfWork,
    event: Event,
    lane_id: int,
    before: TaskState,
    also: str,
    chosen: str,
    batch: Sequence[Row],
) -> int:
    [after] = TRANSITIONS[event].after
    _require(event, before, after)
    if moved := unit.db.each(
        f"""UPDATE task SET state = '{after}', reason_code = NULL, reason = NULL, {also}
            WHERE {chosen} AND state = '{before}'""",
        batch,
    ):
        unit.move(lane_id, before, after, moved)
        if after is QUEUED:
            unit.wake_lane(lane_id)
    return moved


def _move_all(
    unit: UnitOfWork,
    event: Event,
    chosen: Where,
    reason: Reason | None = None,
    *,
    state: TaskState | None = None,
    also: str = "",
    drops_rows: bool = False,
) -> int:
    """Change any number of tasks in two statements, and count them. The caller wakes their lanes."""
    befores, afters = TRANSITIONS[event]
    after = state or afters[0]
    states = ", ".join(f"'{before}'" for before in befores)
    condition = f"({chosen.sql}) AND state IN ({states}) AND NOT {IS_POLICY}"
    if not (groups := _tally(unit, condition, chosen.args)):
        return 0
    for lane_id, before, count, pages in groups:
        _require(event, before, after)
        unit.move(lane_id, before, after, count)
        unit.counts[lane_id]["pages"] -= pages * drops_rows
    taken = len(chosen.args)
    settings = [
        f"state = '{after}', reason_code = ${taken + 1}, reason = ${taken + 2}",
        also,
        "gives_rows = FALSE" * drops_rows,
    ]
    return unit.db.run(
        f"UPDATE task SET {', '.join(filter(None, settings))} WHERE {condition}",
        *chosen.args,
        *reason_columns(reason),
    )


def _tally(unit: UnitOfWork, condition: str, args: Sequence[object]) -> list[Row]:
    return unit.db.rows(
        f"""SELECT lane_id, state, count(*), count(*) FILTER (WHERE gives_rows) FROM task
            WHERE {condition} GROUP BY lane_id, state""",
        *args,
    )


def _count(unit: UnitOfWork, event: Event, task: Task, before: TaskState, after: TaskState) -> None:
    _require(event, before, after)
    if task.role not in POLICY_ROLES:
        unit.move(task.lane_id, before, after)


def _require(event: Event, before: TaskState, after: TaskState) -> None:
    allowed = TRANSITIONS[event]
    if before not in allowed.before or after not in allowed.after:
        raise RuntimeError(f"{event.name} cannot take a task from {before} to {after}")
