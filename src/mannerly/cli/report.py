"""`mannerly report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from mannerly.cli import terminal
from mannerly.cli.options import Store, host_name, option, store_to_name, stored_job

if TYPE_CHECKING:
    from mannerly.report.parts import ReportPage


def report(
    output: Annotated[
        Path | None, option("FILE", "An .html or .md file. Default: print Markdown.", "--output", "-o")
    ] = None,
    host: Annotated[str | None, option("NAME", "Write the version for this site's operator.")] = None,
    job: Annotated[
        str | None, option("NAME", "The job. Default: the one run last; with --host, every job.")
    ] = None,
    store: Store = None,
) -> None:
    """Write a report of a job, or one for a site's operator.

    \b
    Examples:
      mannerly report -o report.html
      mannerly report --host shop.example -o for-the-shop.html
    """
    from mannerly.report import files, markdown

    def make() -> "ReportPage":
        return _of_job(store, job) if host is None else _of_host(store, job, host_name(host))

    if output is None:
        terminal.say(markdown.render(make()).rstrip(), data=True)
    else:
        files.write(output, make)
        terminal.say(f"Wrote {output}.")


def _of_job(store: str | None, job: str | None) -> "ReportPage":
    from mannerly.report.files import job_report

    with stored_job(store, job) as (db, stored):
        return job_report(db, stored, store_to_name(store))


def _of_host(store: str | None, job: str | None, host: str) -> "ReportPage":
    from mannerly.report.host import host_page
    from mannerly.store import audit, open_store
    from mannerly.store.database import storable

    with open_store(store) as db:
        return host_page(db, audit.Selection(job and storable(job), host))
