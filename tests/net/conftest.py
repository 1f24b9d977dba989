import asyncio
import socket
from types import SimpleNamespace

import pytest

from mannerly.net.http.transport import HttpTransport
from mannerly.net.transport import Request, SendGuard


class Driver:
    """A transport for tests that are not async. `left` counts the requests that went on to a site."""

    def __init__(self, runner, **settings):
        usual = {"user_agent": "mannerly/test", "timeout": 10, "connect_timeout": 10, "concurrency": 8}
        self.transport = HttpTransport(**usual | settings)
        self.run = runner.run
        self.left = 0

    def request(self, url, *, may_leave=lambda: True, has_left=None, **details):
        guard = SendGuard(may_leave, has_left or self._count)
        usual = {"headers": {}, "max_size": 1_000_000, "guard": guard, "may_be_private": True}
        return Request(url, **usual | details)

    def __call__(self, url, **details):
        return self.run(self.transport.fetch(self.request(url, **details)))

    def together(self, urls, **details):
        async def all_of_them():
            return await asyncio.gather(*(self.transport.fetch(self.request(url, **details)) for url in urls))

        return self.run(all_of_them())

    def _count(self, _transit):
        self.left += 1


@pytest.fixture
def new_fetch():
    """`new_fetch(**settings)` makes a Driver. An error that reaches the event loop fails the test."""
    drivers, errors = [], []
    with asyncio.Runner() as runner:
        runner.get_loop().set_exception_handler(lambda _, context: errors.append(context))

        def make(**settings):
            drivers.append(Driver(runner, **settings))
            return drivers[-1]

        yield make
        for driver in drivers:
            runner.run(driver.transport.__aexit__())
    assert errors == []


@pytest.fixture
def fetch(new_fetch):
    return new_fetch()


@pytest.fixture(autouse=True)
def dns(monkeypatch):
    """Stands in for the system's resolver: `names` maps a name to addresses, or to an error."""
    dns = SimpleNamespace(names={}, asked=[])

    def getaddrinfo(host, port, *_, **__):
        name = host.decode() if isinstance(host, bytes) else host
        if name.startswith("127."):
            found = [name]
        else:
            dns.asked.append(name)
            found = dns.names.get(name, socket.gaierror(socket.EAI_NONAME, "unknown"))
        if isinstance(found, Exception):
            raise found
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port or 0)) for address in found]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return dns
