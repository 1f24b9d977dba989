"""Local worker processes. They share nothing but the store, so starting one again is all the care they need.

A worker reads its configuration from standard input, which keeps a store's password out of the process list.
It stops when that closes, which it also does if the supervisor is killed.
"""

import json
import logging
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from typing import BinaryIO

from mannerly import errors
from mannerly.crawler.stop import Stop
from mannerly.crawler.worker import work
from mannerly.errors import MachineError, MannerlyError
from mannerly.gate.settings import Settings
from mannerly.tuning import tune_process

MOST_RESTARTS = 10
"""In one minute, for each place in the fleet."""
POLL = 0.1
TERMINATED = 128 + signal.SIGTERM

log = logging.getLogger("mannerly")


Tell = Callable[[int, str], None]
"""Takes a worker's notice: its logging level and its text."""


def supervise(place: str, job_id: int, settings: Settings, stop: Stop, tell: Tell = log.log) -> None:
    """Keep `settings.workers` workers at work until they find the job finished."""
    deadline = time.monotonic() + settings.max_time

    def start() -> _WorkerProcess:
        return _WorkerProcess(place, job_id, replace(settings, max_time=deadline - time.monotonic()), tell)

    size = settings.workers or 1
    processes = [start() for _ in range(size)]
    deaths: list[float] = []
    try:
        while processes and stop.times < 2:
            time.sleep(POLL)
            for process in list(processes):
                if stop:
                    process.dismiss()
                if (code := process.ended()) is None:
                    continue
                processes.remove(process)
                if code and not stop:
                    deaths = [at for at in deaths if at > time.monotonic() - 60] + [time.monotonic()]
                    if len(deaths) > MOST_RESTARTS * size:
                        raise MachineError("Workers keep dying. Check this machine's memory and limits.")
                    tell(logging.WARNING, f"A worker ended with code {code}. Another takes its place.")
                    processes.append(start())
    finally:
        for process in processes:
            process.dismiss()
        for process in processes:
            process.finish(stop)


class _WorkerProcess:
    def __init__(self, place: str, job_id: int, settings: Settings, tell: Tell) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._error: MannerlyError | None = None
        self._listener = threading.Thread(target=self._listen, args=(tell,), daemon=True)
        self._listener.start()
        assert self._process.stdin
        with suppress(OSError):  # it may be dead already, which `ended` will tell
            self._process.stdin.write(json.dumps([place, job_id, asdict(settings)]).encode() + b"\n")
            self._process.stdin.flush()

    def dismiss(self) -> None:
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()

    def ended(self) -> int | None:
        """Its exit code, once it has one. Raises the error that it ended with, if it told of one."""
        if (code := self._process.poll()) is not None:
            self._listener.join()
            self.dismiss()
            if self._error:
                raise self._error
        return code

    def finish(self, stop: Stop) -> None:
        """Wait for a dismissed worker, unless the user insists."""
        while self._process.poll() is None and stop.times < 2:
            time.sleep(POLL)
        self._process.kill()
        self._process.wait()
        self._listener.join()

    def _listen(self, tell: Tell) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                try:
                    kind, message = json.loads(line)
                except ValueError:  # a killed worker may leave half a line
                    continue
                if isinstance(kind, int):
                    tell(kind, message)
                else:
                    self._error = getattr(errors, kind, MachineError)(message)


class _ToSupervisor(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _tell(record.levelno, record.getMessage())


def _tell(kind: int | str, message: str) -> None:
    try:
        print(json.dumps([kind, message]), flush=True)
    except OSError:
        sys.stdout = None  # the supervisor is gone


def _await_dismissal(config: BinaryIO, stop: Stop) -> None:
    config.read(1)
    _wind_down(stop)


def _wind_down(stop: Stop) -> None:
    if not stop:  # asking twice would drop what is in flight
        stop.ask()


def _serve() -> None:
    tune_process()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the supervisor, which dismisses its workers
    config, stop = open(0, "rb", buffering=0), Stop()  # noqa: SIM115 (a buffer's lock would hang the exit)
    if not (line := config.readline()):
        return  # the supervisor was killed before it spoke
    place, job_id, settings = json.loads(line)
    signal.signal(signal.SIGTERM, lambda *_: _wind_down(stop))
    threading.Thread(target=_await_dismissal, args=(config, stop), daemon=True).start()
    log.addHandler(_ToSupervisor())
    try:
        work(place, job_id, Settings(**settings), stop)
    except MannerlyError as error:
        public = next(kind for kind in type(error).__mro__ if kind.__module__ == errors.__name__)
        _tell(public.__name__, str(error))
        sys.exit(1)
    if stop:  # the job is not finished, so unless the supervisor asked for this it starts another
        sys.exit(TERMINATED)


if __name__ == "__main__":
    _serve()
