"""The request to end a run, and the wait for a store that it cuts short."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mannerly.errors import StoreAway
from mannerly.gate.settings import Settings
from mannerly.gate.worker import POLL, SHORTEST_OUTAGE

log = logging.getLogger("mannerly")


class Stop:
    """A request to end a run, from any thread or signal handler. Asked twice, it drops what is in flight."""

    def __init__(self) -> None:
        self.times = 0
        self._listener: Callable[[], object] | None = None

    def __bool__(self) -> bool:
        return self.times > 0

    def ask(self) -> None:
        self.times += 1
        if self._listener:
            self._listener()

    def listen(self, listener: Callable[[], object] | None) -> None:
        self._listener = listener
        if listener and self:
            listener()


@contextmanager
def stopping_on_signals(stop: Stop) -> Iterator[None]:
    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda *_: stop.ask()) for number in signals}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def despite_outages(action: Callable[[], None], settings: Settings, stop: Stop) -> None:
    """Try `action` until the store is back, which may be away just when a worker starts or a run ends."""
    deadline = time.monotonic() + max(settings.max_wait, SHORTEST_OUTAGE)
    has_said_away = False
    while True:
        try:
            return action()
        except StoreAway as error:
            if stop or time.monotonic() > deadline:
                raise
            if not has_said_away:
                log.warning("%s Waiting for it.", error)
                has_said_away = True
            time.sleep(POLL)
