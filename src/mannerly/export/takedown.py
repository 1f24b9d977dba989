"""A takedown, from the block to the receipt. One that is cut short can be run again."""

from dataclasses import dataclass, field

from mannerly.errors import StoreError, UsageError
from mannerly.rules.takedowns import Takedown, Takedowns, pattern_of
from mannerly.store import Database, deliveries, takedowns
from mannerly.store.database import storable
from mannerly.store.deliveries import Delivery
from mannerly.store.scrub import scrub
from mannerly.store.takedowns import Covered
from mannerly.store.unit import transaction

LONGEST_REASON = 1000


@dataclass(slots=True)
class Receipt:
    takedown: Takedown
    """Its id is 0 in a dry run."""
    at: float
    urls: list[str]
    copies: list[str]
    """Other URLs that have given the same bytes."""
    bodies: int
    redirects: list[str]
    """Where covered URLs lead to pages that are not covered."""
    deliveries: list[Delivery]
    remains: list[str] = field(default_factory=list)
    """Where in the store's files the content may still be."""
    trouble: str | None = None
    """Why the files could not be rewritten."""


def preview(db: Database, what: str, reason: str) -> Receipt:
    """The receipt that a takedown would give."""
    takedown = Takedown(0, _pattern(what), storable(reason))
    receipt, task_ids = _survey(db, takedown, takedowns.covered(db, takedown), db.now())
    receipt.deliveries = _deliveries(db, takedown, task_ids)
    return receipt


def take_down(db: Database, what: str, reason: str) -> Receipt:
    if not 0 < len(reason := reason.strip()) <= LONGEST_REASON:
        raise UsageError(f"Give a --reason of up to {LONGEST_REASON:,} characters, such as a case number.")
    # The block comes first. Nothing covered is stored after it, so the search needs no lock.
    takedown = takedowns.block(db, _pattern(what), storable(reason))
    covered = takedowns.covered(db, takedown)
    with transaction(db, exclusive=True) as unit:
        receipt, task_ids = _survey(db, takedown, covered, unit.now)
        takedowns.erase(unit, takedown, [one.task_id for one in covered])
    receipt.deliveries = _deliveries(db, takedown, task_ids)
    try:
        receipt.remains = scrub(db)
    except StoreError as error:
        receipt.remains = ["The store's free pages and write-ahead log, until the takedown is run again."]
        receipt.trouble = str(error)
    return receipt


def _pattern(what: str) -> str:
    try:
        return pattern_of(what)
    except ValueError as error:
        raise UsageError(f"{error}.") from None


def _survey(db: Database, takedown: Takedown, covered: list[Covered], now: float) -> tuple[Receipt, set[int]]:
    """A receipt without its deliveries, and the ids of the tasks in it."""
    task_ids = [one.task_id for one in covered]
    copies = takedowns.copies(db, takedown, task_ids)
    covering = Takedowns([takedown]).covering
    receipt = Receipt(
        takedown,
        now,
        urls=sorted({one.url for one in covered}),
        copies=sorted({one.url for one in copies}),
        bodies=takedowns.count_bodies(db, task_ids),
        redirects=sorted({one.redirect for one in covered if one.redirect and not covering(one.redirect)}),
        deliveries=[],
    )
    return receipt, {*task_ids, *(one.task_id for one in copies)}


def _deliveries(db: Database, takedown: Takedown, task_ids: set[int]) -> list[Delivery]:
    return list(deliveries.holding(db, task_ids | takedowns.forgotten(db, takedown)))
