"""A takedown, from the block to the receipt. One that is cut short can be run again."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from mannerly.errors import StoreError, UsageError
from mannerly.rules.takedowns import Takedown, Takedowns, pattern_of
from mannerly.store import Database, deliveries, takedowns
from mannerly.store.database import storable
from mannerly.store.deliveries import Delivery
from mannerly.store.packs import checking, entries, packer
from mannerly.store.scrub import scrub
from mannerly.store.takedowns import Covered
from mannerly.store.unit import transaction
from mannerly.takedown import near_copies
from mannerly.text import counted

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
    near_copies: list[str] = field(default_factory=list)
    """Other URLs with much the same text. They are still stored."""
    unchecked: list[str] = field(default_factory=list)
    """Where near copies were not sought, and why."""
    remains: list[str] = field(default_factory=list)
    """Where in the store's files the content may still be."""
    trouble: str | None = None
    """Why the files could not be rewritten."""


def preview(db: Database, what: str, reason: str) -> Receipt:
    """The receipt that a takedown would give."""
    takedown = Takedown(0, _pattern(what), storable(reason))
    covered = takedowns.covered(db, takedown)
    receipt, task_ids = _survey(db, takedown, covered, db.now())
    with _noting_failure(receipt.unchecked):
        erased = near_copies.fingerprints(db, [one.task_id for one in covered])
        task_ids |= _find_near_copies(db, receipt, erased, task_ids)
    receipt.deliveries = _deliveries(db, takedown, task_ids)
    return receipt


def take_down(db: Database, what: str, reason: str) -> Receipt:
    if not 0 < len(reason := reason.strip()) <= LONGEST_REASON:
        raise UsageError(f"Give a --reason of up to {LONGEST_REASON:,} characters, such as a case number.")
    # The block comes first. Nothing covered is stored after it, so the search needs no lock.
    takedown = takedowns.block(db, _pattern(what), storable(reason))
    covered = takedowns.covered(db, takedown)
    with _noting_failure(unchecked := list[str]()):
        takedowns.keep_fingerprints(
            db, takedown, near_copies.fingerprints(db, [one.task_id for one in covered])
        )
    with transaction(db, exclusive=True) as unit:
        receipt, task_ids = _survey(db, takedown, covered, unit.now)
        takedowns.erase(unit, takedown, [one.task_id for one in covered])
    try:
        receipt.remains = scrub(db)
    except StoreError as error:
        receipt.remains = ["The store's free pages and write-ahead log, until the takedown is run again."]
        receipt.trouble = str(error)
    if entries.are_wanted(db):
        _purge_packs(db, receipt)
    receipt.unchecked += unchecked
    with _noting_failure(receipt.unchecked):
        erased = {one for _, one in takedowns.fingerprints(db, takedown)}
        task_ids |= _find_near_copies(db, receipt, erased, task_ids)
    receipt.deliveries = _deliveries(db, takedown, task_ids)
    return receipt


def _purge_packs(db: Database, receipt: Receipt) -> None:
    try:
        packer.purge(db)
        checking.require_no_strays(db)
    except StoreError as error:
        receipt.remains.append("The packs of bodies, until the takedown is run again.")
        receipt.trouble = receipt.trouble or str(error)
    receipt.remains.append("Old packs of bodies, if their disk has snapshots or their bucket keeps versions.")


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


def _find_near_copies(db: Database, receipt: Receipt, erased: set[bytes], known: set[int]) -> set[int]:
    """Put them in the receipt, and return their tasks' ids."""
    if not erased:
        return set()
    task_ids, rest = takedowns.neighbours(db, receipt.takedown, near_copies.MOST_COMPARED)
    found = near_copies.search(db, erased, [one for one in task_ids if one not in known])
    receipt.near_copies = sorted({one.url for one in found})
    if rest:
        receipt.unchecked.append(
            f"{counted(rest, 'more page')} went uncompared. A corpus compares all of its own."
        )
    return {one.task_id for one in found}


@contextmanager
def _noting_failure(unchecked: list[str]) -> Iterator[None]:
    """Nothing that goes wrong with a page's text may keep it from being erased, or cost the receipt."""
    try:
        yield
    except Exception as error:
        unchecked.append(f"The pages' text could not be compared. {error}")


def _deliveries(db: Database, takedown: Takedown, task_ids: set[int]) -> list[Delivery]:
    return list(deliveries.holding(db, task_ids | takedowns.forgotten(db, takedown)))
