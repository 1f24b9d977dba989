"""`mannerly init`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mannerly.cli import terminal
from mannerly.cli.inspect import INSPECTING
from mannerly.cli.options import Contact, Store, option, web_address
from mannerly.errors import UsageError

if TYPE_CHECKING:
    from mannerly.preflight.draft import Draft

MOST_ROWS = 3
MOST_FIELDS = 25
WIDEST_CELL = 28


def init(
    url: Annotated[str | None, typer.Argument(metavar="[URL | FILE.warc.gz]", show_default=False)] = None,
    output: Annotated[Path, option("FILE", "Where to write it. Default: job.toml.", "--output", "-o")] = Path(
        "job.toml"
    ),
    example: Annotated[
        list[str] | None, option("NAME=VALUE", "A column, and its value for the first item. May be repeated.")
    ] = None,
    contact: Contact = None,
    store: Store = None,
) -> None:
    """Write a job file, with the items and fields that it finds.

    Given a URL, it looks at a few pages, and shows the first rows.

    \b
    Examples:
      mannerly init https://shop.example/teas --contact me@example.org
      mannerly init https://shop.example/teas --example 'name=Assam' --example 'price=£7.50'
    """
    from mannerly.export.atomic import check_place
    from mannerly.job.template import job_template
    from mannerly.parse.warc import is_list_name, is_warc_name
    from mannerly.preflight.draft import draft
    from mannerly.preflight.infer.examples import parse_examples

    examples = parse_examples(example or ())
    is_archive = url and (is_warc_name(url) or is_list_name(url))
    if examples and (is_archive or not url):
        raise UsageError("--example needs the URL of a page that shows its value.")
    if output.suffix.lower() != ".toml":
        raise UsageError(f"A job file's name ends in .toml; {output} does not.")
    check_place(output)
    taken = UsageError(f"{output} exists already. Name another file with -o.")
    if output.exists():
        raise taken
    is_tried = False
    if url and is_archive:
        text = job_template(url, contact=contact, kind="warc")
    elif url:
        with terminal.spinner(INSPECTING.format(url)):
            drafted = draft(web_address(url, with_route=True), contact, store, examples)
        text, is_tried = drafted.text, bool(drafted.trial and not drafted.cautions)
        _show(drafted)
    else:
        text = job_template(contact=contact)
    try:
        with output.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise taken from None
    name = shlex.quote(str(output))
    step = "Next" if is_tried else f"Edit it, try it with `mannerly inspect {name}`, then"
    terminal.say(f"Wrote {output}. {step}: mannerly crawl {name} -o rows.csv")


def _show(drafted: "Draft") -> None:
    """The rows stand side by side, since a page has more fields than a line has room for."""
    from mannerly.parse.fields import ROW_COLUMNS

    terminal.say("\n".join(drafted.remarks))
    if rows := drafted.trial.rows[:MOST_ROWS] if drafted.trial else []:
        names = [*dict.fromkeys(name for row in rows for name in row if name not in ROW_COLUMNS)]
        lines = [
            [f"  {name}", *(terminal.cell(row.get(name), WIDEST_CELL) for row in rows)] for name in names
        ]
        terminal.say("")
        terminal.show(terminal.table([""] * (len(rows) + 1), lines[:MOST_FIELDS]), data=True)
        terminal.say(f"  and {len(names) - MOST_FIELDS:,} more columns\n" if names[MOST_FIELDS:] else "")
    for caution in drafted.cautions:
        terminal.say(caution, "yellow")
