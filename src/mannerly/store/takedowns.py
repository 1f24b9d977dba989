"""Takedowns: find the URLs and bodies that one covers, erase them, and block them for good.

An erased capture keeps its row, emptied, so that `export --since` can tell that its page was dropped.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from mannerly.rules.takedowns import Takedown, Takedowns, host_test
from mannerly.store import bodies, jobs, tasks
from mannerly.store.bodies import EMPTY_DIGEST
from mannerly.store.database import Database, Row
from mannerly.store.task_rows import (
    IS_POLICY,
    Where,
)
from mannerly.store.unit import UnitOfWork

BATCH = 20_000

_DIGESTS = "SELECT digest FROM capture WHERE task_id = ANY($1) AND digest <> $2"
"""$2 is the digest of the empty body. Two empty pages are alike, but neither is a copy of the other."""
_IS_TO_ERASE = f"(task_id = ANY($1) OR digest IN ({_DIGESTS}))"


def in_force(db: Database) -> Takedowns:
    return Takedowns(
        Takedown(*row) for row in db.rows("SELECT id, pattern, reason FROM takedown ORDER BY id")
    )


def barring(db: Database, takedowns: Takedowns, url: str, digest: bytes | None) -> Takedown | None:
    """The takedown that covers this URL, or that erased the body with this digest."""
    if not takedowns:
        return None
    if (covering := takedowns.covering(url)) or not digest:
        return covering
    found = db.row(
        "SELECT id, pattern, reason FROM erased JOIN takedown ON id = takedown_id WHERE digest = $1",
        digest,
    )
    return Takedown(*found) if found else None


def block(db: Database, pattern: str, reason: str) -> Takedown:
    """From now on nothing that `pattern` covers is asked for or stored. Saying it again changes nothing."""
    with db.transaction(exclusive=True) as now:
        known = db.value("SELECT id FROM takedown WHERE pattern = $1 AND reason = $2", pattern, reason)
        if known is None:
            [known] = db.insert(
                "INSERT INTO takedown (pattern, reason, made_at) VALUES ($1, $2, $3)",
                [(pattern, reason, now)],
            )
            jobs.announce_change(db)
    return Takedown(known, pattern, reason)


class Covered(NamedTuple):
    task_id: int
    url: str
    redirect: str | None = None


def covered(db: Database, takedown: Takedown) -> list[Covered]:
    """The tasks of every job whose URLs it covers."""
    sql = f"""SELECT id, url, redirect FROM task
              WHERE lane_id IN (SELECT id FROM lane WHERE origin_id = ANY($1)) AND NOT {IS_POLICY}"""
    return [Covered(*row) for row in _covered_rows(db, takedown, sql)]


def forgotten(db: Database, takedown: Takedown) -> set[int]:
    """The ids of covered tasks that only the audit log still knows."""
    sql = """SELECT id, url, task_id FROM request
             WHERE origin_id = ANY($1) AND NOT EXISTS (SELECT 1 FROM task WHERE task.id = task_id)"""
    return {row[2] for row in _covered_rows(db, takedown, sql)}


def copies(db: Database, takedown: Takedown, task_ids: list[int]) -> list[Covered]:
    """The other tasks that have brought one of these tasks' bodies, or that it has removed for that."""
    found = db.rows(
        f"""SELECT id, url FROM task WHERE id IN (SELECT task_id FROM capture WHERE digest IN ({_DIGESTS}))
            UNION SELECT id, url FROM task
            WHERE lane_id IN (SELECT id FROM lane WHERE removed > 0) AND state = 'removed'
              AND reason_code = $3
            ORDER BY id""",
        *(task_ids, EMPTY_DIGEST, takedown.as_reason().code),
    )
    own = set(task_ids)
    return [Covered(*row) for row in found if row[0] not in own]


def keep_fingerprints(db: Database, takedown: Takedown, fingerprints: Collection[bytes]) -> None:
    with db.transaction():
        sql = "INSERT INTO erased_text VALUES ($1, $2) ON CONFLICT DO NOTHING"
        db.each(sql, [(takedown.id, one) for one in fingerprints])


