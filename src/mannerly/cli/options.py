"""Options that several commands share, and how they open the store."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mannerly.errors import UsageError

if TYPE_CHECKING:
    from mannerly.store import Database
    from mannerly.store.jobs import StoredJob


def option(metavar: str, description: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=description, show_default=False)


def switch(name: str, description: str) -> Any:
    return typer.Option(name, help=description)


Store = Annotated[
    str | None,
    option("FILE|URL", "An SQLite file or postgresql:// URL. Default: $MANNERLY_STORE, or ./mannerly.db."),
]
JobName = Annotated[str | None, option("NAME", "The job in the store. Default: the one run last.", "--job")]
AsJson = Annotated[bool, switch("--json", "Print JSON.")]
Contact = Annotated[
    str | None, option("EMAIL|URL", "Where a site can reach you. Default: $MANNERLY_CONTACT.")
]
Agent = Annotated[
    str | None, option("NAME", "Your name in the User-Agent and robots.txt. Default: mannerly.")
]
Rate = Annotated[str | None, option("RATE", "A ceiling per host: 5/s, 60/min. Default: 1/s.")]
Render = Annotated[bool, switch("--render", "Run a page's scripts in Chromium.")]
MaxSize = Annotated[str | None, option("SIZE", "The largest body. Default: 10MB.")]
MaxWait = Annotated[str, option("TIME", "The longest wait for a site's turn. Default: 30s.")]
Purpose = Annotated[str | None, option("PURPOSE", "train, eval, rag or search: obey opt-outs from it.")]
Workers = Annotated[int | None, option("N", "Fetching processes. Default: 1, or 1 per Dask worker.")]
Cluster = Annotated[str | None, option("ADDRESS", "Run the workers on this Dask scheduler.")]


@contextmanager
def stored_job(store: str | None, name: str | None) -> Iterator[tuple["Database", "StoredJob"]]:
    from mannerly.store import jobs, open_store

    with open_store(store) as db:
        yield db, jobs.find(db, name)


def store_to_name(given: str | None) -> str | None:
    """What a suggested command needs as --store to find the same store, if anything."""
    from mannerly.job.secrets import without_password
    from mannerly.store import locate

    return without_password(given) if given and given != locate() else None


def web_address(text: str, *, with_route: bool = False) -> str:
    from mannerly.parse import urls

    try:
        return urls.from_user(text) + (urls.route(text) if with_route else "")
    except ValueError as error:
        raise UsageError(f"{error}.") from None


def host_name(text: str) -> str:
    """A host as the store knows it: without its port and "www."."""
    from mannerly.parse import urls

    return urls.site(urls.host(web_address(text if "://" in text else f"http://{text}")))
