"""Workers on a Dask cluster. Dask finds each a machine, and another if that one dies.

Each place in the fleet is a Dask task that supervises one process. No secret passes through the scheduler.
"""

import logging
import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from typing import Any

from mannerly.crawler.fleet import local
from mannerly.crawler.stop import Stop
from mannerly.errors import MachineError, MannerlyError, UsageError
from mannerly.gate.settings import Settings
from mannerly.job.secrets import without_password
from mannerly.pool.dask_client import Client, connect
from mannerly.store import locate
from mannerly.store.opening import is_postgres, path_of

POLL = 0.25

log = logging.getLogger("mannerly")


@dataclass(frozen=True, slots=True)
class _WorkerConfig:
    run: str
    """Names the run's tasks, the topic of its notices, and the event that stops it."""
    place: str
    machine: str
    job_id: int
    settings: Settings


def spread(address: str, place: str, job_id: int, settings: Settings, stop: Stop) -> None:
    """Keep workers on the cluster until they find the job finished."""
    deadline = time.monotonic() + settings.max_time
    place = without_password(place) if is_postgres(place) else str(path_of(place))
    # Only this clock runs on when Dask starts a task again, so it alone keeps `max_time`.
    each = replace(settings, workers=1, cluster=None, max_time=float("inf"))
    config = _WorkerConfig(f"mannerly-{os.urandom(8).hex()}", place, socket.gethostname(), job_id, each)
    with connect(address) as client:
        client.subscribe_topic(config.run, lambda event: log.log(*event[1]))
        if 0 < (threads := sum(client.nthreads().values())) < (settings.workers or 0):
            log.warning("Each worker takes a thread of Dask's, and the cluster has only %d.", threads)
        _DaskPool(client, config, settings.workers).keep(stop, deadline)


class _DaskPool:
    def __init__(self, client: Client, config: _WorkerConfig, size: int | None) -> None:
        self._client, self._config, self._size = client, config, size
        self._futures: list[Any] = []
        self._submitted = 0
        self._empty_since: float | None = None

    def keep(self, stop: Stop, deadline: float) -> None:
        from distributed import Event

        is_ending = False
        while stop.times < 2:
            if not is_ending and (self._has_finished() or stop or time.monotonic() >= deadline):
                is_ending = True
                Event(self._config.run, self._client).set()  # type: ignore[no-untyped-call]
            hosts = len(self._client.nthreads())
            if not is_ending:
                self._fill(hosts)
            elif not hosts or all(future.done() for future in self._futures):
                return
            time.sleep(POLL)

    def _has_finished(self) -> bool:
        """Whether every worker has found no more to do. Raises the error that one ended with."""
        from distributed import KilledWorker

        # Asking for a good result could block for ever: Dask computes it anew if its worker has left.
        for future in [future for future in self._futures if future.status in ("error", "cancelled")]:
            try:
                future.result()
            except KilledWorker:  # Dask blames a task for a few deaths; the store knows which page to blame
                self._futures.remove(future)
        return bool(self._futures) and all(future.status == "finished" for future in self._futures)

    def _fill(self, hosts: int) -> None:
        """By default a worker for each of Dask's, and at least one, so that an adaptive cluster grows."""
        for _ in range((self._size or hosts or 1) - len(self._futures)):
            self._submitted += 1
            key = f"{self._config.run}-{self._submitted}"
            self._futures.append(self._client.submit(_serve, self._config, key=key))
        if hosts:
            self._empty_since = None
        elif self._empty_since is None:
            self._empty_since = time.monotonic()
            log.warning("The Dask cluster has no worker. Waiting for one.")
        elif time.monotonic() - self._empty_since > self._config.settings.max_wait:
            raise MachineError(
                "The Dask cluster has no worker. Start some with `dask worker`, and run this again."
            )


def _serve(config: _WorkerConfig) -> None:
    """On a Dask worker: supervise one process, until the run is stopped or nobody waits for this task."""
    import distributed

    host, stop = distributed.get_worker(), Stop()
    task = host.state.tasks[host.get_current_task()]
    ending = distributed.Event(config.run)  # type: ignore[no-untyped-call]

    def tell(level: int, notice: str) -> None:
        host.log_event(config.run, [level, f"On {host.address}: {notice}"])

    if ending.is_set():  # type: ignore[no-untyped-call]
        return
    with ThreadPoolExecutor(1) as thread:
        try:
            working = thread.submit(
                local.supervise, _store(config), config.job_id, config.settings, stop, tell
            )
            while not wait([working], POLL).done:
                if host.status in (distributed.Status.closing, distributed.Status.closed):
                    raise distributed.Reschedule  # to return would say that the job is finished
                if task.state == "cancelled" or ending.is_set():  # type: ignore[no-untyped-call]
                    return
            working.result()
        except MannerlyError as error:
            raise type(error)(f"On the Dask worker {host.address}: {error}") from None
        finally:
            stop.ask()


def _store(config: _WorkerConfig) -> str:
    """The store as this machine reaches it. $MANNERLY_STORE may add a password to the same URL."""
    if is_postgres(config.place):
        return locate() if without_password(locate()) == config.place else config.place
    if socket.gethostname() != config.machine:
        raise UsageError(
            "An SQLite store serves one machine. Move it with `mannerly copy`, and give --store postgresql://…"
        )
    return config.place
