"""A thread for work that is too slow for the event loop."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from mannerly.store import Database

_T = TypeVar("_T")


class SideThread:
    """One call at a time. Unlike an executor's, the thread is a daemon: a call that hangs is left behind."""

    def __init__(self, name: str, store: Database) -> None:
        self._store = store
        self._db: Database | None = None
        self._calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name=f"mannerly-{name}", daemon=True)

    @property
    def db(self) -> Database:
        """The thread's own connection, for its calls alone."""
        self._db = self._db or self._store.connect_again()
        return self._db

    def submit(self, call: Callable[[], _T]) -> Future[_T]:
        if self._thread.ident is None:
            self._thread.start()
        outcome: Future[_T] = Future()
        self._calls.put((call, outcome))
        return outcome

    async def run(self, call: Callable[[], _T]) -> _T:
        return await asyncio.wrap_future(self.submit(call))

    def close(self) -> None:
        self._calls.put(None)

    def _serve(self) -> None:
        while entry := self._calls.get():
            _run(*entry)
            del entry  # or its page stays in memory until the next call
        if self._db:
            self._db.close()


def _run(call: Callable[[], _T], outcome: Future[_T]) -> None:
    if outcome.set_running_or_notify_cancel():
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)
