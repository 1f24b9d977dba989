"""Stored pages, read back in batches. No transaction stays open, so a slow reader never holds up a crawl."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from datetime import UTC, datetime
from typing import Any

from mannerly.model import PLAIN_GET, Headers, RequestSpec
from mannerly.parse.view import PageView
from mannerly.rules.reasons import Code
from mannerly.store import bodies
from mannerly.store.database import Database, Row
from mannerly.store.task_rows import IS_RULED_OUT

BATCH_WITH_BODIES = 32
BATCH = 2000

_LATEST = "capture AS latest ON latest.id = capture_id AND task.gives_rows"
_EARLIER = """capture AS earlier ON earlier.gives_rows
              AND earlier.id = (SELECT max(id) FROM capture WHERE task_id = task.id AND stored_at <= $4)"""
_BOTH = f"task LEFT JOIN {_LATEST} LEFT JOIN {_EARLIER}"
_DIFFER = "earlier.digest IS DISTINCT FROM latest.digest"
_NOW = "task.gives_rows AND source_id = $1 AND latest.digest IS NOT NULL"
"""A source's current pages. The query uses the index of pages, so queued tasks do not slow it."""
_EVER = "source_id + 0 = $1"
"""The `+ 0` keeps the planner on the primary key, so that each batch goes on where the last one stopped."""
_IS_ERASED = "(earlier.digest IS NULL OR state = 'removed')"


@dataclass(frozen=True, slots=True)
class StoredPage:
    task_id: int
    url: str
    status: int
    fetched_at: float
    media_type: str
    title: str | None
    digest: bytes
    robots_id: int | None
    headers_json: str = "[]"
    packed: bytes | None = None
    _: KW_ONLY
    spec: RequestSpec = PLAIN_GET
    depth: int = 0

    @property
    def headers(self) -> Headers:
        return bodies.headers_from_json(self.headers_json)

    @property
    def body(self) -> bytes:
        assert self.packed is not None, "read with_bodies"
        return bodies.unpack(self.packed)

    def view(self) -> PageView:
        at = datetime.fromtimestamp(self.fetched_at, UTC)
        return PageView(self.url, self.status, self.headers, self.body, at, self.spec.context_values())


def of_source(db: Database, source_id: int, *, with_bodies: bool, after: int = 0) -> Iterator[StoredPage]:
    """The newest capture of each task that gives rows, in the order in which the tasks were found."""
    chosen = f"{_columns('latest', with_bodies)} FROM task JOIN {_LATEST} WHERE {_NOW}"
    return _pages(db, chosen, source_id, after, with_bodies)


def changed_since(db: Database, source_id: int, moment: float, *, with_bodies: bool) -> Iterator[StoredPage]:
    """Those of `of_source` that the store did not have at `moment`, or had with another body."""
    chosen = f"{_columns('latest', with_bodies)} FROM {_BOTH} WHERE {_NOW} AND {_DIFFER}"
    return _pages(db, chosen, source_id, 0, with_bodies, moment)


def as_of(
    db: Database, source_id: int, moment: float, *, with_bodies: bool, only_changed: bool
) -> Iterator[StoredPage]:
    """What `of_source` gave at `moment`, less what has been erased."""
    chosen = f"{_columns('earlier', with_bodies)} FROM {_BOTH} WHERE {_EVER} AND NOT {_IS_ERASED}"
    if only_changed:
        chosen += f" AND {_DIFFER}"
    return _pages(db, chosen, source_id, 0, with_bodies, moment)


def still_wanted_of(
    db: Database, source_id: int, moment: float, *, with_bodies: bool
) -> Iterator[StoredPage]:
    """Those of `as_of` that no change in the job has left out since."""
    return _pages(db, _still_wanted(with_bodies), source_id, 0, with_bodies, moment)


def of_tasks(db: Database, task_ids: list[int], *, every_version: bool) -> Iterator[tuple[int, StoredPage]]:
    """These tasks' pages with their bodies, each after its source's id."""
    sql = f"""SELECT source_id, {_columns("capture", True)} FROM task JOIN capture ON task_id = task.id
              WHERE task.id = ANY($1) AND digest IS NOT NULL AND capture.gives_rows
              {"" if every_version else "AND capture.id = capture_id"} ORDER BY capture.id"""
    for start in range(0, len(task_ids), BATCH_WITH_BODIES):
        rows = db.rows(sql, task_ids[start : start + BATCH_WITH_BODIES])
        for at in range(0, len(rows), BATCH_WITH_BODIES):  # a task may have any number of versions
            sources = {row[1]: row[0] for row in rows[at : at + BATCH_WITH_BODIES]}
            found = _with_bodies(db, [_page(row[1:]) for row in rows[at : at + BATCH_WITH_BODIES]])
            yield from ((sources[page.task_id], page) for page in found)


