"""WARC files: how far each has been read, and the tasks that their records have made."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import astuple, dataclass
from hashlib import sha256
from typing import NamedTuple

from mannerly.model import TaskState
from mannerly.rules.reasons import Code, Note
from mannerly.rules.tasks import Task
from mannerly.store import tasks
from mannerly.store.database import Database, storable
from mannerly.store.task_rows import (
    TASK_COLUMNS,
    task_from,
)
from mannerly.store.unit import transaction

BATCH = 5000
PAGES_AT_ONCE = 100
LONGEST_PLACE = 2600
"""In bytes. A place is a file's path or URL."""

_COLUMNS = "source_id, place, rules, edition, size, read_to, records, outside, finished, flaw, damage"
_OF_JOB = "wanted AND source_id IN (SELECT id FROM source WHERE job_id = $1 AND active)"
_IS_FLAWED = "coalesce(flaw, damage) IS NOT NULL"


@dataclass(slots=True)
class Archive:
    """One WARC file of a source, with its bookmark."""

    source_id: int
    place: str
    rules: str = ""
    edition: str = ""
    size: int | None = None
    read_to: int = 0
    records: int = 0
    outside: int = 0
    finished: bool = False
    flaw: str | None = None
    damage: str | None = None


class Totals(NamedTuple):
    files: int
    finished: int
    flawed: int
    unread: int
    """Files that are neither finished nor flawed."""
    records: int
    outside: int


class ArchivedState(NamedTuple):
    """What earlier records have made of a URL."""

    task: Task
    state: TaskState
    date: float


def want(db: Database, source_id: int, places: Collection[str]) -> list[Archive]:
    """Make these the source's files. The others keep their bookmarks, in case they come back."""
    with db.transaction(exclusive=True):
        db.run("UPDATE archive SET wanted = FALSE WHERE source_id = $1", source_id)
        db.each(
            """INSERT INTO archive (source_id, place) VALUES ($1, $2)
               ON CONFLICT (source_id, place) DO UPDATE SET wanted = TRUE""",
            [(source_id, _stored(place)) for place in places],
        )
        rows = db.rows(f"SELECT {_COLUMNS} FROM archive WHERE source_id = $1 AND wanted", source_id)
    known = {row[1]: row[2:] for row in rows}
    return [Archive(source_id, place, *known[_stored(place)]) for place in places]


def adopt_rules(db: Database, source_id: int, rules: str, is_wanted: Callable[[str, str], bool]) -> None:
    """If files were read under other rules, void their bookmarks and skip what is no longer wanted.

    `is_wanted` is given a URL and its media type. A reading under wider rules brings a page back.
    """
    with transaction(db, exclusive=True) as unit:
        void = "UPDATE archive SET rules = '' WHERE source_id = $1 AND rules NOT IN ('', $2) RETURNING place"
        if not db.column(void, source_id, rules):
            return
        after = 0
        # The `+ 0` keeps the planner on the primary key.
        while rows := db.rows(
            f"""SELECT task.id, url, coalesce(media_type, '')
                FROM task LEFT JOIN capture ON capture.id = capture_id
                WHERE task.id > $2 AND source_id + 0 = $1 AND role = 'archived' AND state IN ('done', 'gone')
                ORDER BY task.id LIMIT {BATCH}""",
            *(source_id, after),
        ):
            tasks.set_aside(unit, [row[0] for row in rows if not is_wanted(*row[1:])], Code.LEFT_OUT.reason())
            after = rows[-1][0]


def outdated_pages(db: Database, source_id: int, *, only_opted_out: bool) -> Iterator[list[Task]]:
    """In batches, those that were judged under an earlier revision of the source's rules."""
    chosen = f"note_code = '{Note.OPT_OUT}'" + " OR gives_rows" * (not only_opted_out)
    after = 0
    while rows := db.rows(
        f"""SELECT {TASK_COLUMNS} FROM task
            WHERE id > $2 AND source_id + 0 = $1 AND role = 'archived' AND state = 'done' AND ({chosen})
              AND revision <> (SELECT revision FROM source WHERE id = $1)
            ORDER BY id LIMIT {PAGES_AT_ONCE}""",
        *(source_id, after),
    ):
        yield [task_from(row) for row in rows]
        after = rows[-1][0]


