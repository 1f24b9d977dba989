"""Which budget a host belongs to, and what a person may do to one."""

import json
from collections import defaultdict
from collections.abc import Mapping

from mannerly.job import NamedBudget
from mannerly.parse import urls
from mannerly.rules import budget as arithmetic
from mannerly.rules.budget import Budget
from mannerly.rules.limits import Limits
from mannerly.rules.naming import BudgetNames, Naming, limits_of
from mannerly.store.database import Database, Row, storable


def names(db: Database, job_id: int | None = None) -> BudgetNames:
    """Every job's named budgets, with the limits that hold for this job."""
    rows = db.rows("SELECT name, hosts, limits, job_id FROM named_budget ORDER BY named_at DESC, name")
    return BudgetNames(
        [Naming(name, json.loads(hosts), Limits.from_json(limits), job) for name, hosts, limits, job in rows],
        job_id,
    )


def hosts_of(db: Database, job_id: int) -> list[Row]:
    """Each of a job's sources, with each host at which it has a lane."""
    return db.rows(
        "SELECT DISTINCT source_id, host FROM lane JOIN origin ON origin.id = origin_id WHERE job_id = $1",
        job_id,
    )


def ensure(db: Database, budget_names: set[str]) -> dict[str, int]:
    """The id of each budget, made if it is new."""
    new = Budget().to_json()
    db.each(
        "INSERT INTO budget (name, state) VALUES ($1, $2) ON CONFLICT DO NOTHING",
        [(name, new) for name in sorted(budget_names)],
    )
    return dict(db.rows("SELECT name, id FROM budget WHERE name = ANY($1)", list(budget_names)))


def name(db: Database, job_id: int, budgets: Mapping[str, NamedBudget], now: float) -> bool:
    """Record a job's named budgets and move hosts to match, in an exclusive transaction.

    The names hold for every job in the store. Returns whether any was involved.
    """
    dropped = db.run("DELETE FROM named_budget WHERE job_id = $1", job_id)
    db.each(
        "INSERT INTO named_budget VALUES ($1, $2, $3, $4, $5)",
        [
            (name, job_id, json.dumps(one.hosts), limits_of(one).to_json(), now)
            for name, one in budgets.items()
        ],
    )
    if not dropped and not budgets:
        return False
    naming = names(db)
    moves: dict[tuple[int, str], list[int]] = {}
    for origin_id, host, budget_id, current in db.rows(
        "SELECT origin.id, host, budget_id, name FROM origin JOIN budget ON budget.id = budget_id"
    ):
        if (wanted := naming.budget_of(host)) != current:
            moves.setdefault((budget_id, wanted), []).append(origin_id)
    ids = ensure(db, {wanted for _, wanted in moves})
    for (old, wanted), origin_ids in moves.items():
        _move(db, origin_ids, old, ids[wanted], now)
    for budget_id in {old for old, _ in moves} | set(ids.values()):
        _renumber_debits(db, budget_id)
    return True


def unpause(db: Database, host_or_budget: str) -> tuple[str, Budget] | None:
    """Lift a pause. Returns the budget's name and its state before, or None if there is no such budget."""
    with db.transaction(exclusive=True) as now:
        for name in (host_or_budget, names(db).budget_of(_host_in(host_or_budget))):
            if found := db.row("SELECT id, state FROM budget WHERE name = $1", name):
                before = Budget.from_json(found[1])
                lifted = before if before.paused is None else arithmetic.unpaused(before)
                db.run("UPDATE budget SET state = $2 WHERE id = $1", found[0], lifted.to_json())
                db.run("UPDATE queue SET due_at = 0 WHERE budget_id = $1", found[0])
                db.run(
                    "UPDATE pause SET ended_at = $2 WHERE budget_id = $1 AND ended_at IS NULL", found[0], now
                )
                return name, before
    return None


def note_pause(db: Database, budget_id: int, reason: str, now: float) -> None:
    """Put a pause on record for the audit check, unless it is already."""
    db.run(
        """INSERT INTO pause (budget_id, began_at, reason) SELECT $1, $2, $3
           WHERE NOT EXISTS (SELECT 1 FROM pause WHERE budget_id = $1 AND ended_at IS NULL)""",
        *(budget_id, now, storable(reason)),
    )


