"""Lanes: one source's tasks at one origin. Each lane stands in its job's queue at its host's budget."""

from collections.abc import Iterable, Mapping

from mannerly.parse import urls
from mannerly.rules.tasks import Link
from mannerly.store import budgets
from mannerly.store.database import Database
from mannerly.store.unit import UnitOfWork

MAX_REMEMBERED = 50_000

LaneKey = tuple[int, str]
"""A source's id, and an origin."""


class Lanes:
    """Finds the lane for a link, and remembers it."""

    def __init__(self, job_id: int) -> None:
        self._job_id = job_id
        self._known: dict[LaneKey, tuple[int, bool]] = {}

    def of(self, source_id: int, url: str) -> int:
        return self._known[source_id, urls.origin(url)][0]

    def missing(self, links: Iterable[tuple[int, Link]]) -> dict[LaneKey, bool]:
        """The lanes to `make` for these sources' links, and whether the user named each one's host."""
        if len(self._known) > MAX_REMEMBERED:
            self.forget()
        wanted: dict[LaneKey, bool] = {}
        for source_id, link in links:
            key = source_id, urls.origin(link.url)
            known = self._known.get(key)
            if known is None or (link.named and not known[1]):
                wanted[key] = link.named or wanted.get(key, False)
        return wanted

    def make(self, db: Database, wanted: Mapping[LaneKey, bool]) -> None:
        """Inside a transaction that holds no budget's lock, or an exclusive one."""
        naming = budgets.names(db)
        hosts = {origin: urls.host(f"{origin}/") for origin in sorted({origin for _, origin in wanted})}
        budget_names = {origin: naming.budget_of(host) for origin, host in hosts.items()}
        budget_ids = budgets.ensure(db, set(budget_names.values()))
        db.each(
            "INSERT INTO origin (url, host, budget_id) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
            [(origin, urls.site(host), budget_ids[budget_names[origin]]) for origin, host in hosts.items()],
        )
        origins = {
            row[0]: row[1:]
            for row in db.rows("SELECT url, id, budget_id FROM origin WHERE url = ANY($1)", [*hosts])
        }
        db.each(
            "INSERT INTO queue (budget_id, job_id) VALUES ($1, $2) ON CONFLICT DO NOTHING",
            sorted({(budget_id, self._job_id) for _, budget_id in origins.values()}),
        )
        db.each(
            """INSERT INTO lane (source_id, origin_id, budget_id, job_id, named) VALUES ($1, $2, $3, $4, $5)
               ON CONFLICT DO NOTHING""",
            sorted(
                (source, *origins[origin], self._job_id, named) for (source, origin), named in wanted.items()
            ),
        )
        found = db.rows(
            """SELECT source_id, url, lane.id, named FROM origin JOIN lane ON origin_id = origin.id
               WHERE url = ANY($1)""",
            [*hosts],
        )
        newly_named = []
        for source_id, origin, lane_id, named in found:
            if is_newly_named := not named and wanted.get((source_id, origin), False):
                newly_named.append(lane_id)
            self._known[source_id, origin] = lane_id, bool(named) or is_newly_named
        if newly_named:
            UnitOfWork(db, self._job_id, 0.0).lock(newly_named)  # a lane changes only under its budget's lock
            db.run("UPDATE lane SET named = TRUE WHERE id = ANY($1)", newly_named)

    def forget(self) -> None:
        """Call this when a transaction that made lanes may not have committed."""
        self._known.clear()


def wake_all(unit: UnitOfWork, job_id: int) -> None:
    """Have every lane with work looked at afresh, in an exclusive transaction."""
    db, now = unit.db, unit.now
    unit.write_counts()
    db.run(
        """UPDATE lane SET waits_for = NULL, wait_code = NULL,
                  due_at = CASE WHEN (SELECT active FROM source WHERE id = source_id) THEN $2 + 0.0 END
           WHERE job_id = $1 AND (queued > 0 OR due_at IS NOT NULL)""",
        *(job_id, now),
    )
    db.run(
        """UPDATE queue SET due_at = $2 WHERE job_id = $1
           AND budget_id IN (SELECT budget_id FROM lane WHERE job_id = $1 AND due_at IS NOT NULL)""",
        *(job_id, now),
    )
    db.run("UPDATE address SET booked_until = 0 WHERE booked_until > $1", now)
