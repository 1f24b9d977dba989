"""Revisits: a task that has its response is queued again once its `revisit_at` has come.

A source's `revisit` sets that whenever a task ends, and `--revisit` sets it for every page older than an age.
`begin` queues what is due in one transaction, so a killed revisit is just a queue to finish.
"""

from collections.abc import Sequence

from mannerly.model import TaskState
from mannerly.rules.reasons import TEMPORARY, Code, code_of
from mannerly.rules.schedule import History, after_visit, interval
from mannerly.rules.tasks import GIVEN_ROLES, Role, Task
from mannerly.store import captures, jobs, runs, tasks
from mannerly.store.captures import TaskUpdate
from mannerly.store.database import Database
from mannerly.store.jobs import StoredJob, StoredSource
from mannerly.store.task_rows import IS_PART, OF_SOURCE, Where
from mannerly.store.unit import UnitOfWork, transaction

RESTART_DELAY = 60.0
"""Seconds by which an API listing's restart is put off while its pages are still being fetched."""

_IS_GIVEN = "role IN ('start', 'listed')"
_HAS_ANSWERED = f"(state = 'done' OR (state = 'gone' AND {_IS_GIVEN}))"  # no link would bring those back
_HAS_FAILED_TEMPORARILY = "(state = 'failed' AND reason_code IN ('{}'))".format("', '".join(TEMPORARY))
_MAY_COME_BACK = f"({_HAS_ANSWERED} OR {_HAS_FAILED_TEMPORARILY})"
_IS_LATER_PAGE = """(page > 0 AND coalesce(trail, '') LIKE '%"items":%')"""
_HAS_ENTRIES = f"""(role IN ('sitemap', 'start-sitemap')
                    OR ({_IS_GIVEN} AND capture_id IS NOT NULL AND redirect IS NULL AND NOT gives_rows))"""


def begin(db: Database, stored: StoredJob, age: float | None) -> None:
    """Queue what the schedule has due, and with `age` all that is older."""
    if age is None and not any(source.revisit for source in stored.job.source):
        return
    with transaction(db, exclusive=True) as unit:
        is_under_way = db.value("SELECT revisit_began FROM job WHERE id = $1", stored.id) is not None
        # A revisit that was cut off is finished first. One that waits for some hosts goes on at the others.
        is_cut_off = is_under_way and not any(run.outcome for run in runs.latest(db, stored.id, 2))
        queued = 0
        for source_id, entry in stored.sources.items():
            _adopt_schedule(unit, entry)
            if age is not None and not is_cut_off:
                queued += _mark_old_as_due(unit, entry, unit.now - age, idle_lanes_only=is_under_way)
            if entry.source.kind == "api":
                _restart_listings(unit, source_id)
            queued += _queue_due(unit, source_id)
        if queued and not is_cut_off:
            db.run("UPDATE job SET revisit_began = $2 WHERE id = $1", stored.id, unit.now)
            jobs.announce_change(db)


def schedule(unit: UnitOfWork, stored: StoredJob, updates: Sequence[TaskUpdate]) -> None:
    """Set when these tasks, which have just been settled, are due again."""
    timed = [
        (one, bounds)
        for one in updates
        if (entry := stored.sources.get(one.task.source_id)) and (bounds := entry.source.revisit)
        if _has_own_schedule(one)
    ]
    learning = [one.task.id for one, bounds in timed if bounds.min < bounds.max]
    sql = "SELECT id, history FROM task WHERE id = ANY($1)"
    known: dict[int, str | None] = dict(unit.db.rows(sql, learning) if learning else ())
    rows = []
    for one, bounds in timed:
        history = History.from_text(known.get(one.task.id))
        if bounds.min < bounds.max:
            is_answer = one.state is TaskState.DONE
            history = after_visit(history, one.parsed.content if is_answer else history.content, unit.now)
        rows.append(
            (
                one.task.id,
                unit.now + interval(history, bounds),
                history.to_text() if history.seen_at else None,
            )
        )
    unit.db.each("UPDATE task SET revisit_at = $2, history = $3 WHERE id = $1", rows)


def check_later_pages(unit: UnitOfWork, ends: Sequence[Task], began: float) -> None:
    """`ends` lead to no next page now. Ask for their earlier next pages, to see if those still have items."""
    for task in ends:
        chosen = "parent_id = $1 AND page > 0 AND lane_id = $2 AND state = 'done' AND checked_at < $3"
        if tasks.revisit(unit, Where(chosen, task.id, task.lane_id, began)):
            unit.wake_lane(task.lane_id)


def next_due(db: Database, stored: StoredJob) -> float | None:
    sql = "SELECT min(revisit_at) FROM task WHERE source_id = $1 AND revisit_at IS NOT NULL"
    times = (db.value(sql, entry.id) for entry in stored.sources.values() if entry.source.revisit)
    return min((at for at in times if at is not None), default=None)


def count_due(db: Database, stored: StoredJob, by: float) -> int:
    sql = "SELECT count(*) FROM task WHERE source_id = $1 AND revisit_at <= $2"
    return sum(db.value(sql, entry.id, by) for entry in stored.sources.values() if entry.source.revisit)


