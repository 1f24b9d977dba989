"""`mannerly takedown`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from mannerly.cli import terminal
from mannerly.cli.options import AsJson, Store, option, switch
from mannerly.errors import StoreError
from mannerly.text import counted

if TYPE_CHECKING:
    from mannerly.takedown import Receipt


def takedown(
    what: Annotated[str, typer.Argument(metavar="URL_OR_GLOB", show_default=False)],
    reason: Annotated[str, option("TEXT", "Why, such as a case number. `why` and corpora quote it.")] = "",
    dry_run: Annotated[bool, switch("--dry-run", "Only list what would be erased.")] = False,
    store: Store = None,
    as_json: AsJson = False,
) -> None:
    """Erase pages, block them for good, and print a receipt.

    Their identical copies go too, from every job in the store. Near copies are listed.

    \b
    Examples:
      mannerly takedown 'https://news.example/people/*' --dry-run
      mannerly takedown https://news.example/people/42 --reason "case 4711" > receipt.txt
      mannerly takedown news.example --reason "the owner's letter of 1 May"
    """
    from mannerly.store import open_store
    from mannerly.takedown import preview, take_down

    with open_store(store) as db:
        receipt = (preview if dry_run else take_down)(db, what, reason)
    if as_json:
        terminal.print_json([_as_json(receipt)])
    else:
        terminal.say("\n".join(_lines(receipt)), data=True)
    if receipt.trouble:
        raise StoreError(
            f"The pages are deleted and blocked, but the store's files are not yet clean. {receipt.trouble} "
            "Then run the same takedown again."
        )


def _lines(receipt: "Receipt") -> Iterator[str]:
    from mannerly.units import iso_time

    number, pattern, reason = receipt.takedown
    if number:
        yield f"Takedown {number} of {pattern}, at {iso_time(receipt.at)}"
        yield f"Reason: {reason}"
    else:
        yield f"Dry run of a takedown of {pattern}. Nothing was changed."
    bodies = counted(receipt.bodies, "stored body", "stored bodies")
    yield f"{'Erased' if number else 'It would erase'} {bodies}. The block is for good, and for every job."
    held = [
        f"{one.kind} of job {one.job} at {iso_time(one.made_at)}, {counted(one.pages, 'page')}: {one.place}"
        for one in receipt.deliveries
    ]
    sections = [
        ("URLs covered", receipt.urls, "none is in the store; if you expected some, check the spelling"),
        ("Identical copies", receipt.copies, "none"),
        ("Near copies, which are NOT erased, but stay out of corpora", receipt.near_copies, ""),
        ("Near copies may have been missed", receipt.unchecked, ""),
        ("Redirect targets that are NOT covered", receipt.redirects, ""),
        ("Exports and corpora that held them, which you must delete or make again", held, "none on record"),
        ("Where the content may remain", receipt.remains, ""),
    ]
    for heading, entries, if_none in sections:
        if entries or if_none:
            yield f"\n{heading}:"
            yield from (f"  {entry}" for entry in entries or [if_none])


def _as_json(receipt: "Receipt") -> dict[str, object]:
    from mannerly.units import iso_time

    return {
        "takedown": receipt.takedown.id or None,
        "pattern": receipt.takedown.pattern,
        "reason": receipt.takedown.reason,
        "at": iso_time(receipt.at),
        **{
            name: getattr(receipt, name)
            for name in ("urls", "copies", "near_copies", "unchecked", "bodies", "redirects")
        },
        "deliveries": [one._asdict() | {"made_at": iso_time(one.made_at)} for one in receipt.deliveries],
        "remains": receipt.remains,
    }
