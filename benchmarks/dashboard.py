"""How quick the dashboard, the metrics and the reports are for a job of 10,000 hosts.

Run `python benchmarks/dashboard.py` for the figures in docs/performance.md. The store is filled by a real
crawl, through a loopback exit that answers for every host itself, and stopped with work queued at each.
"""

import argparse
import time
from collections.abc import Callable
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

from rig.output import scratch

import mannerly
from mannerly.dashboard.server import serving
from mannerly.dashboard.views import Views
from mannerly.report import html
from mannerly.report.files import job_report
from mannerly.report.host import host_page
from mannerly.store import audit, jobs, open_store
from support.sites import Site, page, text

REPEATS = 3
PATHS = ("cart", "a", "b", "c")
ROUTES = {
    "page": "/",
    "search for a URL": "/?why=http://shop-7.example/c",
    "/metrics": "/metrics",
}


def fill(store: str, hosts: int, folder: Path) -> None:
    """Each host's quota lets robots.txt and one page through, and leaves two queued."""
    with Site() as web:
        web.otherwise = lambda visit: (
            text("User-agent: *\nDisallow: /cart\n")
            if visit.target.endswith("/robots.txt")
            else page(visit.target)
        )
        urls = (f"http://shop-{number}.example/{path}\n" for number in range(hosts) for path in PATHS)
        (folder / "urls.txt").write_text("".join(urls))
        (job := folder / "shops.toml").write_text(f"""
            contact = "me@example.org"
            egress = [{{ name = "loopback", proxy = "{web.url}" }}]
            source = [{{ urls = "urls.txt", rate = "unlimited", quota = "1/day" }}]""")
        mannerly.crawl(job, store=store)


def get(url: str, route: str) -> bytes:
    connection = HTTPConnection(urlsplit(url).netloc)
    connection.request("GET", route)
    with connection.getresponse() as response:
        assert response.status == 200, response.read()
        return response.read()


def timed(make: Callable[[], bytes]) -> tuple[float, float, int]:
    wall, cpu = time.perf_counter(), time.process_time()
    size = len(make())
    return time.perf_counter() - wall, time.process_time() - cpu, size


def show(name: str, samples: list[tuple[float, float, int]]) -> None:
    wall, cpu, size = map(median, zip(*samples, strict=True))
    print(f"{name:28}{wall * 1000:8,.0f} ms{cpu * 1000:8,.0f} ms of CPU{size / 1000:6,.0f} kB")


def measure(store: str) -> None:
    with open_store(store) as db:
        for name, route in ROUTES.items():
            first, again = [], []
            for _ in range(REPEATS):
                with serving(Views(db, None, None), 0) as url:
                    for samples in (first, again):
                        samples.append(timed(lambda url=url, route=route: get(url, route)))
            show(f"{name}, first", first)
            show(f"{name}, again", again)
        reports = {
            "report": lambda: html.render(job_report(db, jobs.find(db), None)).encode(),
            "report --host": lambda: html.render(
                host_page(db, audit.Selection(host="shop-7.example"))
            ).encode(),
        }
        for name, make in reports.items():
            show(name, [timed(make) for _ in range(REPEATS)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=10_000)
    parser.add_argument("--store", help="a store to fill, or to use again; default: a temporary SQLite file")
    options = parser.parse_args()
    with scratch() as folder:
        store = options.store or str(folder / "mannerly.db")
        fill(store, options.hosts, folder)
        measure(store)


if __name__ == "__main__":
    main()
