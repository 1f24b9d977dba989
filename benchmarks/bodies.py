"""What a page costs the database and the bucket when bodies are kept in packs. It needs SeaweedFS."""

import argparse
import os
from contextlib import ExitStack

from breadth import crawl
from rig.database import Metered
from rig.hosts import Hosts
from rig.meter import MANNERLY, cost
from rig.output import heading, row, scratch

from support.seaweed import Seaweed


def measure(engine, bucket, hosts, pages_each):
    with ExitStack() as stack:
        folder, server = stack.enter_context(scratch()), stack.enter_context(Metered())
        url, prefix = server.new_database(), f"{engine}-{hosts}"
        store = folder / "store.db" if engine == "SQLite" else url

        def run(*command):
            if cost(*MANNERLY, *command, "--store", store, folder=folder).code:
                raise SystemExit((folder / "output.log").read_text()[-3000:])

        def meters():
            size, _, log = server.sizes(url)
            on_disk = sum(file.stat().st_size for file in folder.glob("store.db*"))
            return on_disk or size, log, server.cpu(), bucket.requests()["PUT"]

        run("bodies", f"s3://crawl/{prefix}")
        before = meters()
        with Hosts(hosts, pages_each) as web:
            spent = crawl(web, folder, "--store", store, "--rate", "unlimited", "--per-host", 4)
        pages = len(web.page_times())
        size, log, cpu, writes = ((b - a) / pages for a, b in zip(before, meters(), strict=True))
        packed = sum(one["size"] for one in bucket.bucket.list(prefix).collect()) / pages
        reads = bucket.requests()["GET"]
        run("export", "-o", "pages.warc")
        reads = bucket.requests()["GET"] - reads
    of_server = ("", "") if engine == "SQLite" else (f"{log / 1000:.1f}", f"{cpu * 1000:.2f}")
    row(
        *(engine, f"{hosts:,} x {pages_each}", f"{size / 1000:.2f}", f"{packed / 1000:.1f}"),
        *(f"{1 / writes:,.0f}", f"{pages / reads:.1f}", f"{spent.megabytes:.0f}", *of_server),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=20_000)
    parser.add_argument("--pages-each", type=int, nargs="+", default=[40, 5])
    options = parser.parse_args()
    heading(
        *("Store", "Hosts x pages", "Database KB a page", "Bucket KB a page", "Pages a write"),
        *("Pages a read, in an export", "Peak MB", "WAL KB a page", "PostgreSQL's CPU ms a page"),
    )
    with Seaweed() as bucket:
        os.environ |= bucket.environment
        for pages_each in options.pages_each:
            for engine in ("SQLite", "PostgreSQL"):
                measure(engine, bucket, options.pages // pages_each, pages_each)


if __name__ == "__main__":
    main()
