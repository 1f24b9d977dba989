"""Revisits: a task that has its response is queued again once its `revisit_at` has come.

`begin` sets that for every page older than an age. It does so in one transaction, so a killed revisit is just
a queue to finish.
"""

from mannerly.model import TaskState
from mannerly.rules.reasons import PASSING, Code
from mannerly.store import captures, jobs, tasks
from mannerly.store.captures import TaskUpdate
from mannerly.store.database import Database
from mannerly.store.jobs import StoredJob
from mannerly.store.task_rows import IS_PART, OF_SOURCE, TASK_COLUMNS, Where, task_from
from mannerly.store.tasks import Event
from mannerly.store.unit import UnitOfWork, transaction

_IS_GIVEN = "role IN ('start', 'listed')"
_HAS_ANSWERED = f"(state = 'done' OR (state = 'gone' AND {_IS_GIVEN}))"  # no link would bring those back
_HAS_ENTRIES = f"""(role IN ('sitemap', 'start-sitemap')
                    OR ({_IS_GIVEN} AND capture_id IS NOT NULL AND redirect IS NULL AND NOT gives_rows))"""


def begin(db: Database, stored: StoredJob, age: float) -> None:
    """Unless one is under way."""
    with transaction(db, exclusive=True) as unit:
        sql = "UPDATE job SET revisit_began = $2 WHERE id = $1 AND revisit_began IS NULL"
        if not db.run(sql, stored.id, unit.now):
            return
        for source_id, entry in stored.sources.items():
            if entry.source.kind == "api":
                _restart_listings(unit, source_id, unit.now - age)
            elif entry.source.kind == "pages":
                # Sitemaps and feeds are always read again: their dates tell which younger pages have changed.
                _schedule(unit, source_id, unit.now - age, or_else=_HAS_ENTRIES)
            tasks.retry(
                unit,
                Where(f"{OF_SOURCE} AND state = 'failed' AND reason_code = ANY($2)", source_id, [*PASSING]),
            )
            queue_due(unit, source_id)
        jobs.announce_change(db)


def queue_due(unit: UnitOfWork, source_id: int) -> int:
    """In an exclusive transaction. The caller wakes the lanes."""
    return tasks.revisit(unit, Where("source_id = $1 AND revisit_at <= $2", source_id, unit.now))


def finish(db: Database, stored: StoredJob) -> None:
    """Nothing is left to ask: end any revisit, and drop the pages that API listings no longer have."""
    unanswered = "SELECT sum(queued + running + failed + refused + denied) FROM lane WHERE source_id = $1"
    with transaction(db, exclusive=True) as unit:
        db.run("UPDATE job SET revisit_began = NULL WHERE id = $1", stored.id)
        for source_id, entry in stored.sources.items():
            if entry.source.kind == "api" and not db.value(unanswered, source_id):
                _drop_superseded(unit, source_id)


def _schedule(unit: UnitOfWork, source_id: int, checked_by: float, *, or_else: str) -> None:
    unit.db.run(
        f"""UPDATE task SET revisit_at = $3
            WHERE {OF_SOURCE} AND {_HAS_ANSWERED} AND NOT {IS_PART} AND (checked_at <= $2 OR {or_else})""",
        *(source_id, checked_by, unit.now),
    )


def _restart_listings(unit: UnitOfWork, source_id: int, checked_by: float) -> None:
    """An old cursor may be dead or lead elsewhere, so later pages wait until the new head leads to them."""
    is_old = f"{OF_SOURCE} AND {_HAS_ANSWERED} AND checked_at <= $2"
    if unit.db.value(f"SELECT 1 FROM task WHERE {is_old} LIMIT 1", source_id, checked_by):
        is_later_page = f"page > 0 AND reason_code IS DISTINCT FROM '{Code.SET_ASIDE}'"
        later_pages = tasks.supersede(unit, Where(f"{OF_SOURCE} AND {is_later_page}", source_id))
        _schedule(unit, source_id, checked_by, or_else="TRUE" if later_pages else "FALSE")


def _drop_superseded(unit: UnitOfWork, source_id: int) -> None:
    rows = unit.db.rows(
        f"SELECT {TASK_COLUMNS} FROM task WHERE {OF_SOURCE} AND state = 'skipped' AND reason_code = $2",
        *(source_id, Code.SUPERSEDED),
    )
    dropped = [TaskUpdate(task_from(row), TaskState.GONE, Code.SUPERSEDED.reason()) for row in rows]
    captures.conclude(unit, Event.DROP, TaskState.SKIPPED, dropped)