def fingerprints(db: Database, takedown: Takedown | None = None) -> list[tuple[int, bytes]]:
    """Those of the texts that one takedown has erased, or any, each with the takedown's id."""
    sql = "SELECT takedown_id, fingerprint FROM erased_text WHERE $1 IN (0, takedown_id) ORDER BY 1, 2"
    return [(number, one) for number, one in db.rows(sql, takedown.id if takedown else 0)]


def neighbours(db: Database, takedown: Takedown, most: int) -> tuple[list[int], int]:
    """The ids of tasks that have a page, first those on the takedown's hosts, and how many are left over."""
    ids = db.column(
        """SELECT task.id FROM task JOIN lane ON lane.id = lane_id WHERE gives_rows
           ORDER BY origin_id = ANY($1) DESC, task.id LIMIT $2""",
        *(_origin_ids(db, takedown), most),
    )
    return ids, db.value("SELECT count(*) FROM task WHERE gives_rows") - len(ids) if len(ids) == most else 0


def count_bodies(db: Database, task_ids: list[int]) -> int:
    return int(db.value(f"SELECT count(DISTINCT digest) FROM ({_DIGESTS}) AS found", task_ids, EMPTY_DIGEST))


def erase(unit: UnitOfWork, takedown: Takedown, task_ids: list[int]) -> None:
    """Erase these tasks' responses, and their bodies wherever they are. Needs an exclusive transaction."""
    db, args = unit.db, (task_ids, EMPTY_DIGEST)
    showing = db.column(
        f"""SELECT task_id FROM capture JOIN task ON task.id = task_id AND capture_id = capture.id
            WHERE {_IS_TO_ERASE}""",
        *args,
    )
    db.run(
        f"""INSERT INTO erased SELECT DISTINCT digest, $3 + 0 FROM ({_DIGESTS}) AS found WHERE TRUE
            ON CONFLICT DO NOTHING""",
        *(*args, takedown.id),
    )
    db.run(f"UPDATE capture SET digest = NULL, title = NULL, headers = '[]' WHERE {_IS_TO_ERASE}", *args)
    db.each(
        "INSERT INTO capture (task_id, fetched_at, stored_at) VALUES ($1, $2, $2)",
        [(task_id, unit.now) for task_id in showing],
    )
    erased = "SELECT digest FROM erased WHERE takedown_id = $1"
    bodies.of(db).erase(db.column(erased, takedown.id))
    db.run(f"DELETE FROM twin WHERE digest IN ({erased})", takedown.id)
    db.run("DELETE FROM script")
    _expire_policies(db, f"digest IN ({erased})", takedown.id)
    # A running task is removed when it is settled. A session's call is refused at admission, so it is told.
    chosen = Where("id = ANY($1) AND role NOT IN ('own', 'probe')", list({*task_ids, *showing}))
    tasks.take_down(unit, chosen, takedown.as_reason())
    jobs.announce_change(db)


def _expire_policies(db: Database, is_erased: str, takedown_id: int) -> None:
    """A policy file that was also a page has lost its body. It must be read again, not taken as empty."""
    origin_ids = db.column(
        f"UPDATE policy SET newest = FALSE WHERE newest AND {is_erased} RETURNING origin_id", takedown_id
    )
    db.run("UPDATE origin SET policy_id = 0 WHERE id = ANY($1)", origin_ids)


def _origin_ids(db: Database, takedown: Takedown) -> list[int]:
    on_host = host_test(takedown.pattern)
    return [origin_id for origin_id, host in db.rows("SELECT id, host FROM origin") if on_host(host)]


def _covered_rows(db: Database, takedown: Takedown, sql: str) -> Iterator[Row]:
    """`sql` gives an id and a URL first, for the origins in $1."""
    origin_ids, covering = _origin_ids(db, takedown), Takedowns([takedown]).covering
    after = 0
    while origin_ids and (rows := db.rows(f"{sql} AND id > $2 ORDER BY id LIMIT {BATCH}", origin_ids, after)):
        yield from (row for row in rows if covering(row[1]))
        after = rows[-1][0]
