from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import pytest
from selectolax.lexbor import LexborHTMLParser

import mannerly
from mannerly.dashboard.server import serving
from mannerly.dashboard.views import Views
from mannerly.store import open_store


class Response(NamedTuple):
    status: int
    headers: dict
    text: str

    def texts(self, selector):
        return [node.text() for node in LexborHTMLParser(self.text).css(selector)]


class Dashboard(NamedTuple):
    url: str

    def get(self, path="/", *, method="GET", host=None, **query):
        connection = HTTPConnection(urlsplit(self.url).netloc, timeout=60)
        try:
            connection.request(
                method, f"{path}?{urlencode(query)}", headers={} if host is None else {"Host": host}
            )
            response = connection.getresponse()
            return Response(response.status, dict(response.headers), response.read().decode())
        finally:
            connection.close()


@pytest.fixture
def serve(running, monkeypatch):
    """`serve()` starts a dashboard in this process. It reads the store afresh for every request."""
    monkeypatch.setattr("mannerly.report.reuse.LONGEST_REUSE", 0)
    return lambda job=None: Dashboard(running(serving(Views(running(open_store()), job, None), 0)))


@pytest.fixture
def crawl(tmp_path, monkeypatch):
    """Unlike the command, `mannerly.crawl` can run beside Playwright's event loop."""
    monkeypatch.chdir(tmp_path)
    return lambda *starts, name="shop": mannerly.crawl(list(starts), name=name, rate="unlimited")
