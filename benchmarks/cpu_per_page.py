"""CPU time per page, beside the peers, on three sites behind nginx, and from URL to Markdown.

It needs nginx, and Debian's python3.11-doc. The peers are installed in .venv/peers.
"""

import argparse
import statistics
from contextlib import contextmanager
from pathlib import Path

import trustme
from rig import chart, crawlers, pages
from rig.meter import MANNERLY, cost
from rig.output import heading, lines_in, row, scratch

from support.servers import Nginx, free_port

PAGES = 5000
LONG_RUN = 30
"""A run of this many CPU seconds is not repeated."""
DOCS = Path("/usr/share/doc/python3.11/html")

CRAWLERS = {
    "Mannerly": lambda url: crawlers.mannerly(url, *crawlers.FLAT_OUT),
    "Scrapy": lambda url: crawlers.scrapy(url, "usual"),
    "Scrapy, tuned": lambda url: crawlers.scrapy(url, "tuned"),
    "Crawlee": lambda url: crawlers.crawlee(url, "usual"),
    "Bare loop": crawlers.bare_loop,
}
TRIALS = {
    "plain": CRAWLERS,
    "tls": {name: CRAWLERS[name] for name in ("Mannerly", "Scrapy, tuned")},
    "docs": CRAWLERS,
    "markdown": {
        "Mannerly": crawlers.mannerly_markdown,
        "Scrapy": lambda url: crawlers.scrapy(url, "markdown"),
    },
}


@contextmanager
def sites():
    """The start URL of each site, and the variables that a crawler needs to trust the one with TLS."""
    with scratch() as folder:
        pages.write_site(folder / "site", PAGES)
        authority, port, key = trustme.CA(), free_port(), folder / "server.pem"
        authority.cert_pem.write_to_path(folder / "ca.pem")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(key)
        tls = f"listen 127.0.0.1:{port} ssl; ssl_certificate {key}; ssl_certificate_key {key};"
        with Nginx(folder / "site", server=tls) as made, Nginx(DOCS) as docs:
            starts = {
                "plain": made.url + pages.path(0),
                "tls": f"https://127.0.0.1:{port}{pages.path(0)}",
                **dict.fromkeys(("docs", "markdown"), f"{docs.url}/index.html"),
            }
            yield starts, {"SSL_CERT_FILE": str(folder / "ca.pem")}


def once(command, variables):
    with scratch() as folder:
        spent = cost(*command, folder=folder, **variables)
        if spent.code or not (rows := lines_in(folder / crawlers.ROWS)):
            raise SystemExit((folder / "output.log").read_text()[-3000:])
        return rows, spent.cpu / rows * 1000, spent.megabytes, spent.cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", nargs="+", default=list(TRIALS), choices=TRIALS)
    parser.add_argument("--crawlers", nargs="+", default=list(CRAWLERS), choices=CRAWLERS)
    parser.add_argument("--runs", type=int, default=3, help="the median is taken")
    parser.add_argument("--chart", type=Path, help="draw the plain site's figures in this SVG file")
    options, drawn = parser.parse_args(), {}
    heading("Site", "Crawler", "Rows", "CPU ms a page", "Each run", "Times the first's", "Peak MB")
    with sites() as (starts, variables):
        for site in options.sites:
            runs = {name: [] for name in options.crawlers if name in TRIALS[site]}
            for name in [*runs] * options.runs:
                if not runs[name] or runs[name][0][-1] < LONG_RUN:
                    runs[name].append(once(TRIALS[site][name](starts[site]), variables))
            first = None
            for name, results in runs.items():
                rows, ms, megabytes, _ = map(statistics.median, zip(*results, strict=True))
                first, each = first or ms, ", ".join(f"{result[1]:.1f}" for result in results)
                row(site, name, f"{rows:,.0f}", f"{ms:.1f}", each, f"{ms / first:.1f}", f"{megabytes:.0f}")
                drawn.setdefault(name, ms)
    with scratch() as folder:
        helps = [cost(*MANNERLY, "--help", folder=folder).seconds for _ in range(5)]
    print(f"\n`mannerly --help` takes {statistics.median(helps):.2f} s.")
    if options.chart:
        title = f"CPU time per page: {PAGES:,} pages of 30 KB, 50 links each"
        options.chart.write_text(chart.bars(title, drawn, marked="Mannerly", unit="ms"))


if __name__ == "__main__":
    main()