def done_tasks(db: Database, task_ids: list[int]) -> list[Task]:
    sql = f"SELECT {TASK_COLUMNS} FROM task WHERE id = ANY($1) AND state = 'done'"
    return [task_from(row) for row in db.rows(sql, task_ids)]


def save(db: Database, archive: Archive) -> None:
    db.run(
        """UPDATE archive SET rules = $3, edition = $4, size = $5, read_to = $6, records = $7, outside = $8,
                              finished = $9, flaw = $10, damage = $11 WHERE source_id = $1 AND place = $2""",
        *(archive.source_id, _stored(archive.place)),
        *(storable(value) if isinstance(value, str) else value for value in astuple(archive)[2:]),
    )


def archived_states(db: Database, source_id: int, keys: Collection[bytes]) -> dict[bytes, ArchivedState]:
    """What earlier records have made of these tasks, by key."""
    rows = db.rows(
        f"""SELECT {TASK_COLUMNS}, key, state, coalesce(checked_at, 0) FROM task
            WHERE source_id = $1 AND key = ANY($2::bytea[])""",
        *(source_id, list(keys)),
    )
    return {bytes(row[-3]): ArchivedState(task_from(row), TaskState(row[-2]), row[-1]) for row in rows}


def digest_at(db: Database, source_id: int, key: bytes, second: int) -> bytes | None:
    """The digest of the body that a task got from a record dated in that second."""
    digest: bytes | None = db.value(
        """SELECT digest FROM task JOIN capture ON task_id = task.id
           WHERE source_id = $1 AND key = $2 AND fetched_at >= $3 AND fetched_at < $4""",
        *(source_id, key, float(second), second + 1.0),
    )
    return digest


def backdate(db: Database, dates: Sequence[tuple[int, float]]) -> None:
    """An archived task was checked when its record was made, not when that was read."""
    db.each("UPDATE task SET checked_at = $2 WHERE id = $1", dates)


def totals(db: Database, job_id: int) -> dict[int, Totals]:
    """The totals of each source, by its id."""
    rows = db.rows(
        f"""SELECT source_id, count(*), count(*) FILTER (WHERE finished),
                   count(*) FILTER (WHERE {_IS_FLAWED}),
                   count(*) FILTER (WHERE NOT (finished OR {_IS_FLAWED})), sum(records), sum(outside)
            FROM archive WHERE {_OF_JOB} GROUP BY source_id""",
        job_id,
    )
    return {row[0]: Totals(*map(int, row[1:])) for row in rows}


def total(db: Database, job_id: int) -> Totals | None:
    """Of all the job's sources. None if it has no WARC file."""
    found = totals(db, job_id).values()
    return Totals(*map(sum, zip(*found, strict=True))) if found else None


def flawed(db: Database, job_id: int, most: int) -> list[Archive]:
    return _some(db, job_id, _IS_FLAWED, most)


def under_way(db: Database, job_id: int, most: int) -> list[Archive]:
    return _some(db, job_id, "NOT finished AND flaw IS NULL AND records > 0", most)


def _some(db: Database, job_id: int, condition: str, most: int) -> list[Archive]:
    sql = f"SELECT {_COLUMNS} FROM archive WHERE {_OF_JOB} AND {condition} ORDER BY place LIMIT $2"
    return [Archive(*row) for row in db.rows(sql, job_id, most)]


def _stored(place: str) -> str:
    """A place as the store has it. A long one, such as a signed URL, is cut to fit PostgreSQL's index."""
    text = storable(place)
    if len(text.encode()) <= LONGEST_PLACE:
        return text
    return f"{text[:300]}… ({sha256(text.encode()).hexdigest()[:32]})"
