"""The learnt pace in real crawls, judged from the servers' logs.

Run `python benchmarks/learnt_pace.py` for the table in docs/pace.md. It needs nginx, a quiet machine
and under 4 minutes. Each crawl is a process with a new store and no ceiling, on loopback, beside the others.
"""

import argparse
import asyncio
import os
import time
from collections.abc import Callable, Iterable
from contextlib import AsyncExitStack
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from typing import NamedTuple

from pace_simulation import LIMITERS, Limiter
from rig.meter import MANNERLY
from rig.output import heading, row, scratch

from support.servers import Nginx

PAGE = b"<!doctype html><title>A page</title>"
HEAD = b"HTTP/1.1 %d X\r\nContent-Type: text/html\r\nContent-Length: %d\r\n"
OWN_SERVERS = {
    "Fixed window, 1 s": b"Retry-After: 1\r\n",
    "Sliding window, 2 s": b"",
    "Token bucket, 1.7 s deep": b"Retry-After: 1\r\n",
}
"""Limiters of the simulation, with what each adds to its 429."""
NGINX_SERVERS = {
    "nginx, no burst, 429": "limit_req zone=all; limit_req_status 429;",
    "nginx, no burst, 503": "limit_req zone=all;",
}
SHORT_SERVERS = {
    "nginx, burst 5, 429": "limit_req zone=all burst=5 nodelay; limit_req_status 429;",
    "nginx, burst 5, 503": "limit_req zone=all burst=5 nodelay;",
}
OWN_RATE = 12
SHORT_RATE, SHORT_PAGES, SHORT_CRAWLS = 20, 500, 2
STAGGER = 0.7
"""Seconds between two crawls' starts, which would otherwise wait for a core."""

Log = list[tuple[float, int]]
"""The time and status of each request for a page."""


class Site(NamedTuple):
    url: str
    log: Callable[[], Log]


class Limited(asyncio.Protocol):
    def __init__(self, serves: Limiter, refusal_headers: bytes, log: Log) -> None:
        self._serves, self._refusal_headers, self._log = serves, refusal_headers, log
        self._request = b""

    def connection_made(self, transport: asyncio.Transport) -> None:
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        self._request += data
        if self._request.endswith(b"\r\n\r\n"):
            status, self._request = self._status(), b""
            extra = self._refusal_headers if status == 429 else b""
            self._transport.write(HEAD % (status, len(PAGE)) + extra + b"\r\n" + PAGE)

    def _status(self) -> int:
        if not self._request.startswith(b"GET /p/"):
            return 404
        status = 200 if self._serves(now := time.time()) else 429
        self._log.append((now, status))
        return status


async def own_site(stack: AsyncExitStack, name: str, rate: int) -> Site:
    log: Log = []
    protocol = partial(Limited, LIMITERS[name](rate), OWN_SERVERS[name], log)
    server = await asyncio.get_running_loop().create_server(protocol, "127.0.0.1", 0)
    stack.callback(server.close)
    return Site(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", log.copy)


def nginx_site(stack: AsyncExitStack, directives: str, rate: int, root: Path) -> Site:
    zone = f"limit_req_zone $server_port zone=all:1m rate={rate}r/s;"
    pages = f"location /p/ {{ {directives} try_files /page.html =404; }}"
    nginx = stack.enter_context(Nginx(root, http=zone, server=pages))
    return Site(nginx.url, lambda: [(at, status) for at, status, path in nginx.log if path.startswith("/p/")])


async def crawl(site: Site, rate: int, pages: int, place: int, runs: int = 1) -> list[Log]:
    """Each run has new URLs, and the same store."""
    await asyncio.sleep(place * STAGGER)
    logs = []
    with scratch() as folder:
        for run in range(runs):
            (folder / "urls.txt").write_text("".join(f"{site.url}/p/{run}/{n}\n" for n in range(pages)))
            flags = ["--urls", "urls.txt", "--store", "store.db", "--rate", "unlimited"]
            flags += ["--max-time", f"{pages / rate + 20:.0f}s"]
            process = await asyncio.create_subprocess_exec(
                *MANNERLY, "crawl", *flags, cwd=folder, stderr=asyncio.subprocess.PIPE
            )
            _, said = await process.communicate()
            if process.returncode not in (0, 3):  # 3: it ran out of time
                raise RuntimeError(said.decode())
            logs.append(site.log()[sum(map(len, logs)) :])
    return logs


def shares(logs: Iterable[Log], rate: int) -> str:
    """The median shares of the limit reached and of requests refused."""
    reached, refused = [], []
    for log in logs:
        served = sum(status == 200 for _, status in log)
        reached.append((served - 1) / (log[-1][0] - log[0][0]) / rate)
        refused.append(1 - served / len(log))
    return f"{median(reached):.0%}, {median(refused):.1%}"


async def short_crawls(root: Path) -> None:
    async with AsyncExitStack() as stack:
        names = [name for name in SHORT_SERVERS for _ in range(SHORT_CRAWLS)]
        sites = [nginx_site(stack, SHORT_SERVERS[name], SHORT_RATE, root) for name in names]
        crawls = (crawl(site, SHORT_RATE, SHORT_PAGES, place, runs=2) for place, site in enumerate(sites))
        found = list(zip(names, await asyncio.gather(*crawls), strict=True))
    heading(f"{SHORT_PAGES} pages at {SHORT_RATE}/s", "First run", "Next run")
    for name in SHORT_SERVERS:
        by_run = zip(*(logs for other, logs in found if other == name), strict=True)
        row(name, *(shares(logs, SHORT_RATE) for logs in by_run))


async def long_crawls(root: Path, cases: list[tuple[str, int]], seconds: int) -> None:
    async with AsyncExitStack() as stack:
        sites = {
            (name, rate): await own_site(stack, name, rate)
            if name in OWN_SERVERS
            else nginx_site(stack, NGINX_SERVERS[name], rate, root)
            for name, rate in cases
        }
        crawls = (crawl(site, rate, rate * seconds, n) for n, ((_, rate), site) in enumerate(sites.items()))
        found = await asyncio.gather(*crawls)
    heading(f"{seconds} seconds' worth of pages", "Limit", "Whole run", "Second half")
    for (name, rate), [log] in zip(cases, found, strict=True):
        row(name, f"{rate}/s", shares([log], rate), shares([log[len(log) // 2 :]], rate))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rates", type=int, nargs="+", default=[12, 50], help="nginx's limits, a second")
    parser.add_argument("--seconds", type=int, default=120, help="a long crawl's pages, in seconds' worth")
    parser.add_argument("--only", choices=["short", "nginx"], help="the short crawls, or nginx's long ones")
    options = parser.parse_args()
    with scratch() as root:
        (root / "page.html").write_bytes(PAGE)
        if options.only != "nginx":
            asyncio.run(short_crawls(root))
        if options.only != "short":
            cases = [] if options.only else [(name, OWN_RATE) for name in OWN_SERVERS]
            cases += [(name, rate) for rate, name in product(options.rates, NGINX_SERVERS)]
            asyncio.run(long_crawls(root, cases, options.seconds))
    print(f"\nLoad average: {os.getloadavg()[1]:.1f}")


if __name__ == "__main__":
    main()
