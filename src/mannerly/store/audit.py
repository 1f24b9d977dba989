"""The request log, read back."""

import math
from collections.abc import Iterator
from typing import NamedTuple, cast

from mannerly.store import bodies
from mannerly.store.database import Database, Row, storable

BATCH = 2000

_LINES = """SELECT request.id, sent_at, request.url, user_agent, request.status, elapsed_ms, policy.digest,
                   budget.name, request.egress, worker.name, outcome, worker.job, permission, hold,
                   origin.host, request.origin_id, robots_id, limits, charged_to, worker.id,
                   worker.began_at, worker.ended_at, coalesce(request.method, 'GET')
            FROM request JOIN worker ON worker.id = worker_id JOIN budget ON budget.id = request.budget_id
            JOIN origin ON origin.id = request.origin_id LEFT JOIN policy ON policy.id = robots_id"""


class Line(NamedTuple):
    id: int
    at: float
    url: str
    user_agent: str
    status: int | None
    elapsed_ms: int
    robots_digest: bytes | None
    budget: str
    egress: str | None
    worker: str
    outcome: str
    job: str
    permission: str | None
    hold: float | None
    host: str
    origin_id: int
    robots_id: int | None
    limits: str
    """As JSON."""
    charged_to: int | None
    """The budget whose quota it counts against. None for a policy file."""
    worker_id: int
    worker_began_at: float
    worker_ended_at: float | None
    method: str


class Selection(NamedTuple):
    """A part of the log. `host` is without its port and "www."."""

    job: str | None = None
    host: str | None = None
    since: float | None = None
    until: float | None = None

    def holds(self, line: Line) -> bool:
        is_in_time = (self.since or 0) <= line.at < (math.inf if self.until is None else self.until)
        return is_in_time and self.job in (None, line.job) and self.host in (None, line.host)


class RobotsVersion(NamedTuple):
    id: int
    fetched_at: float
    digest: bytes | None


class Pause(NamedTuple):
    budget: str
    began_at: float
    ended_at: float | None
    reason: str


class Takedown(NamedTuple):
    id: int
    pattern: str
    made_at: float


def lines(db: Database, selection: Selection) -> Iterator[Line]:
    """In the order of admission."""
    tests = zip(("worker.job =", "origin.host =", "sent_at >=", "sent_at <"), selection, strict=True)
    given = {test: value for test, value in tests if value is not None}
    return _batches(db, [f"{test} ${number}" for number, test in enumerate(given, 2)], *given.values())


def lines_around(db: Database, host: str | None) -> Iterator[Line]:
    """The whole log of every budget that `host` has been in."""
    if host is None:
        return _batches(db, [])
    budget_ids = db.column(
        "SELECT DISTINCT budget_id FROM request WHERE origin_id IN (SELECT id FROM origin WHERE host = $1)",
        host,
    )
    return _batches(db, ["request.budget_id = ANY($2)"], budget_ids)


def of_task(db: Database, task_id: int) -> list[Line]:
    return [Line(*row) for row in db.rows(f"{_LINES} WHERE task_id = $1 ORDER BY request.id", task_id)]


def unknown_in(db: Database, selection: Selection) -> str | None:
    """The selection's job or host, in words, if the store has never had it."""
    for noun, table, name in (("job", "worker", selection.job), ("host", "origin", selection.host)):
        if name is not None and not db.value(
            f"SELECT 1 FROM {table} WHERE {noun} = $1 LIMIT 1", storable(name)
        ):
            return f"the {noun} {name!r}"
    return None


def robots_versions(db: Database, origin_id: int) -> list[RobotsVersion]:
    """Oldest first."""
    sql = "SELECT id, fetched_at, digest FROM policy WHERE origin_id = $1 AND kind = 'robots' ORDER BY id"
    return [RobotsVersion(*row) for row in db.rows(sql, origin_id)]


def robots_text(db: Database, digest: bytes | None) -> bytes:
    """Empty where the site had no file, or a takedown has erased it."""
    return bodies.load(db, digest) or b""


def pauses(db: Database) -> list[Pause]:
    sql = "SELECT name, began_at, ended_at, reason FROM pause JOIN budget ON budget.id = budget_id"
    return [Pause(*row) for row in db.rows(sql)]


def migrated_at(db: Database) -> float | None:
    """When the store left format 1, which kept no record of the pauses that were lifted."""
    return cast("float | None", db.value("SELECT migrated_at FROM mannerly"))


def takedowns(db: Database) -> list[Takedown]:
    return [Takedown(*row) for row in db.rows("SELECT id, pattern, made_at FROM takedown ORDER BY id")]


def last_id(db: Database) -> int:
    return int(db.value("SELECT coalesce(max(id), 0) FROM request"))


def overlapping_workers(db: Database) -> set[int]:
    """The ids of the workers that were alive at the same time as another."""
    found, longest, alive_until = set(), 0, -math.inf
    for worker_id, began_at, ended_at in db.rows("SELECT id, began_at, ended_at FROM worker ORDER BY 2"):
        if began_at < alive_until:
            found |= {worker_id, longest}
        if (ended_at or math.inf) > alive_until:
            longest, alive_until = worker_id, ended_at or math.inf
    return found


def steps_back(db: Database, least: float) -> list[Row]:
    """The times of each two lines in a row of which the second is more than `least` seconds earlier."""
    return db.rows(
        """SELECT earlier, sent_at FROM (SELECT lag(sent_at) OVER (ORDER BY id) AS earlier, sent_at
                                         FROM request) AS pairs WHERE earlier - sent_at > $1""",
        least,
    )


def _batches(db: Database, conditions: list[str], *args: object) -> Iterator[Line]:
    sql = f"{_LINES} WHERE {' AND '.join(['request.id > $1', *conditions])} ORDER BY request.id LIMIT {BATCH}"
    after = 0
    while rows := db.rows(sql, after, *args):
        yield from map(Line._make, rows)
        after = rows[-1][0]
