"""`mannerly init` and `mannerly schema`: help with writing a job file."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from mannerly.cli import terminal
from mannerly.cli.inspect import asking
from mannerly.cli.options import Contact, Store, option, web_address
from mannerly.errors import UsageError


def init(
    url: Annotated[str | None, typer.Argument(metavar="[URL | FILE.warc.gz]", show_default=False)] = None,
    output: Annotated[Path, option("FILE", "Where to write it. Default: job.toml.", "--output", "-o")] = Path(
        "job.toml"
    ),
    contact: Contact = None,
    store: Store = None,
) -> None:
    """Write a commented job file.

    Given a URL, it inspects the site and uses what it finds.

    \b
    Example:
      mannerly init https://shop.example/products --contact me@example.org
    """
    from mannerly.export.atomic import check_place
    from mannerly.job.template import job_template
    from mannerly.parse.warc import is_list_name, is_warc_name
    from mannerly.preflight.draft import draft

    if output.suffix.lower() != ".toml":
        raise UsageError(f"A job file's name ends in .toml; {output} does not.")
    check_place(output)
    taken = UsageError(f"{output} exists already. Name another file with -o.")
    if output.exists():
        raise taken
    if url and (is_warc_name(url) or is_list_name(url)):
        text = job_template(url, contact=contact, kind="warc")
    elif url:
        with asking(url):
            text, remark = draft(web_address(url), contact, store)
        terminal.say(remark)
    else:
        text = job_template(contact=contact)
    try:
        with output.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise taken from None
    name = shlex.quote(str(output))
    terminal.say(
        f"Wrote {output}. Edit it, try it with `mannerly inspect {name}`, then: mannerly crawl {name}"
    )


def schema() -> None:
    """Print a JSON Schema of the job file, for an editor.

    \b
    Example:
      mannerly schema > job.schema.json
    Then start a job file with the line: #:schema ./job.schema.json
    """
    from mannerly.job import Job

    print(json.dumps(Job.model_json_schema(), indent=2))
