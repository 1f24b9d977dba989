"""The DevTools protocol over a pipe: JSON messages, each ended by a NUL. No port is ever opened."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any

Message = dict[str, Any]
Listener = Callable[[str, Message], None]
"""Given an event's name and its parameters."""

BROWSER = ""
"""The session of the browser itself."""


class BrowserGone(Exception):
    """Its pipe has closed."""


class CommandFailed(Exception):
    """The browser turned a command down, as when its tab or request is no more."""


class DevTools:
    def __init__(self, incoming: asyncio.StreamReader, outgoing: asyncio.StreamWriter) -> None:
        self.listeners: dict[str, Listener] = {}
        """By session."""
        self._outgoing, self._ids = outgoing, count(1)
        self._replies: dict[int, asyncio.Future[Message]] = {}
        self.closed = asyncio.create_task(self._read(incoming))

    def tell(self, session: str, method: str, **params: object) -> int:
        """Send a command whose reply is of no interest."""
        message: Message = {"id": next(self._ids), "method": method, "params": params}
        if session:
            message["sessionId"] = session
        if not self._outgoing.is_closing():
            self._outgoing.write(json.dumps(message).encode() + b"\0")
        return int(message["id"])

    async def ask(self, session: str, method: str, **params: object) -> Message:
        if self.closed.done():
            raise BrowserGone
        number = self.tell(session, method, **params)
        self._replies[number] = asyncio.get_running_loop().create_future()
        try:
            reply = await self._replies[number]
        finally:
            del self._replies[number]
        if "error" in reply:
            raise CommandFailed(f"{method}: {reply['error']['message']}")
        return dict(reply["result"])

    def close(self) -> None:
        self._outgoing.transport.abort()

    async def _read(self, incoming: asyncio.StreamReader) -> None:
        try:
            with suppress(asyncio.IncompleteReadError, asyncio.LimitOverrunError, ConnectionError):
                while True:
                    text = (await incoming.readuntil(b"\0"))[:-1].decode(errors="replace")
                    self._take(json.loads(text))
        finally:
            for reply in self._replies.values():
                if not reply.done():
                    reply.set_exception(BrowserGone())

    def _take(self, message: Message) -> None:
        if "method" in message:
            if listener := self.listeners.get(message.get("sessionId", BROWSER)):
                listener(message["method"], message.get("params", {}))
        elif (reply := self._replies.get(message.get("id", 0))) and not reply.done():
            reply.set_result(message)
