"""Jobs and their sources, as the store remembers them."""

import json
import os
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from mannerly.errors import UsageError
from mannerly.job import Job, Source
from mannerly.model import PLAIN_GET
from mannerly.parse import urls
from mannerly.rules.reasons import Code
from mannerly.store import budgets, rereads, tasks
from mannerly.store.database import Database
from mannerly.store.task_rows import OF_JOB, Where
from mannerly.store.unit import UnitOfWork

# A change to one of these changes which links are taken, so the stored pages are read again.
_LINK_RULES = {"kind", "start", "follow", "next", "hosts", "include", "exclude", "types", "depth"}
_LINK_RULES |= {"paginate", "params", "permission"}


@dataclass(frozen=True, slots=True)
class StoredSource:
    id: int
    source: Source
    revision: int
    moves: dict[str, str]


@dataclass(frozen=True, slots=True)
class StoredJob:
    id: int
    job: Job
    sources: dict[int, StoredSource]
    revisit_began: float | None
    transient: bool


def register(unit: UnitOfWork, job: Job, *, transient: bool, has_callback: bool) -> StoredJob:
    """Record a job, and let any change in it take effect, in an exclusive transaction."""
    db, definition = unit.db, job.to_json()
    before = db.value("SELECT definition FROM job WHERE name = $1", job.name)
    job_id = db.value(
        """INSERT INTO job (name, definition, run_at, transient) VALUES ($1, $2, $3, $4)
           ON CONFLICT (name) DO UPDATE SET definition = $2, run_at = $3 RETURNING id""",
        *(job.name, definition, unit.now, transient),
    )
    db.run("UPDATE source SET active = FALSE WHERE job_id = $1", job_id)
    revised = [_register_source(unit, job_id, job, source, has_callback) for source in job.source]
    if before and job.max_size > _parsed(before).max_size:
        tasks.retry(
            unit, Where(f"{OF_JOB} AND state = 'failed' AND reason_code = $2", job_id, Code.TOO_LARGE)
        )
    if definition != before or any(revised):
        # Each lane that still has work notes its limits anew. One that has none would keep the old ones.
        db.run("UPDATE lane SET limits = NULL WHERE job_id = $1 AND limits IS NOT NULL", job_id)
        renamed = budgets.name(db, job_id, job.budget, unit.now)
        if before or renamed:
            announce_change(db)
    return load(db, job_id)


def id_of(db: Database, name: str | None) -> int | None:
    job_id: int | None = db.value("SELECT id FROM job WHERE name = $1", name)
    return job_id


def find(db: Database, name: str | None = None) -> StoredJob:
    """The job of that name, or else the one run last."""
    known: dict[str, int] = dict(db.rows("SELECT name, id FROM job WHERE NOT transient ORDER BY run_at DESC"))
    if not known:
        raise UsageError(
            f"The store {db.label} has no job. Run `mannerly crawl` first. "
            "`mannerly audit` shows what a client or an adapter has sent."
        )
    name = name and normalize("NFC", name)
    if name is not None and name not in known:
        others = get_close_matches(name, known, n=10, cutoff=0)
        raise UsageError(f"The store {db.label} has no job {name!r}. It has: {', '.join(others)}.")
    return load(db, known[name or next(iter(known))])


def names(db: Database) -> list[str]:
    return db.column("SELECT name FROM job WHERE NOT transient ORDER BY run_at DESC")


def described(db: Database, job_id: int) -> str:
    """For a message about a job that is running beside another."""
    found = db.row("SELECT name FROM job WHERE id = $1 AND NOT transient", job_id)
    return f"the running job {found[0]!r}" if found else "a client that is open on this store"


def load(db: Database, job_id: int) -> StoredJob:
    found = db.rows(
        """SELECT definition, revisit_began, transient, source.name, source.id, revision, moves
           FROM job LEFT JOIN source ON job_id = job.id AND active WHERE job.id = $1""",
        job_id,
    )
    if not found:
        raise UsageError("The job has been forgotten. Run its crawl command again to start it anew.")
    job = _parsed(found[0][0])
    stored = {row[3]: row[4:] for row in found}
    sources = {}
    for source in job.source:
        source_id, revision, moves = stored[source.name]
        sources[source_id] = StoredSource(source_id, source, revision, json.loads(moves))
    return StoredJob(job_id, job, sources, found[0][1], bool(found[0][2]))


