"""The request log in bulk. Each query reads one range of ids, so none grows with the log or needs an index
that would slow a crawl."""

from typing import NamedTuple

from mannerly.rules.verdict import Result
from mannerly.store.database import Database

SLICE = 50_000
"""The most ids that one query reads."""
UNCOMMITTED = 1000
"""PostgreSQL gives out ids before they are committed, so a line may yet appear this far behind the newest."""
NEVER_SENT = (Result.NOT_SENT, Result.BARRED)

_IS_FINISHED = "outcome NOT IN ('{}', '{}', '{}')".format(Result.RUNNING, *NEVER_SENT)
_BY_JOB = "worker_id IN (SELECT id FROM worker WHERE job_id = $1)"
_ROUNDED_MS = """CASE WHEN status IS NULL THEN NULL WHEN elapsed_ms < 50 THEN elapsed_ms
                      WHEN elapsed_ms < 500 THEN (elapsed_ms + 5) / 10 * 10
                      WHEN elapsed_ms < 5000 THEN (elapsed_ms + 50) / 100 * 100
                      ELSE (elapsed_ms + 500) / 1000 * 1000 END"""


class Tally(NamedTuple):
    """Requests that are alike."""

    column: int
    """When they were sent, in widths since 1970."""
    outcome: str
    is_policy: bool
    elapsed_ms: int | None
    """Rounded by at most a tenth. None if there was no response."""
    size: int


def lifetime(db: Database, job_id: int) -> tuple[float, float] | None:
    """When the job's first worker began, and when its last was heard from."""
    began, ended = db.rows(
        "SELECT min(began_at), max(greatest(seen_at, coalesce(ended_at, 0))) FROM worker WHERE job_id = $1",
        job_id,
    )[0]
    return None if began is None else (began, ended)


def time_worked(db: Database, job_id: int) -> float:
    """The seconds in which the job had a worker."""
    worked = reached = 0.0
    for began, ended in db.rows(
        "SELECT began_at, greatest(seen_at, coalesce(ended_at, 0)) FROM worker WHERE job_id = $1 ORDER BY 1",
        job_id,
    ):
        worked += max(ended - max(began, reached), 0.0)
        reached = max(reached, ended)
    return worked


def newest_id(db: Database) -> int:
    return int(db.value("SELECT max(id) FROM request") or 0)


def final_id(db: Database, newest: int, abandoned_before: float) -> int:
    """The id up to which no line will appear or change any more."""
    in_flight = db.rows("SELECT id, sent_at FROM request WHERE outcome = 'running'")
    open_ids = [request_id - 1 for request_id, sent_at in in_flight if sent_at > abandoned_before]
    return max(0, min([newest - UNCOMMITTED, *open_ids]))


def last_id_before(db: Database, moment: float) -> int:
    """A binary search, which works because ids rise with the time of admission."""
    low, high = 0, newest_id(db)
    while low < high:
        middle = (low + high + 1) // 2
        sent_at = db.value("SELECT sent_at FROM request WHERE id >= $1 ORDER BY id LIMIT 1", middle)
        low, high = (middle, high) if sent_at < moment else (low, middle - 1)
    return low


def tallies(db: Database, job_id: int, after: int, upto: int, width: float) -> list[Tally]:
    """A job's finished requests with ids in (after, upto], in columns of `width` seconds."""
    rows = db.rows(  # some builds of SQLite have no floor(), and PostgreSQL's cast rounds
        f"""SELECT CAST(round(sent_at / $4 - 0.5) AS bigint), outcome, debit IS NULL, {_ROUNDED_MS}, count(*)
            FROM request WHERE id > $2 AND id <= $3 AND {_BY_JOB} AND {_IS_FINISHED}
            GROUP BY 1, 2, 3, 4""",
        *(job_id, after, upto, float(width)),
    )
    return [*map(Tally._make, rows)]
