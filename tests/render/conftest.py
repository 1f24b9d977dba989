"""One browser for many tests, with a dictionary in place of the gate."""

import asyncio

import pytest
from multidict import CIMultiDict

from mannerly.gate.session import session_job
from mannerly.job.render import Render
from mannerly.model import Response
from mannerly.parse import urls
from mannerly.parse.html import Page
from mannerly.render.cache import Cache
from mannerly.render.page import Draft, Order
from mannerly.render.renderer import Renderer
from support.sites import Reply

HOME = "http://shop.test"


class Stage:
    """`routes` gives a path or a URL a Reply, a function of the call, or an error to raise."""

    def __init__(self, runner):
        self.runner, self.renderer = runner, Renderer(session_job(timeout="100s", max_size="1MB"), 1)

    def reset(self):
        self.routes, self.calls, self.cache = {}, [], Cache()

    def render(self, reply, path="/", *, home=HOME, items=".card", is_start=True, **how):
        draft, order = (
            Draft(home + path, *self._parts(reply)),
            Order(Render(**how), items, is_start, names=urls.is_loopback),
        )
        self.page = self.runner.run(self.renderer.render(draft, order, self._send, self.cache))
        return self.page

    def cards(self, reply, path="/", **how):
        page = self.render(reply, path, **how)
        assert (page.fault, page.redirect) == (None, None)
        return [node.text() for node in Page(page.body, HOME, "text/html; charset=utf-8").tree.css(".card")]

    @property
    def paths(self):
        return [call.url.removeprefix(HOME) for call in self.calls]

    async def _send(self, call):
        self.calls.append(call)
        found = self.routes.get(call.url) or self.routes.get(urls.path(call.url)) or Reply(status=404)
        if isinstance(found, Exception):
            raise found
        reply = found(call) if callable(found) else found
        await asyncio.sleep(reply.delay)
        return Response(reply.status, *self._parts(reply))

    def _parts(self, reply):
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        return CIMultiDict({"Content-Type": reply.type, **reply.headers}), body


@pytest.fixture(scope="module")
def _stage(chromium):
    with asyncio.Runner() as runner:
        yield (stage := Stage(runner))
        runner.run(stage.renderer.aclose())


@pytest.fixture
def stage(_stage):
    _stage.reset()
    return _stage
