"""The practice shop's server, its rate limit and its own log of visits."""

import socket
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, Self

from mannerly.errors import UsageError
from mannerly.practice import pages
from mannerly.practice.pages import PRODUCTS

PAGES_PER_SECOND = 5
WORK_SECONDS = 0.05

_START = "/products?page=1"
_HTML = {"Content-Type": "text/html; charset=utf-8"}
_JSON = {"Content-Type": "application/json"}


@dataclass(frozen=True, slots=True)
class Visit:
    at: float
    """When the request arrived, in seconds since the epoch."""
    target: str
    status: int


class Shop:
    """`with Shop() as shop:` serves on 127.0.0.1, in a thread. Port 0 takes any free one."""

    products = PRODUCTS

    def __init__(self, crawl_delay: float | None = None, port: int = 0) -> None:
        self.crawl_delay, self.port = crawl_delay, port
        self.log: list[Visit] = []
        self._pages = pages.catalogue() | pages.api()
        self._lock = threading.Lock()
        self._second = self._asked_this_second = 0

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def start_url(self) -> str:
        return self.url + _START

    def __enter__(self) -> Self:
        try:
            self._server = _Server(self)
        except (OSError, OverflowError) as error:
            reason = getattr(error, "strerror", "there is no such port")
            raise UsageError(
                f"The shop cannot listen on port {self.port}: {reason}. Choose another."
            ) from None
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def serve(self, target: str) -> tuple[int, dict[str, str], str]:
        """The status, headers and body for one visit."""
        with self._lock:
            now = time.time()
            status, headers, body = self._decide(target, now)
            self.log.append(Visit(now, target, status))
        if status == 200 and target in self._pages:
            time.sleep(WORK_SECONDS)
        return status, headers, body

    def _decide(self, target: str, now: float) -> tuple[int, dict[str, str], str]:
        if target == "/robots.txt":
            return 200, {"Content-Type": "text/plain; charset=utf-8"}, pages.robots_txt(self.crawl_delay)
        if target == "/":
            return 302, {"Location": _START}, ""
        if target not in self._pages:
            return 404, _HTML, pages.notice("Not found", "There is no such page.")
        if int(now) != self._second:
            self._second, self._asked_this_second = int(now), 0
        self._asked_this_second += 1
        if self._asked_this_second > PAGES_PER_SECOND:
            advice = f"We serve {PAGES_PER_SECOND} pages a second. Please come back in a moment."
            return 429, _HTML | {"Retry-After": "1"}, pages.notice("Too many requests", advice)
        return 200, _JSON if target.startswith("/api/") else _HTML, self._pages[target]


class _Server(ThreadingTCPServer):
    allow_reuse_address = sys.platform != "win32"  # there it would share a port that is in use
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, shop: Shop) -> None:
        self.shop = shop
        self.visitors: set[socket.socket] = set()
        super().__init__(("127.0.0.1", shop.port), _Handler)

    def server_close(self) -> None:
        super().server_close()
        for visitor in self.visitors.copy():
            with suppress(OSError):
                visitor.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 30

    def handle(self) -> None:
        self.server.visitors.add(self.connection)
        with suppress(ConnectionError):  # a visitor may leave at any moment
            super().handle()
        self.server.visitors.discard(self.connection)

    def do_GET(self) -> None:
        status, headers, text = self.server.shop.serve(self.path)
        body = text.encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_HEAD(self) -> None:
        self.do_GET()

    def log_message(self, *_: Any) -> None:
        """The shop keeps its own log."""
