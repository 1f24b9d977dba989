"""`mannerly bodies`."""

from typing import TYPE_CHECKING, Annotated

import typer

from mannerly.cli import terminal
from mannerly.cli.options import Store, switch
from mannerly.errors import StoreError
from mannerly.text import counted

if TYPE_CHECKING:
    from mannerly.store import Database

TELL_EVERY = 50_000


def bodies(
    place: Annotated[str | None, typer.Argument(metavar="[PLACE]", show_default=False)] = None,
    check: Annotated[bool, switch("--check", "Read every pack, and name the damaged ones.")] = False,
    drop_damaged: Annotated[
        bool, switch("--drop-damaged", "Check, and queue again the pages whose bodies are lost.")
    ] = False,
    take_over: Annotated[
        bool, switch("--take-over", "Own the packs at PLACE, now that the store that did is gone.")
    ] = False,
    store: Store = None,
) -> None:
    """Keep pages' bodies in a folder or an S3 bucket.

    Those stored move there, and new ones follow. Without a PLACE, it says where they are.

    \b
    Examples:
      mannerly bodies /mnt/large/bodies
      mannerly bodies s3://crawl/bodies --store postgresql://db/crawl
      mannerly bodies --check
    """
    from mannerly.store import open_store
    from mannerly.store.packs import choosing

    with open_store(store, create=place is not None) as db:
        if place is not None and (
            former := choosing.choose(db, place, may_lack_packs=drop_damaged, takes_over=take_over)
        ):
            terminal.say(f"Found the packs from {former}. Delete any copy there: no takedown reaches it.")
        choosing.require_place(db)
        if check or drop_damaged:
            _check(db, drop_damaged)
        if place is not None:
            _move(db)
        _describe(db)


def _move(db: "Database") -> None:
    from mannerly.store.packs.packer import Packer
    from mannerly.store.packs.reading import waiting_for_place
    from mannerly.store.scrub import shrink

    moved = 0

    def tell(count: int) -> None:
        nonlocal moved
        moved += count
        if moved % TELL_EVERY < count:
            terminal.say(f"{moved:>12,} moved", "dim")

    waiting_for_place(Packer(db, tell).flush)
    shrink(db, may_block=True)


def _check(db: "Database", drops: bool) -> None:
    from mannerly.store import forgetting
    from mannerly.store.packs import checking

    lost: list[bytes] = []
    for damaged in checking.damage(db):
        terminal.say(damaged.what)
        lost += damaged.digests
    if not lost:
        terminal.say("No pack is damaged.")
    elif drops:
        pages = counted(forgetting.forget_bodies(db, lost), "page")
        terminal.say(f"Dropped {_bodies(len(lost))}. The next crawl fetches {pages} again.")
    else:
        raise StoreError(f"{_bodies(len(lost))} cannot be read. {damaged.ADVICE}")
    checking.require_no_strays(db)


def _describe(db: "Database") -> None:
    from mannerly.store.packs import choosing

    held = choosing.holdings(db)
    if not held.place:
        terminal.say("The bodies are in the database. To move them out, run: mannerly bodies PLACE")
        return
    packs = f"{counted(held.packs, 'pack')} of {held.size / 1e6:,.1f} MB in all"
    terminal.say(
        f"Bodies go to {held.place}" + (f": {_bodies(held.bodies)}, in {packs}." if held.packs else ".")
    )
    if held.waiting:
        terminal.say(f"In the database, waiting to move: {held.waiting:,}.")


def _bodies(count: int) -> str:
    return counted(count, "body", "bodies")