def listed(db: Database, source_id: int) -> str | None:
    """The edition of the source's URL list that was last queued whole."""
    edition: str | None = db.value("SELECT listed FROM source WHERE id = $1", source_id)
    return edition


def note_listed(db: Database, source_id: int, edition: str) -> None:
    with db.transaction(exclusive=True):
        db.run("UPDATE source SET listed = $2 WHERE id = $1", source_id, edition)


def notified(db: Database, job_id: int) -> str | None:
    """The state of which the job's `notify` URL was last told."""
    state: str | None = db.value("SELECT notified FROM job WHERE id = $1", job_id)
    return state


def note_notified(db: Database, job_id: int, state: str) -> None:
    with db.transaction():
        db.run("UPDATE job SET notified = $2 WHERE id = $1", job_id, state)


def epoch(db: Database) -> int:
    return int(db.value("SELECT epoch FROM mannerly"))


def announce_change(db: Database) -> None:
    """Make every worker reload its job, the named budgets and the takedowns before its next turn."""
    db.run("UPDATE mannerly SET epoch = epoch + 1")


def drop_budget_names(db: Database, job_id: int, now: float) -> None:
    """For a job that is deleted, in an exclusive transaction."""
    if budgets.name(db, job_id, {}, now):
        announce_change(db)


@lru_cache(maxsize=4)
def _parsed(definition: str) -> Job:
    """A job is loaded anew whenever one of its starts redirects, and it may have thousands."""
    return Job.from_json(definition)


def _register_source(unit: UnitOfWork, job_id: int, job: Job, source: Source, has_callback: bool) -> bool:
    """Returns whether its rules for links have changed."""
    db = unit.db
    keys = source.model_dump(mode="json", include=_LINK_RULES, exclude_none=True)
    keys |= {"each": source.extract and source.extract.each, "missing": job.robots.missing}
    if source.follow and source.extract and source.extract.match:  # it tells listings from items' pages
        keys["match"] = source.extract.match
    if source.start_spec != PLAIN_GET:
        keys["body"] = source.start_spec.to_json()
    if source.render:
        keys["render"] = source.render.model_dump()
    if has_callback:  # nothing tells whether a user's function is still the same, so it never counts as such
        keys["links"] = os.urandom(8).hex()
    rules = json.dumps(keys | {"agent": job.agent, "purpose": job.purpose}, sort_keys=True)
    source_id, before = db.rows(
        """INSERT INTO source (job_id, name, rules) VALUES ($1, $2, $3)
           ON CONFLICT (job_id, name) DO UPDATE SET active = TRUE RETURNING id, rules""",
        *(job_id, source.name, rules),
    )[0]
    if rules != before and _only_adds_starts(json.loads(before), json.loads(rules)):
        db.run("UPDATE source SET rules = $2 WHERE id = $1", source_id, rules)
    elif rules != before:
        db.run(
            "UPDATE source SET rules = $2, revision = revision + 1, reread = TRUE WHERE id = $1",
            *(source_id, rules),
        )
        rereads.reconsider(unit, source_id, source, json.loads(before)["start"])
        if source.render and keys["render"] != json.loads(before).get("render"):
            rereads.render_anew(unit, source_id)
    return bool(rules != before)


def _only_adds_starts(before: dict[str, Any], after: dict[str, Any]) -> bool:
    """Whether the only change is more starts in folders that were in scope, which needs no reread."""
    old, new = set(before["start"]), set(after["start"])
    if before | {"start": None} != after | {"start": None} or not old < new or after["kind"] == "warc":
        return False
    return {(urls.origin(url), urls.folder(url)) for url in new} == {
        (urls.origin(url), urls.folder(url)) for url in old
    }
