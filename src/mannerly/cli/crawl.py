"""`mannerly crawl`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from mannerly.cli import json_log
from mannerly.cli.options import Agent, Cluster, Contact, MaxSize, Purpose, Store, Workers, option, switch
from mannerly.cli.terminal import INCOMPLETE, INTERRUPTED

_NOT_KEYS = ("start", "output", "store", "log_format")


def crawl(
    context: typer.Context,
    start: Annotated[
        list[str] | None, typer.Argument(metavar="[URL... | JOB.toml | FILE.warc.gz...]", show_default=False)
    ] = None,
    urls: Annotated[
        str | None, option("FILE", "A list of URLs: text, CSV, TSV or xlsx. - is standard input.")
    ] = None,
    urls_encoding: Annotated[
        str | None, option("NAME", "The list's encoding, like cp1250. Default: Unicode, or a guess.")
    ] = None,
    output: Annotated[
        Path | None, option("FILE", "Export the rows here at the end.", "--output", "-o")
    ] = None,
    store: Store = None,
    name: Annotated[
        str | None, option("NAME", "The job's name. Default: made from the file or the URLs.")
    ] = None,
    contact: Contact = None,
    agent: Agent = None,
    purpose: Purpose = None,
    follow: Annotated[list[str] | None, option("CSS", "The links to take. Default: all in scope.")] = None,
    next: Annotated[str | None, option("CSS", "A listing's next page, or none.")] = None,  # noqa: A002
    render: Annotated[bool | None, switch("--render", "Run each page's scripts in Chromium.")] = None,
    json: Annotated[
        str | None, option("JSON", "POST this to the start URLs. It must be safe to repeat.")
    ] = None,
    form: Annotated[list[str] | None, option("NAME=VALUE", "The same, for a field of a form.")] = None,
    hosts: Annotated[list[str] | None, option("GLOB", "Another host in scope, like *.shop.example.")] = None,
    include: Annotated[list[str] | None, option("GLOB", "Take only URLs like this, such as /docs/*.")] = None,
    exclude: Annotated[list[str] | None, option("GLOB", "Leave out URLs like this.")] = None,
    types: Annotated[
        list[str] | None, option("TYPE", "Keep downloads of this type, like application/pdf.")
    ] = None,
    depth: Annotated[int | None, option("N", "The most links away from the start.")] = None,
    max_pages: Annotated[int | None, option("N", "Stop when the job has this many pages.")] = None,
    max_pages_per_host: Annotated[int | None, option("N", "The most pages from one host.")] = None,
    match: Annotated[list[str] | None, option("GLOB", "The pages that give rows, like /product/*.")] = None,
    each: Annotated[str | None, option("CSS", "A row per match instead of per page.")] = None,
    fields: Annotated[
        list[str] | None, option("NAME=CSS", "A column, like name=h1 or price:number=.price.", "--field")
    ] = None,
    key: Annotated[str | None, option("FIELD", "Keep one row for each value of this field.")] = None,
    license: Annotated[str | None, option("SPDX", "The content's licence, for a corpus.")] = None,  # noqa: A002
    rate: Annotated[
        str | None, option("RATE", "A ceiling per host: 5/s, 60/min, unlimited. Default: 1/s.")
    ] = None,
    burst: Annotated[int | None, option("N", "Requests that may go at once after a rest.")] = None,
    per_host: Annotated[int | None, option("N", "Requests in flight per host. Default: 1.")] = None,
    quota: Annotated[
        str | None, option("RATE", "The most requests per host in any window: 10000/day.")
    ] = None,
    hours: Annotated[str | None, option("HOURS", "When to send: '01:00-06:00 Asia/Seoul'.")] = None,
    address_rate: Annotated[
        str | None, option("RATE", "A ceiling for hosts on one address. Default: 10/s.")
    ] = None,
    max_size: MaxSize = None,
    timeout: Annotated[str | None, option("TIME", "For a whole request. Default: 30s.")] = None,
    connect_timeout: Annotated[str | None, option("TIME", "For connecting. Default: 10s.")] = None,
    concurrency: Annotated[int | None, option("N", "Requests in flight per process. Default: 256.")] = None,
    workers: Workers = None,
    cluster: Cluster = None,
    revisit: Annotated[str | None, option("AGE", "Ask again for pages older than this, like 7d.")] = None,
    max_wait: Annotated[
        str | None, option("TIME", "End when nothing can be sent for so long. Default: 5m.")
    ] = None,
    max_time: Annotated[str | None, option("TIME", "End after so long.")] = None,
    tolerate: Annotated[
        str | None, option("SHARE", "Exit 0 although so many URLs are unfinished: 1%.")
    ] = None,
    log_format: Annotated[
        Literal["text", "json"], option("FORMAT", "text or json: how progress and messages are written.")
    ] = "text",
) -> None:
    """Collect pages; the same command resumes, or joins a run.

    \b
    Examples:
      mannerly crawl https://docs.python.org/3/ --contact me@example.org -o pages.jsonl
      mannerly crawl 'https://shop.example/products?page=1' --follow 'ul.products a' \\
          --match '/product/*' --field name=h1 --field price:number=.price -o prices.csv
      mannerly crawl job.toml --store postgresql://db/crawl --workers 8

    Exits 0 when complete, 3 when not, 2 on bad usage, 1 if the machine failed, and 130 if interrupted.
    """
    json_log.set_on(log_format == "json")
    keys = {flag: value for flag, value in context.params.items() if flag not in _NOT_KEYS}
    raise typer.Exit(run(start or [], keys, store, output))


def run(start: list[str], keys: dict[str, Any], store: str | None, output: Path | None) -> int:
    """Crawl with progress and a summary, and return the exit code."""
    from mannerly import api, arguments
    from mannerly.cli.progress import Progress
    from mannerly.cli.summary import emit_summary, show_summary
    from mannerly.crawler.stop import Stop

    settings, stop = arguments.settings_from(keys), Stop()
    job = arguments.job_from(start, keys, as_flags=True)
    progress = Progress(stop)
    summary = api.execute(job, settings, store, output, stop, progress.showing)
    if json_log.is_on():
        emit_summary(summary)
    else:
        show_summary(summary, progress, output)
    if summary.interrupted:
        return INTERRUPTED
    return 0 if summary.complete else INCOMPLETE
