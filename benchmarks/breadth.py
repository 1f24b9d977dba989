"""Pages a second over many hosts at the default pace, and the gaps that their server saw."""

import argparse
import json
from itertools import pairwise

from rig.hosts import Hosts
from rig.meter import MANNERLY, cost
from rig.output import heading, row, scratch

PAGES_EACH = 4
OPEN_FILES = {10_000: 1024, 200: 128}
"""By the number of hosts. With many, the CPU sets the pace; with few, the gate does."""
SHORT = 0.95
"""A gap below this is short. The server's stamp is late by as long as the server waits for a core."""


def crawl(web, folder, *flags, **options):
    """The dead hosts leave the run incomplete, so it ends when only they are left."""
    job = f'address_rate = "unlimited"\ntimeout = "5s"\n[[source]]\nstart = {json.dumps(web.starts)}\n'
    (folder / "job.toml").write_text(job)
    spent = cost(*MANNERLY, "crawl", "job.toml", "--max-wait", "4s", *flags, folder=folder, **options)
    if spent.code != 3:
        raise SystemExit((folder / "output.log").read_text()[-3000:])
    return spent


def rate(web):
    """Over the middle four fifths of the pages: robots.txt fills the start, and slow hosts the end."""
    times = web.page_times()
    middle = times[len(times) // 10 : -len(times) // 10]
    return len(middle) / (middle[-1] - middle[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, nargs="+", default=list(OPEN_FILES), choices=OPEN_FILES)
    heading("Hosts", "Open files", "Pages", "Pages a second", "Smallest gap", "Short gaps", "Peak MB")
    for hosts in parser.parse_args().hosts:
        with Hosts(hosts, PAGES_EACH) as web, scratch() as folder:
            spent = crawl(web, folder, caps={"NOFILE": OPEN_FILES[hosts]})
        gaps = [b[0] - a[0] for visits in web.results.values() for a, b in pairwise(visits)]
        row(
            *(f"{hosts:,}", f"{OPEN_FILES[hosts]:,}"),
            *(f"{len(web.page_times()):,} of {web.pages:,}", f"{rate(web):.0f}"),
            f"{min(gaps):.3f} s",
            *(f"{sum(gap < SHORT for gap in gaps)} of {len(gaps):,}", f"{spent.megabytes:.0f}"),
        )


if __name__ == "__main__":
    main()
