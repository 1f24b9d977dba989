"""A pack's row, from before its file is written until after it is deleted.

```text
draft ──► whole ──► stale ──► discarded ──► (no row)
  └───────────────────────────► discarded ◄──► lapsed
```

A store has one `draft` at a time, which is the packers' lock. A `stale` pack holds bytes that must go, or is
in a former place. A draft that was never finished stays known as `lapsed`, since its upload may land late.
"""

import secrets
from typing import NamedTuple

from mannerly.processes import Process, is_alive, this_process
from mannerly.store.database import Database

LEASE = 300.0
"""Seconds after which a draft is given up, unless its process is known to be dead sooner."""
REMEMBERED_FOR = 7 * 86_400.0

_PACKS = "SELECT pack.id, url, token, file FROM pack JOIN pack_place ON pack_place.id = place_id"


class Pack(NamedTuple):
    id: int
    url: str
    token: str
    file: str


def new_name() -> str:
    return f"{secrets.token_hex(16)}.pack"


def with_state(db: Database, *states: str, after: int = 0, most: int = 1000) -> list[Pack]:
    sql = f"{_PACKS} WHERE state = ANY($1) AND pack.id > $2 ORDER BY pack.id LIMIT $3"
    return [Pack(*row) for row in db.rows(sql, list(states), after, most)]


def begin(db: Database, file: str) -> Pack | None:
    """None while another is being written."""
    with db.transaction() as now:
        is_ours = db.run(
            """INSERT INTO pack (place_id, file, state, began_at, name, machine, pid, born)
               VALUES ((SELECT place_id FROM mannerly), $1, 'draft', $2, $3, $4, $5, $6)
               ON CONFLICT DO NOTHING""",
            *(file, now, *this_process()),
        )
        return with_state(db, "draft")[0] if is_ours else None


def finish(db: Database, pack: Pack, size: int) -> bool:
    """In the transaction that enters its bodies. False if the draft has been given up."""
    sql = """UPDATE pack SET size = $2,
                 state = CASE WHEN place_id = (SELECT place_id FROM mannerly) THEN 'whole' ELSE 'stale' END
             WHERE id = $1 AND state = 'draft'"""
    return bool(db.run(sql, pack.id, size))


def spoil(db: Database, pack: Pack) -> None:
    db.run("UPDATE pack SET state = 'stale' WHERE id = $1", pack.id)


def give_up(db: Database, file: str) -> None:
    """Unless it was finished after all."""
    with db.transaction():
        db.run("UPDATE pack SET state = 'discarded' WHERE state IN ('draft', 'lapsed') AND file = $1", file)


def live_draft(db: Database) -> int | None:
    """Its id. One whose writer is gone is given up."""
    found = db.row("SELECT id, file, began_at, name, machine, pid, born FROM pack WHERE state = 'draft'")
    if not found:
        return None
    if abs(db.now() - found[2]) > LEASE or is_alive(Process(*found[3:])) is False:
        give_up(db, found[1])
        return None
    return int(found[0])


def discard_if_empty(db: Database, pack: Pack) -> None:
    with db.transaction():
        db.run(
            """UPDATE pack SET state = 'discarded' WHERE id = $1 AND state = 'stale'
               AND NOT EXISTS (SELECT 1 FROM pack_entry WHERE pack_id = $1)""",
            pack.id,
        )


def note_deleted(db: Database, pack: Pack) -> None:
    with db.transaction() as now:
        sql = "DELETE FROM pack WHERE id = $1 AND (size IS NOT NULL OR began_at < $2)"
        if not db.run(sql, pack.id, now - REMEMBERED_FOR):
            db.run("UPDATE pack SET state = 'lapsed' WHERE id = $1", pack.id)


def doubt_lapsed(db: Database) -> None:
    """Have their files deleted again, in the places that are still in use."""
    db.run(
        """UPDATE pack SET state = 'discarded'
           WHERE state = 'lapsed' AND place_id = (SELECT place_id FROM mannerly)"""
    )
