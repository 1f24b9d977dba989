"""Where the store shows that pages may be missing: listings cut short, and sitemaps that lack a part."""

from mannerly.model import TaskState
from mannerly.rules.reasons import Code, Note
from mannerly.rules.tasks import Ending
from mannerly.store import overview, tasks
from mannerly.store.database import Database, Row
from mannerly.store.task_rows import IS_CHAINED, IS_PART, IS_WANTED, OF_JOB, Where
from mannerly.store.unit import UnitOfWork

_ACTIVE = "IN (SELECT id FROM source WHERE job_id = $1 AND active)"
_PARENT = "SELECT 1 FROM task AS parent WHERE parent.id = task.parent_id"
_LEADS_NOWHERE = (
    "parent.ending IS NOT NULL OR parent.state IN ('gone', 'removed') OR parent.onward <> task.key"
)
_IS_LED_TO = f"NOT EXISTS ({_PARENT} AND ({_LEADS_NOWHERE}))"
_IS_STILL_LISTED = f"""NOT ({IS_PART} AND state IN ('done', 'gone')
                            AND EXISTS ({_PARENT} AND parent.checked_at > task.checked_at))"""
_LEADS_ON = "EXISTS (SELECT 1 FROM task AS later WHERE later.parent_id = task.id AND later.page > 0)"
_IS_CUT = f"""page > 0 AND ending IS NULL AND {IS_WANTED} AND {_IS_LED_TO}
              AND NOT (role = 'link' AND state IN ('gone', 'removed'))
              AND NOT (state = 'removed' AND {_LEADS_ON})"""
"""A next page at which its listing is cut. A manual's next chapter that is gone is only a broken link."""

WITHOUT_PAGE = (TaskState.GONE, TaskState.DENIED, TaskState.SKIPPED, TaskState.REFUSED, TaskState.FAILED)


def cut_listings(db: Database, job_id: int, most: int) -> list[Row]:
    """The URL, state and reason of next pages that gave nothing."""
    return overview.examples(db, job_id, (*WITHOUT_PAGE, TaskState.REMOVED), most, _IS_CUT)


def missing_parts(db: Database, job_id: int, most: int) -> list[Row]:
    """The URL, state and reason of sitemaps that an index lists, and that gave nothing."""
    chosen = f"""{IS_PART} AND {IS_WANTED} AND {_IS_STILL_LISTED}
                 AND (role = 'start-sitemap' OR (role = 'sitemap' AND state = 'gone'))"""
    return overview.examples(db, job_id, (TaskState.GONE, TaskState.DENIED, TaskState.SKIPPED), most, chosen)


def stale_sitemap_lines(db: Database, job_id: int, most: int) -> list[Row]:
    """The URL, state and reason of sitemaps that robots.txt names, and that are gone."""
    return overview.examples(db, job_id, (TaskState.GONE,), most, f"role = 'sitemap' AND NOT {IS_PART}")


def noted(db: Database, job_id: int, note: Note, most: int) -> list[Row]:
    """The URL and text of pages with this note."""
    return db.rows(
        f"""SELECT url, note FROM task WHERE source_id {_ACTIVE} AND note_code IS NOT NULL AND note_code = $2
              AND state = 'done' AND {_IS_STILL_LISTED} AND (page = 0 OR {_IS_LED_TO})
            ORDER BY id LIMIT $3""",
        *(job_id, note, most),
    )


def shells(db: Database, source_id: int) -> list[Row]:
    """The id of each page that is a shell for a script, and whether it is a start."""
    return db.rows(
        """SELECT id, role = 'start' FROM task
           WHERE source_id = $1 AND note_code IS NOT NULL AND note_code = $2 AND gives_rows ORDER BY id""",
        *(source_id, Note.SHELL),
    )


def lacks(db: Database, source_id: int) -> list[Row]:
    """The id of each rendered page that showed nothing, and what it had to do without."""
    return db.rows(
        """SELECT id, note FROM task WHERE source_id = $1 AND note_code IS NOT NULL AND note_code = $2
           AND gives_rows AND state = 'done' ORDER BY id""",
        *(source_id, Note.LACK),
    )


def accept_ends(unit: UnitOfWork, job_id: int) -> None:
    """Let listings end at a takedown, and first pages change their shape. In an exclusive transaction."""
    sql = f"UPDATE task SET ending = $2 WHERE {OF_JOB} AND state = 'removed' AND {_IS_CUT}"
    unit.db.run(sql, job_id, Ending.ACCEPTED)
    is_odd = f"{OF_JOB} AND state = 'failed' AND reason_code = $2 AND page = 0 AND items IS NOT NULL"
    tasks.forget(unit, Where(is_odd, job_id, Code.ODD_PAGE))


def has_items(db: Database, source_id: int) -> bool:
    sql = f"""SELECT 1 FROM task WHERE source_id = $1 AND {IS_CHAINED}
             AND items IS NOT NULL AND gives_rows LIMIT 1"""
    return bool(db.value(sql, source_id))
