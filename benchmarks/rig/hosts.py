"""Thousands of small sites under .localhost, served by one process. Some are slow, and some are dead."""

import asyncio
import multiprocessing
import resource
import socket
import time
from collections import defaultdict
from itertools import count

from rig import pages
from support.servers import free_port

LATENCY, SLOW_LATENCY = 0.1, 3.0
SLOW, REFUSING, SILENT = 1, 2, 3
"""Of every hundred hosts, the one that has each fault."""


class Hosts:
    """Each has `pages_each` pages of 30 KB. After the `with`, `arrivals` has each host's requests."""

    def __init__(self, hosts, pages_each):
        self._hosts, self._pages_each, self._dead_port = hosts, pages_each, free_port()

    def __enter__(self):
        self._pipe, theirs = multiprocessing.Pipe()
        self._process = multiprocessing.Process(target=_serve, args=(theirs, self._pages_each), daemon=True)
        self._process.start()
        self._port = self._pipe.recv()
        return self

    def __exit__(self, *_):
        self._pipe.send("stop")
        self.results = self._pipe.recv()
        self._process.join()

    @property
    def starts(self):
        ports = [self._dead_port if host % 100 == REFUSING else self._port for host in range(self._hosts)]
        return [f"http://h{host}.localhost:{port}{pages.path(0)}" for host, port in enumerate(ports)]

    @property
    def pages(self):
        return self._pages_each * sum(host % 100 not in (REFUSING, SILENT) for host in range(self._hosts))

    def page_times(self):
        return sorted(at for visits in self.results.values() for at, is_page in visits if is_page)


class _Connection(asyncio.Protocol):
    def __init__(self, bodies, results, serials):
        self._bodies, self._results, self._serials = bodies, results, serials

    def connection_made(self, transport):
        self._transport = transport

    def data_received(self, request):
        at, target = time.time(), request.split(b" ", 2)[1].decode()
        host = int(request.partition(b"Host: h")[2].partition(b".")[0])
        self._results[host].append((at, target in self._bodies))
        if host % 100 != SILENT:
            delay = SLOW_LATENCY if host % 100 == SLOW else LATENCY
            asyncio.get_running_loop().call_later(delay, self._answer, host, target)

    def _answer(self, host, target):
        kind, body = b"plain", b"User-agent: *\nDisallow: /private/%d/\n" % host
        if target in self._bodies:  # each differs, or the store would keep one copy
            kind, body = b"html", self._bodies[target] + b"<!-- %d -->" % next(self._serials)
        head = b"HTTP/1.1 200 OK\r\nContent-Type: text/%s\r\nContent-Length: %d\r\n\r\n" % (kind, len(body))
        if not self._transport.is_closing():
            self._transport.write(head + body)


def _serve(pipe, pages_each):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    bodies = {pages.path(number): pages.page(number, pages_each).encode() for number in range(pages_each)}
    results, serials = defaultdict(list), count()

    async def serve():
        loop, listener = asyncio.get_running_loop(), socket.create_server(("127.0.0.1", 0))
        await loop.create_server(lambda: _Connection(bodies, results, serials), sock=listener, backlog=4096)
        pipe.send(listener.getsockname()[1])
        await asyncio.to_thread(pipe.recv)

    asyncio.run(serve())
    pipe.send(results)