def finish(db: Database, stored: StoredJob) -> None:
    """Nothing is left to ask: end any revisit, and drop the pages that API listings no longer have."""
    unanswered = "SELECT sum(queued + running + failed + refused + denied) FROM lane WHERE source_id = $1"
    with transaction(db, exclusive=True) as unit:
        db.run("UPDATE job SET revisit_began = NULL WHERE id = $1", stored.id)
        for source_id, entry in stored.sources.items():
            if entry.source.kind == "api" and not db.value(unanswered, source_id):
                is_superseded = f"{OF_SOURCE} AND state = 'skipped' AND reason_code = $2"
                chosen = Where(is_superseded, source_id, Code.SUPERSEDED)
                captures.drop(unit, chosen, Code.SUPERSEDED.reason())


def _has_own_schedule(one: TaskUpdate) -> bool:
    """A listing's later pages and an index's parts are asked for with their head."""
    task = one.task
    if one.state is TaskState.FAILED:
        return code_of(one.reason) in TEMPORARY
    is_led_to = task.trail.indexes or (task.page and task.trail.items)
    is_given_gone = one.state is TaskState.GONE and task.role in GIVEN_ROLES
    return (one.state is TaskState.DONE or is_given_gone) and not is_led_to and task.role is not Role.CHECK


def _adopt_schedule(unit: UnitOfWork, entry: StoredSource) -> None:
    """After a change of `revisit`, each page is due its `min` after it was last asked for."""
    db, bounds = unit.db, entry.source.revisit
    spelt = bounds and f"{bounds.min} {bounds.max}"
    if db.run(
        "UPDATE source SET schedule = $2 WHERE id = $1 AND schedule IS DISTINCT FROM $2", entry.id, spelt
    ):
        db.run("UPDATE task SET revisit_at = NULL WHERE source_id = $1 AND revisit_at IS NOT NULL", entry.id)
        if bounds:
            db.run(
                f"""UPDATE task SET revisit_at = checked_at + $2
                    WHERE {OF_SOURCE} AND {_MAY_COME_BACK} AND NOT {IS_PART} AND NOT {_IS_LATER_PAGE}""",
                *(entry.id, bounds.min),
            )


def _mark_old_as_due(
    unit: UnitOfWork, entry: StoredSource, checked_by: float, *, idle_lanes_only: bool
) -> int:
    """Counts them. Sitemaps and feeds are always due: their dates tell which younger pages have changed."""
    db, kind = unit.db, entry.source.kind
    if kind == "warc":
        return 0
    lanes = "SELECT id FROM lane WHERE source_id = $1" + " AND queued + running = 0" * idle_lanes_only
    is_old = f"checked_at <= $2 OR state = 'failed' OR {_HAS_ENTRIES if kind == 'pages' else 'FALSE'}"
    return db.run(
        f"""UPDATE task SET revisit_at = $3
            WHERE lane_id IN ({lanes}) AND {_MAY_COME_BACK}
              AND (state = 'failed' OR NOT {IS_PART}) AND ({is_old})""",
        *(entry.id, checked_by, unit.now),
    )


def _queue_due(unit: UnitOfWork, source_id: int) -> int:
    """In an exclusive transaction. The caller wakes the lanes."""
    due = "source_id = $1 AND revisit_at <= $2"
    queued = tasks.retry(unit, Where(f"{due} AND state = 'failed'", source_id, unit.now))
    queued += tasks.revisit(unit, Where(f"{due} AND {_HAS_ANSWERED}", source_id, unit.now))
    unit.db.run(f"UPDATE task SET revisit_at = NULL WHERE {due}", source_id, unit.now)
    return queued


def _restart_listings(unit: UnitOfWork, source_id: int) -> None:
    """An old cursor may be dead or lead elsewhere, so later pages wait until the new head leads to them."""
    db, is_due = unit.db, "source_id = $1 AND revisit_at <= $2"
    if not db.value(f"SELECT 1 FROM task WHERE {is_due} AND {_HAS_ANSWERED} LIMIT 1", source_id, unit.now):
        return
    if db.value("SELECT sum(queued + running) FROM lane WHERE source_id = $1", source_id) and db.value(
        f"SELECT 1 FROM task WHERE {OF_SOURCE} AND state IN ('queued', 'running') AND page > 0 LIMIT 1",
        source_id,
    ):  # a walk that a quota or a pause holds up is finished first
        db.run(f"UPDATE task SET revisit_at = $2 + {RESTART_DELAY} WHERE {is_due}", source_id, unit.now)
        return
    is_later_page = f"page > 0 AND reason_code IS DISTINCT FROM '{Code.SET_ASIDE}'"
    if tasks.supersede(unit, Where(f"{OF_SOURCE} AND {is_later_page}", source_id)):
        db.run(f"UPDATE task SET revisit_at = $2 WHERE {OF_SOURCE} AND {_MAY_COME_BACK}", source_id, unit.now)