def note_pauses(db: Database, now: float) -> None:
    """`note_pause` for every budget that is paused."""
    for budget_id, state in db.rows("""SELECT id, state FROM budget WHERE state LIKE '%"paused"%'"""):
        if (reason := Budget.from_json(state).paused) is not None:
            note_pause(db, budget_id, reason, now)


def quotas_free_at(db: Database, spent: Mapping[int, tuple[int, Limits]], now: float) -> dict[int, float]:
    """When each budget's next request fits every quota: a window after the one that it would push out.

    `spent` has each budget's debits and limits. Those that wait for the same debit share a query.
    """
    waiting = defaultdict(list)
    for budget_id, (debits, limits) in spent.items():
        for quota in limits.quotas:
            if debits >= quota.count:
                waiting[debits - int(quota.count) + 1, quota.seconds].append(budget_id)
    free_at = dict.fromkeys(spent, 0.0)
    for (debit, window), budget_ids in waiting.items():
        left_by = _left_by(db, budget_ids, debit)
        for one in budget_ids:
            free_at[one] = max(free_at[one], left_by.get(one, now) + window + arithmetic.LONGEST_MARGIN)
    return free_at


def _left_by(db: Database, budget_ids: list[int], debit: int) -> dict[int, float]:
    """By budget, the latest time at which the request of this debit can have left, unless it is in flight."""
    found: dict[int, float] = dict(
        db.rows(
            """SELECT charged_to, sent_at + CASE WHEN outcome = 'lost' OR egress IS NOT NULL
                                                 THEN elapsed_ms / 1000.0 ELSE 0 END
               FROM request WHERE charged_to = ANY($1) AND debit = $2 AND outcome <> 'running'""",
            *(budget_ids, debit),
        )
    )
    # `keep` deletes only lines whose windows have passed.
    sql = """SELECT id FROM budget WHERE id = ANY($1)
             AND (SELECT min(debit) FROM request WHERE charged_to = budget.id AND debit >= $2) > $2"""
    missing = [one for one in budget_ids if one not in found]
    return found | dict.fromkeys(db.column(sql, missing, debit) if missing else (), 0.0)


def _host_in(text: str) -> str:
    try:
        return urls.host(urls.from_user(text))
    except ValueError:
        return text


def _move(db: Database, origin_ids: list[int], old: int, new: int, now: float) -> None:
    """A host brings its backoff, its pause and its spent quota along."""
    states = db.column("SELECT state FROM budget WHERE id = ANY($1)", [old, new])
    merged = arithmetic.merged(*map(Budget.from_json, states))
    db.run("UPDATE budget SET state = $2 WHERE id = $1", new, merged.to_json())
    if merged.paused is not None:
        note_pause(db, new, merged.paused, now)
    db.run("UPDATE origin SET budget_id = $2 WHERE id = ANY($1)", origin_ids, new)
    db.run("UPDATE lane SET budget_id = $2, limits = NULL WHERE origin_id = ANY($1)", origin_ids, new)
    db.run(
        "UPDATE request SET charged_to = $3 WHERE origin_id = ANY($1) AND charged_to = $2",
        origin_ids,
        old,
        new,
    )
    db.run(
        """INSERT INTO queue (budget_id, job_id, due_at)
           SELECT DISTINCT budget_id, job_id, 0 FROM lane WHERE origin_id = ANY($1)
           ON CONFLICT (budget_id, job_id) DO UPDATE SET due_at = 0""",
        origin_ids,
    )


def _renumber_debits(db: Database, budget_id: int) -> None:
    debits = db.run(
        """UPDATE request SET debit = ranked.debit
           FROM (SELECT id, row_number() OVER (ORDER BY sent_at, id) AS debit
                 FROM request WHERE charged_to = $1) AS ranked
           WHERE request.id = ranked.id""",
        budget_id,
    )
    db.run("UPDATE budget SET debits = $2 WHERE id = $1", budget_id, debits)
