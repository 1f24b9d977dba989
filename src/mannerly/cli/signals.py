"""SIGTERM and SIGHUP end a command as Ctrl-C does, so that it removes its drafts."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def interrupting() -> Iterator[None]:
    """A signal that is ignored, as under `nohup`, stays so."""
    handlers = {signal.SIGTERM: _interrupt}
    if sys.platform != "win32":
        handlers[signal.SIGHUP] = _terminate
    taken = [number for number in handlers if signal.getsignal(number) is signal.SIG_DFL]
    for number in taken:
        signal.signal(number, handlers[number])
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def _interrupt(*_: object) -> None:
    if not isinstance(sys.exception(), KeyboardInterrupt):  # a second signal must not cut the clean-up short
        raise KeyboardInterrupt


def _terminate(*_: object) -> None:
    """By way of SIGTERM, for which a crawl has a handler of its own."""
    signal.raise_signal(signal.SIGTERM)
