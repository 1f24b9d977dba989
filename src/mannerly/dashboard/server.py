"""The HTTP side: the routes on 127.0.0.1."""

import asyncio
import logging
import re
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from mannerly.dashboard import metrics
from mannerly.dashboard.query import Query
from mannerly.dashboard.views import SCRIPT, Views, error_page
from mannerly.errors import MannerlyError, UsageError
from mannerly.parse.urls import MAX_URL_LENGTH
from mannerly.report import html

ADDRESS = "127.0.0.1"

# A page elsewhere can point a name of its own at this machine (DNS rebinding), but cannot send one of these.
# Any port will do, for an SSH tunnel's sake.
_OUR_NAMES = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::[0-9]{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": f"{html.policy(SCRIPT)}; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_LONGEST_LINE = 10 * MAX_URL_LENGTH  # a character of a search may be escaped as nine

_log = logging.getLogger(__name__)
# A request that cannot be parsed gets its 400, and is not worth a traceback in the terminal.
_log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))


@contextmanager
def serving(views: Views, port: int) -> Iterator[str]:
    """Serve from a thread, and give the address. Port 0 is any free one."""
    try:
        listener = socket.create_server((ADDRESS, port))
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise UsageError(
            f"The dashboard cannot listen on port {port}: {cause}. Choose another --port."
        ) from None
    over: Future[None] = Future()
    thread = threading.Thread(target=lambda: asyncio.run(_serve(views, listener, over)), daemon=True)
    with listener:
        thread.start()
        try:
            yield f"http://{ADDRESS}:{listener.getsockname()[1]}/"
        finally:
            over.set_result(None)
            thread.join()


async def _serve(views: Views, listener: socket.socket, over: Future[None]) -> None:
    runner = web.AppRunner(_app(views), logger=_log, access_log=None, max_line_size=_LONGEST_LINE)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        await asyncio.wrap_future(over)
    finally:
        await runner.cleanup()


def _app(views: Views) -> web.Application:
    """The handlers block the loop on purpose: the store's connection serves one reader at a time."""

    async def page(request: web.Request) -> web.Response:
        query = Query.of(request.query)
        return _reply(
            "text/html; charset=utf-8", lambda: views.page(query), lambda why: error_page(why, query)
        )

    async def scrape(_: web.Request) -> web.Response:
        return _reply(metrics.CONTENT_TYPE, views.metrics, str)

    async def download(request: web.Request) -> web.StreamResponse:
        name = request.path[1:]
        with TemporaryDirectory() as folder, Path(folder, name).open("w+b") as file:
            try:
                await asyncio.to_thread(views.download(Query.of(request.query)), file, Path(folder, name))
            except MannerlyError as error:
                return web.Response(status=_status_of(error), text=str(error))
            response = web.StreamResponse(headers={"Content-Disposition": f'attachment; filename="{name}"'})
            response.content_length = file.tell()
            file.seek(0)
            await response.prepare(request)
            while chunk := file.read(2**16):
                await response.write(chunk)
            return response

    app = web.Application(middlewares=[_only_this_machine])
    app.add_routes([web.get("/", page), web.get("/metrics", scrape)])
    app.add_routes([web.get(path, download, allow_head=False) for path in ("/rows.csv", "/rows.jsonl")])
    app.on_response_prepare.append(_add_headers)
    return app


def _reply(content_type: str, make: Callable[[], str], explain: Callable[[str], str]) -> web.Response:
    try:
        status, text = 200, make()
    except MannerlyError as error:
        status, text = _status_of(error), explain(str(error))
    return web.Response(status=status, body=text.encode(), headers={"Content-Type": content_type})


def _status_of(error: MannerlyError) -> int:
    return 404 if isinstance(error, UsageError) else 503


@web.middleware
async def _only_this_machine(request: web.Request, handler: Handler) -> web.StreamResponse:
    if not _OUR_NAMES.fullmatch(request.headers.get("Host", "")):
        raise web.HTTPForbidden(text=f"The dashboard answers only to the names {ADDRESS} and localhost.\n")
    return await handler(request)


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
