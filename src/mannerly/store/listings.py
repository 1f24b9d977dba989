"""Which of a source's pages lead to others, and by which redirects."""

from mannerly.rules.tasks import ListingPlace, Trail
from mannerly.store.database import Database, Row


def places(db: Database, source_id: int) -> list[ListingPlace]:
    """The pages of listings, and every other page on which a task was found."""
    rows = db.rows(
        """SELECT id, url, page, trail FROM task
           WHERE source_id = $1 AND redirect IS NULL AND (page > 0 OR ending IS NOT NULL OR role = 'start'
                 OR id IN (SELECT parent_id FROM task WHERE source_id = $1))""",
        source_id,
    )
    return [
        ListingPlace(task_id, url, Trail.from_json(trail).head_of(url), max(page, 1))
        for task_id, url, page, trail in rows
    ]


def redirects(db: Database, source_id: int) -> list[Row]:
    """Each URL that redirects, and its target."""
    return db.rows("SELECT url, redirect FROM task WHERE source_id = $1 AND redirect IS NOT NULL", source_id)
