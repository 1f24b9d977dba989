"""Many small sites on loopback, each under one kind of limit, and their common log."""

import asyncio
import random
import threading
import time
from dataclasses import dataclass
from functools import partial

RETRY_AFTER = 2
THROTTLED_SHARE = 0.02


@dataclass(frozen=True)
class Kind:
    """What the job says of some sites, and what the judge holds it to."""

    name: str
    keys: str
    gap: float
    quota: tuple[int, float] | None = None
    robots: str = ""
    throttles: bool = False
    hosts_per_budget: int = 1
    in_flight: int = 1


KINDS = (
    Kind("paced", 'rate = "2/s"', gap=0.5),
    Kind("parallel", 'rate = "2/s"\nper_host = 3', gap=0.5, in_flight=3),
    Kind("delayed", 'rate = "unlimited"', gap=0.5, robots="Crawl-delay: 0.5\n"),
    Kind(
        "rationed", 'rate = "unlimited"\nper_host = 2\nquota = "6/3s"', gap=0.0, quota=(6, 3.0), in_flight=2
    ),
    Kind("touchy", 'rate = "2/s"', gap=0.5, throttles=True),
    Kind("partners", "", gap=0.25, quota=(10, 3.0), hosts_per_budget=2),
)
PARTNER_KEYS = 'rate = "4/s"\nquota = "10/3s"'


@dataclass
class Hit:
    at: float
    budget: str
    url: str
    status: int
    answered_at: float = 0.0


@dataclass
class Host:
    kind: Kind
    address: str
    budget: str
    url: str = ""


class Web:
    """Page n of a host links to 2n+1 and 2n+2, to a page of another host, and to one that robots.txt bars."""

    def __init__(self, hosts, pages_each, seed):
        self.hits, self.served = [], set()
        self.hosts = []
        for number in range(hosts):
            turn, index = divmod(number, len(KINDS))
            kind = KINDS[index]
            budget = f"{kind.name}-{turn // kind.hosts_per_budget}"
            self.hosts.append(Host(kind, f"127.0.{1 + number // 250}.{1 + number % 250}", budget))
        self._of_kind = {kind: [host for host in self.hosts if host.kind is kind] for kind in KINDS}
        self._pages_each, self._seed, self._throttled = pages_each, seed, set()
        self._runner, self._closing = asyncio.Runner(), asyncio.Event()

    def __enter__(self):
        self._servers = [self._runner.run(self._listen(host)) for host in self.hosts]
        self._thread = threading.Thread(target=self._runner.run, args=(self._serve(),))
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._runner.get_loop().call_soon_threadsafe(self._closing.set)
        self._thread.join()
        self._runner.close()

    @property
    def urls(self):
        return {self._url(host, number) for host in self.hosts for number in range(self._pages_each)}

    @property
    def leaves(self):
        """The pages that no other depends on to be found."""
        numbers = range(self._pages_each // 2, self._pages_each)
        return {self._url(host, number) for host in self.hosts for number in numbers}

    @property
    def kinds(self):
        """For each budget."""
        return {host.budget: host.kind for host in self.hosts}

    def job(self):
        tables = [
            f'[[source]]\nname = "{kind.name}"\nstart = {[f"{host.url}/" for host in hosts]}\n{kind.keys}'
            for kind, hosts in self._of_kind.items()
        ]
        for budget, kind in self.kinds.items():
            if kind.hosts_per_budget > 1:
                hosts = [host.address for host in self.hosts if host.budget == budget]
                tables.append(f"[budget.{budget}]\nhosts = {hosts}\n{PARTNER_KEYS}")
        return "\n".join(tables)

    async def _listen(self, host):
        server = await asyncio.start_server(partial(self._talk, host), host.address, 0)
        host.url = f"http://{host.address}:{server.sockets[0].getsockname()[1]}"
        return server

    async def _serve(self):
        await self._closing.wait()
        for server in self._servers:
            server.close()

    async def _talk(self, host, reader, writer):
        try:
            while True:
                path = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
                at, chance = time.time(), random.Random(f"{self._seed} {host.address} {path}")
                status, headers, body = self._answer(host, path, chance)
                self.hits.append(hit := Hit(at, host.budget, host.url + path, status))
                await asyncio.sleep(chance.uniform(0, 0.8 if host.kind.in_flight > 2 else 0.2))
                hit.answered_at = time.time()
                writer.write(
                    f"HTTP/1.1 {status} -\r\n{headers}Content-Length: {len(body)}\r\n\r\n{body}".encode()
                )
        except (asyncio.IncompleteReadError, OSError, asyncio.CancelledError):
            writer.close()

    def _answer(self, host, path, chance):
        url = host.url + path
        if path == "/robots.txt":
            return (
                200,
                "Content-Type: text/plain\r\n",
                f"User-agent: *\nDisallow: /private\n{host.kind.robots}",
            )
        if path.startswith("/private"):
            return 404, "", ""
        if chance.random() < THROTTLED_SHARE and host.kind.throttles and url not in self._throttled:
            self._throttled.add(url)
            return 429, f"Retry-After: {RETRY_AFTER}\r\n", ""
        number = int(path[1:] or 0)
        links = [self._url(host, n) for n in (2 * number + 1, 2 * number + 2) if n < self._pages_each]
        links += [self._url(chance.choice(self._of_kind[host.kind]), chance.randrange(self._pages_each))]
        anchors = "".join(f'<a href="{link}">on</a>' for link in [*links, "/private"])
        self.served.add(url)
        return 200, "Content-Type: text/html\r\n", f"<title>{url}</title>{anchors}"

    def _url(self, host, number):
        return f"{host.url}/{number or ''}"