def among(db: Database, source_id: int, task_ids: list[int], moment: float | None) -> Iterator[StoredPage]:
    """Of these tasks, in this order: what `of_source` gives, or at a `moment` what `still_wanted_of` does."""
    if moment is None:
        chosen, more = f"{_columns('latest', True)} FROM task JOIN {_LATEST} WHERE {_NOW}", []
    else:
        chosen, more = _still_wanted(True), [moment]
    sql = f"SELECT {chosen} AND task.id = ANY($2) LIMIT $3"
    for start in range(0, len(task_ids), BATCH_WITH_BODIES):
        batch = task_ids[start : start + BATCH_WITH_BODIES]
        found = _with_bodies(db, [_page(row) for row in db.rows(sql, source_id, batch, len(batch), *more)])
        yield from sorted(found, key=lambda page: batch.index(page.task_id))


def of_captures(db: Database, capture_ids: Sequence[int], *, with_bodies: bool) -> Iterator[StoredPage]:
    """In this order, but for those that are erased."""
    sql = f"""SELECT capture.id, {_columns("capture", with_bodies)}
              FROM capture JOIN task ON task.id = task_id WHERE capture.id = ANY($1) AND digest IS NOT NULL"""
    size = BATCH_WITH_BODIES if with_bodies else BATCH
    for start in range(0, len(capture_ids), size):
        wanted = list(capture_ids[start : start + size])
        found = {row[0]: _page(row[1:]) for row in db.rows(sql, wanted)}
        pages = [found[one] for one in wanted if one in found]
        yield from _with_bodies(db, pages) if with_bodies else pages


def erased_since(db: Database, source_id: int, moment: float) -> Iterator[str]:
    """The URLs of the pages that `of_source` gave at `moment`, and that a takedown has erased."""
    chosen = f"task.id, url FROM task JOIN {_EARLIER} WHERE {_EVER} AND {_IS_ERASED}"
    return (url for rows in _batches(db, chosen, source_id, 0, BATCH, moment) for _, url in rows)


def _still_wanted(with_bodies: bool) -> str:
    return f"""{_columns("earlier", with_bodies)} FROM task JOIN {_EARLIER}
               WHERE {_EVER} AND NOT {_IS_ERASED} AND reason_code IS DISTINCT FROM '{Code.SET_ASIDE}'
                 AND NOT {IS_RULED_OUT}"""


def _columns(capture: str, with_bodies: bool) -> str:
    names = ["status", "fetched_at", "media_type", "title", "digest", "robots_id"]
    columns = "task.id, spec, depth, url, " + ", ".join(f"{capture}.{name}" for name in names)
    return columns + f", {capture}.headers" * with_bodies


def _page(row: Sequence[Any]) -> StoredPage:
    """From what `_columns` names."""
    task_id, spec, depth, *rest = row
    return StoredPage(task_id, *rest, spec=RequestSpec.from_json(spec), depth=depth)


def _pages(
    db: Database, chosen: str, source_id: int, after: int, with_bodies: bool, *more: float
) -> Iterator[StoredPage]:
    for rows in _batches(db, chosen, source_id, after, BATCH_WITH_BODIES if with_bodies else BATCH, *more):
        pages = [_page(row) for row in rows]
        yield from _with_bodies(db, pages) if with_bodies else pages


def _with_bodies(db: Database, pages: list[StoredPage]) -> list[StoredPage]:
    """The pages with their bodies, less any that a takedown has erased just now."""
    packed = bodies.of(db).get({page.digest for page in pages})
    return [replace(page, packed=packed[page.digest]) for page in pages if page.digest in packed]


def _batches(
    db: Database, chosen: str, source_id: int, after: int, size: int, *more: float
) -> Iterator[list[Row]]:
    sql = f"SELECT {chosen} AND task.id > $2 ORDER BY task.id LIMIT $3"
    while rows := db.rows(sql, source_id, after, size, *more):
        yield rows
        after = rows[-1][0]
