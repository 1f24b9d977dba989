"""A revisit: one more request for each page that was older than an age when it began.

It begins in one transaction, so a killed revisit is just a queue to finish.
"""

from mannerly.model import TaskState
from mannerly.store import captures, frontier, jobs, lanes
from mannerly.store.captures import TaskUpdate
from mannerly.store.database import Database
from mannerly.store.frontier import OF_SOURCE, TASK_COLUMNS
from mannerly.store.jobs import StoredJob
from mannerly.store.onward import SUPERSEDED
from mannerly.store.unit import UnitOfWork

# Known pages go first, so that new ones which wait for room under `max_pages` do not hold them up.
_ASK_AGAIN = f"""UPDATE task SET state = 'queued', reason = NULL,
                                 due_at = CASE WHEN gives_rows THEN {frontier.NEXT} ELSE 0 END
                 WHERE {OF_SOURCE}"""
_IS_GIVEN = "role IN ('start', 'listed')"
_HAS_ANSWERED = f"(state = 'done' OR (state = 'gone' AND {_IS_GIVEN}))"  # no link would bring those back
_HAS_ENTRIES = f"""(role IN ('sitemap', 'start-sitemap')
                    OR ({_IS_GIVEN} AND capture_id IS NOT NULL AND redirect IS NULL AND NOT gives_rows))"""


def begin(db: Database, stored: StoredJob, age: float) -> None:
    """Unless one is under way."""
    with db.transaction(exclusive=True) as now:
        if not db.run(
            "UPDATE job SET revisit_began = $2 WHERE id = $1 AND revisit_began IS NULL", stored.id, now
        ):
            return
        for source_id, entry in stored.sources.items():
            if entry.source.kind == "api":
                _restart_listings(db, source_id, now - age)
            elif entry.source.kind == "pages":
                # Sitemaps and feeds are always read again: their dates tell which younger pages have changed.
                due = f"(checked_at <= $2 OR {_HAS_ENTRIES})"
                db.run(f"{_ASK_AGAIN} AND {_HAS_ANSWERED} AND {due}", source_id, now - age)
            lanes.recount(db, source_id)
        jobs.announce_change(db)


def finish(db: Database, stored: StoredJob) -> None:
    """Nothing is left to ask: end any revisit, and drop the pages that API listings no longer have."""
    with db.transaction(exclusive=True) as now:
        db.run("UPDATE job SET revisit_began = NULL WHERE id = $1", stored.id)
        for source_id, entry in stored.sources.items():
            unanswered = (
                "SELECT sum(queued + running + failed + refused + denied) FROM lane WHERE source_id = $1"
            )
            if entry.source.kind == "api" and not db.value(unanswered, source_id):
                _drop_superseded(UnitOfWork(db, stored.id, now), source_id)


def _restart_listings(db: Database, source_id: int, before: float) -> None:
    """An old cursor may be dead or lead elsewhere, so later pages wait until the new head leads to them."""
    is_old = f"{OF_SOURCE} AND {_HAS_ANSWERED} AND checked_at <= $2"
    if db.value(f"SELECT 1 FROM task WHERE {is_old} LIMIT 1", source_id, before):
        later_pages = db.run(
            f"""UPDATE task SET state = 'skipped', reason = $2, ending = NULL
                WHERE {OF_SOURCE} AND page > 0 AND state NOT IN ('running', 'removed')
                  AND reason IS DISTINCT FROM $3""",
            *(source_id, SUPERSEDED, frontier.SET_ASIDE),
        )
        db.run(
            f"{_ASK_AGAIN} AND {_HAS_ANSWERED} AND (checked_at <= $2 OR $3)",
            *(source_id, before, later_pages > 0),
        )


def _drop_superseded(unit: UnitOfWork, source_id: int) -> None:
    rows = unit.db.rows(
        f"SELECT {TASK_COLUMNS} FROM task WHERE {OF_SOURCE} AND state = 'skipped' AND reason = $2",
        *(source_id, SUPERSEDED),
    )
    dropped = [TaskUpdate(frontier.task_from(row), TaskState.GONE, SUPERSEDED) for row in rows]
    captures.conclude(unit, dropped, before=TaskState.SKIPPED)
    unit.close()
