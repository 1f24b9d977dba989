"""One transaction's view of the budgets that it has locked, and of the lanes beneath them.

Writers cannot deadlock, because each waits only once, for all its budgets, in order of id; whatever it locks
after that it skips if it is taken. And since nothing under a budget changes without that lock, parking an
empty queue never races with a link on its way in.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from mannerly.model import TaskState
from mannerly.rules.budget import Budget
from mannerly.store.database import Database, Row

COUNTERS = (*map(str, TaskState), "pages", "outside", "requests", "throttled")
BUDGET_COLUMNS = "budget.id, name, state, debits, in_flight, holder_id, held_since, egress"

_ADD_COUNTS = "UPDATE lane SET {} WHERE id = $1".format(
    ", ".join(f"{name} = {name} + ${n}" for n, name in enumerate(COUNTERS, 2))
)


@dataclass(slots=True)
class LockedBudget:
    """A locked budget. Changes to it are written when the unit of work closes."""

    id: int
    name: str
    state: Budget
    debits: int
    in_flight: int
    holder_id: int | None
    held_since: float
    egress: str | None

    def values(self) -> tuple[object, ...]:
        return self.state, self.debits, self.in_flight, self.holder_id, self.held_since, self.egress


class UnitOfWork:
    def __init__(self, db: Database, job_id: int, now: float) -> None:
        self.db = db
        self.job_id = job_id
        self.now = now
        self.budgets: dict[int, LockedBudget] = {}
        self.budget_of: dict[int, int] = {}
        """For each locked lane."""
        self.lanes_with_skips: set[int] = set()
        self.counts: defaultdict[int, Counter[str]] = defaultdict(Counter)
        """What is yet to be added to each lane's counters."""
        self.moved_lanes: set[int] = set()
        """Those in which a task has changed its state."""
        self.sources_to_reread: set[int] = set()
        self.moved_starts: list[tuple[int, str, str]] = []
        """A source, its start URL, and where that redirects."""
        self._as_found: dict[int, tuple[object, ...]] = {}
        self._lanes_to_wake: set[int] = set()
        self._queues_to_wake: set[int] = set()

    def lock(self, lane_ids: Iterable[int], budget_ids: Iterable[int] = ()) -> None:
        """Wait for these lanes' budgets, and these others. Call it once, before anything is written."""
        lanes = self.db.rows("SELECT id, budget_id, skipped FROM lane WHERE id = ANY($1)", list(lane_ids))
        self.budget_of = {lane_id: budget_id for lane_id, budget_id, _ in lanes}
        self.lanes_with_skips = {lane_id for lane_id, _, skipped in lanes if skipped}
        for row in self.db.rows(
            f"SELECT {BUDGET_COLUMNS} FROM budget WHERE id = ANY($1) ORDER BY id FOR NO KEY UPDATE",
            list({*self.budget_of.values(), *budget_ids}),
        ):
            self.budget(row)

    def budget(self, row: Row) -> LockedBudget:
        """The budget for a locked row of BUDGET_COLUMNS, with this transaction's changes."""
        if row[0] not in self.budgets:
            budget = self.budgets[row[0]] = LockedBudget(row[0], row[1], Budget.from_json(row[2]), *row[3:8])
            self._as_found[budget.id] = budget.values()
        return self.budgets[row[0]]

    def move(self, lane_id: int, before: str, after: str, count: int = 1) -> None:
        """Count a change of state."""
        counts = self.counts[lane_id]
        counts[before] -= count
        counts[after] += count
        self.moved_lanes.add(lane_id)

    def wake_lane(self, lane_id: int) -> None:
        self._lanes_to_wake.add(lane_id)
        self.wake_queue(self.budget_of[lane_id])

    def wake_queue(self, budget_id: int) -> None:
        self._queues_to_wake.add(budget_id)

    def write_wakes(self) -> None:
        if self._lanes_to_wake:
            self.db.run(
                "UPDATE lane SET due_at = $2 WHERE id = ANY($1) AND (due_at IS NULL OR due_at > $2)",
                *(list(self._lanes_to_wake), self.now),
            )
        if self._queues_to_wake:
            self.db.run(
                """UPDATE queue SET due_at = $3
                   WHERE budget_id = ANY($1) AND job_id = $2 AND (due_at IS NULL OR due_at > $3)""",
                *(list(self._queues_to_wake), self.job_id, self.now),
            )
        self._lanes_to_wake, self._queues_to_wake = set(), set()

    def write_counts(self) -> None:
        self.db.each(
            _ADD_COUNTS,
            [
                (lane_id, *[counts.get(name, 0) for name in COUNTERS])
                for lane_id, counts in self.counts.items()
                if any(counts.values())
            ],
        )
        self.counts.clear()

    def close(self) -> None:
        self.write_wakes()
        self.write_counts()
        self.db.each(
            """UPDATE budget SET state = $2, debits = $3, in_flight = $4, holder_id = $5, held_since = $6,
                                 egress = $7 WHERE id = $1""",
            [
                (budget.id, budget.state.to_json(), *values[1:])
                for budget in self.budgets.values()
                if (values := budget.values()) != self._as_found[budget.id]
            ],
        )
        self._write_sources()

    def _write_sources(self) -> None:
        self.db.each("UPDATE source SET reread = TRUE WHERE id = $1", [*zip(sorted(self.sources_to_reread))])
        for source_id, moved in groupby(sorted(self.moved_starts), key=itemgetter(0)):
            moves = json.loads(
                self.db.value("SELECT moves FROM source WHERE id = $1 FOR NO KEY UPDATE", source_id)
            )
            moves |= {start: target for _, start, target in moved}
            self.db.run("UPDATE source SET moves = $2 WHERE id = $1", source_id, json.dumps(moves))
        if self.moved_starts:
            self.db.run("UPDATE mannerly SET epoch = epoch + 1")


@contextmanager
def transaction(db: Database, job_id: int = 0, *, exclusive: bool = False) -> Iterator[UnitOfWork]:
    """A transaction with a unit of work, which is written at its end. Only waking a queue needs `job_id`."""
    with db.transaction(exclusive=exclusive) as now:
        unit = UnitOfWork(db, job_id, now)
        yield unit
        unit.close()
