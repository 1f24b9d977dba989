"""Drop the next pages and redirects' targets that nothing leads to any more."""

from collections.abc import Sequence

from mannerly.rules import chains
from mannerly.rules.chains import Node, Unreached
from mannerly.rules.reasons import Code, Note, Reason
from mannerly.rules.tasks import Role, Trail, task_key
from mannerly.store import captures
from mannerly.store.database import Database, Row
from mannerly.store.jobs import StoredJob, StoredSource
from mannerly.store.task_rows import IS_CHAINED, IS_WANTED, Where
from mannerly.store.tasks import TRANSITIONS, Event
from mannerly.store.unit import UnitOfWork, transaction

_UNREACHED = Reason(Code.SUPERSEDED, "its listing or redirect no longer leads to it")
_COLUMNS = "id, parent_id, key, url, state, onward, items, gives_rows, role, page, trail, linked"


def prune(db: Database, stored: StoredJob) -> None:
    """A listing that ends before pages which still have items keeps them, and gets a note."""
    for entry in _crawled_sources(stored):
        found = _unreached(db, entry)
        noted = "source_id = $1 AND note_code IS NOT NULL AND note_code = $2"
        if not (any(found) or db.value(f"SELECT 1 FROM task WHERE {noted}", entry.id, Note.EARLY_END)):
            continue
        with transaction(db, exclusive=True) as unit:
            found = _unreached(db, entry)
            _drop(unit, found.stale)
            db.run(f"UPDATE task SET note_code = NULL, note = NULL WHERE {noted}", entry.id, Note.EARLY_END)
            db.each(
                "UPDATE task SET note_code = $2, note = $3 WHERE id = $1",
                [
                    (last.id, Note.EARLY_END, f"no longer leads to {later.url}")
                    for last, later in found.early_ends
                ],
            )


def accept(unit: UnitOfWork, stored: StoredJob) -> None:
    """Let listings end where they end now. In an exclusive transaction; `prune` then clears the notes."""
    for entry in _crawled_sources(stored):
        _drop(unit, _unreached(unit.db, entry).stranded)


def _crawled_sources(stored: StoredJob) -> list[StoredSource]:
    return [entry for entry in stored.sources.values() if entry.source.kind != "warc"]


def _unreached(db: Database, entry: StoredSource) -> Unreached:
    rows = db.rows(
        f"SELECT {_COLUMNS} FROM task WHERE source_id = $1 AND {IS_CHAINED} AND {IS_WANTED}", entry.id
    )
    known = {row[0] for row in rows}
    if parents := list({row[1] for row in rows} - known - {None}):
        rows += db.rows(f"SELECT {_COLUMNS} FROM task WHERE id = ANY($1) AND {IS_WANTED}", parents)
    # A second redirect to one place is not its parent, and keeps it all the same.
    known = {row[0] for row in rows}
    sql = f"SELECT {_COLUMNS} FROM task WHERE source_id = $1 AND redirect IS NOT NULL AND state = 'done'"
    rows += [row for row in db.rows(sql, entry.id) if row[0] not in known]
    starts = {task_key(start) for start in entry.source.start}
    return chains.unreached([_node(row, starts, is_api=entry.source.kind == "api") for row in rows])


def _node(row: Row, starts: set[bytes], *, is_api: bool) -> Node:
    task_id, parent_id, key, url, state, onward, items, gives_rows, role, page, trail_json, linked = row
    trail = Trail.from_json(trail_json)
    is_page = page > 0 and role != Role.LINK  # a manual's next chapter is a page for itself
    is_target = trail.hops > 0 and not linked and task_key(trail.first) != key
    # An API's listing is started again whole, and so leaves no page behind.
    is_root = key in starts or parent_id is None or (is_api and is_page) or not (is_page or is_target)
    digest = items.partition(" ")[0] if items and gives_rows else None
    return Node(task_id, parent_id, key, url, state, onward, digest, is_page, is_root)


def _drop(unit: UnitOfWork, nodes: Sequence[Node]) -> None:
    """Each also becomes a plain link, so that a revisit asks for it only if a page leads to it again."""
    ids = [node.id for node in nodes if node.state in TRANSITIONS[Event.DROP].before]
    captures.drop(unit, Where("id = ANY($1)", ids), _UNREACHED)
    unit.db.run("UPDATE task SET role = 'link', page = 0, trail = NULL WHERE id = ANY($1)", ids)
