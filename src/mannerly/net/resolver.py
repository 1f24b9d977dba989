"""Names to addresses, through the system's resolver, with bounded look-ups and a bounded cache."""

import asyncio
import socket
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

from mannerly.model import Fault
from mannerly.net.faults import Failed, explain_os_error

MAX_LOOK_UPS = 32
MAX_NAMES = 20_000
MAX_ADDRESSES = 4  # of each family
KEEP_SECONDS = 300.0
KEEP_MISSING_SECONDS = 10.0

PROVEN_NAMES = 3

_MISSING = {socket.EAI_NONAME, getattr(socket, "EAI_NODATA", socket.EAI_NONAME)}


class Resolver:
    def __init__(self, served: Iterable[str] = ()) -> None:
        """`served` are hosts that have answered before."""
        self._proven = deque((host for host in served if not _without_dns(host)), PROVEN_NAMES)
        self._known: OrderedDict[str, tuple[float, tuple[str, ...]]] = OrderedDict()
        self._asked: dict[str, asyncio.Future[tuple[str, ...]]] = {}
        self._slots = asyncio.Semaphore(MAX_LOOK_UPS)

    async def addresses(self, host: str) -> tuple[str, ...]:
        """At least one address, best first."""
        found = _without_dns(host) or await self._by_dns(host)
        if not found:
            raise Failed(Fault.NO_SUCH_HOST, f"no such host: {host}")
        return found

    def close(self) -> None:
        for asked in self._asked.values():
            asked.cancel()

    async def _by_dns(self, host: str) -> tuple[str, ...]:
        until, found = self._known.get(host, (0.0, ()))
        if until > time.monotonic():
            return found
        if host not in self._asked:
            self._asked[host] = asyncio.create_task(self._checked(host))
            self._asked[host].add_done_callback(partial(self._remember, host))
        return await asyncio.shield(self._asked[host])  # one caller's time-out must not fail the others

    async def _checked(self, host: str) -> tuple[str, ...]:
        """A failure is the host's own only if a name that had an address still has one."""
        try:
            found = await self._on_a_thread(host)
        except Failed as failure:
            if failure.fault is Fault.NO_RESOLVER and await self._is_working():
                raise Failed(Fault.TIMEOUT, str(failure)) from None
            raise
        if found and host not in self._proven:
            self._proven.append(host)
        elif not found and self._proven and not await self._is_working():
            raise Failed(Fault.NO_RESOLVER, f"the DNS resolver knows neither {host} nor names that it knew")
        return found

    async def _is_working(self) -> bool:
        for host in [*self._proven]:
            with suppress(Failed):
                if await self._on_a_thread(host):
                    return True
        return False

    async def _on_a_thread(self, host: str) -> tuple[str, ...]:
        """Not an executor's: that holds up the exit, and takes no work once the main thread has ended."""
        found: Future[tuple[str, ...]] = Future()

        def look_up() -> None:
            if found.set_running_or_notify_cancel():
                try:
                    found.set_result(_look_up(host))
                except Exception as error:
                    found.set_exception(error)

        async with self._slots:
            threading.Thread(target=look_up, name="mannerly-dns", daemon=True).start()
            return await asyncio.wrap_future(found)

    def _remember(self, host: str, asked: asyncio.Future[tuple[str, ...]]) -> None:
        del self._asked[host]
        if asked.cancelled() or asked.exception():
            return
        if not ((found := asked.result()) or self._proven):  # the resolver may just be offline
            return
        self._known[host] = time.monotonic() + (KEEP_SECONDS if found else KEEP_MISSING_SECONDS), found
        self._known.move_to_end(host)
        if len(self._known) > MAX_NAMES:
            self._known.popitem(last=False)


def family(address: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def _without_dns(host: str) -> tuple[str, ...]:
    name = host.strip("[]").removesuffix(".")
    if name == "localhost":
        return ("127.0.0.1", "::1")
    if name.endswith(".localhost"):  # RFC 6761 §6.3
        return ("127.0.0.1",)
    try:
        socket.inet_pton(family(name), name)
    except OSError:
        return ()
    return (name,)


def _look_up(host: str) -> tuple[str, ...]:
    try:
        try:
            records = socket.getaddrinfo(host.encode(), None, type=socket.SOCK_STREAM)
        except socket.gaierror as error:
            socket.socket().close()  # a resolver that could open no socket also says "no such name"
            if error.errno in _MISSING:
                return ()
            raise Failed(Fault.NO_RESOLVER, f"the DNS resolver gave no answer for {host}") from None
    except OSError as error:
        raise explain_os_error(error) from None
    found = list(dict.fromkeys(str(record[4][0]) for record in records))
    kept = {kind: [a for a in found if family(a) == kind][:MAX_ADDRESSES] for kind in set(map(family, found))}
    return tuple(address for address in found if address in kept[family(address)])
