"""`mannerly demo`."""

import tempfile
import time
from collections import Counter
from contextlib import chdir
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mannerly.cli import terminal
from mannerly.cli.options import option, switch
from mannerly.errors import UsageError

if TYPE_CHECKING:
    from mannerly.practice import Shop


def demo(
    serve: Annotated[bool, switch("--serve", "Only serve the shop, until Ctrl-C.")] = False,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="The shop's port.", show_default=False)
    ] = 0,
    crawl_delay: Annotated[
        float | None, option("SECONDS", "Put a Crawl-delay in the shop's robots.txt.")
    ] = None,
) -> None:
    """Collect a practice shop, and show what its own log recorded.

    \b
    Examples:
      mannerly demo
      mannerly demo --serve --port 8000
    """
    from mannerly.practice.shop import PAGES_PER_SECOND, Shop

    if crawl_delay is not None and not 0 < crawl_delay <= 60:
        raise UsageError("--crawl-delay must be more than 0 and at most 60 seconds.")
    with Shop(crawl_delay, port) as shop:
        offer = f"It has {len(shop.products)} products, and allows {PAGES_PER_SECOND} requests a second."
        terminal.say(f"The practice shop is at {shop.url}. {offer}\n")
        terminal.say(f"$ mannerly init {shop.url}/products", "cyan")
        if not serve:
            raise typer.Exit(_collect(shop))
        terminal.say("Try that in another terminal. Ctrl-C closes the shop.")
        while True:
            time.sleep(1)


def _collect(shop: "Shop") -> int:
    from mannerly.cli.crawl import run
    from mannerly.cli.init import init

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        store = "mannerly.db"  # named, so that $MANNERLY_STORE is left alone
        init(f"{shop.url}/products", store=store)
        shop.log.clear()
        terminal.say("\n$ mannerly crawl job.toml --rate 5/s -o rows.csv", "cyan")
        if code := run(["job.toml"], {"rate": "5/s"}, store, Path("rows.csv")):
            return code
    terminal.say("\nThe shop's own log of that crawl:", "bold", data=True)
    terminal.show(terminal.table(["", ""], _log_in_figures(shop)), data=True)
    terminal.say("\nThe demo kept no files. Next: mannerly init URL, for a site of your own.")
    return 0


def _log_in_figures(shop: "Shop") -> list[tuple[int, str]]:
    pages = [visit for visit in shop.log if visit.target != "/robots.txt"]
    shortest = min(later.at - earlier.at for earlier, later in pairwise(shop.log))
    return [
        (len(shop.log) - len(pages), "request for robots.txt, before any page"),
        (len(pages), f"page requests, at least {shortest:.2f} s apart"),
        (max(Counter(int(visit.at) for visit in pages).values()), "in its busiest second"),
        (sum(visit.status == 429 for visit in pages), "refused with 429"),
        (sum(visit.target.startswith("/cart") for visit in pages), "for /cart, which robots.txt disallows"),
    ]
