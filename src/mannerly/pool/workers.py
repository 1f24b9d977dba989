"""Where the work runs: this process, a process for each core, or a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, NamedTuple, TypeVar

from mannerly.errors import MachineError
from mannerly.pool import dask_client
from mannerly.tuning import tune_process
from mannerly.units import spoken_duration

PAGES_PER_PROCESS = 100
"""Fewer are read in less time than a process takes to start."""
MOST_ON_WINDOWS = 61

T = TypeVar("T")

log = logging.getLogger(__name__)


class Pool(NamedTuple):
    size: int
    submit: Callable[[Callable[[], Any]], Future[Any]]
    death: type[Exception] = BrokenProcessPool
    """What a future raises if its worker died."""

    @property
    def is_here(self) -> bool:
        """Whether this very process does the work."""
        return self.submit is _run_here


@contextmanager
def open_pool(
    pages: int, workers: int | None = None, cluster: str | None = None, max_wait: float = 300.0
) -> Iterator[Pool]:
    """By default there is a process for each core, if there are enough pages for them."""
    size = min(workers or _cores(), pages // PAGES_PER_PROCESS)
    if cluster:
        with dask_client.connect(cluster) as client:
            yield _on_cluster(client, max_wait)
    elif size > 1:
        size = min(size, MOST_ON_WINDOWS) if sys.platform == "win32" else size
        with closing(_Processes(size)) as processes:
            yield Pool(size, processes.submit)
    else:
        yield Pool(1, _run_here)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _run_here(work: Callable[[], T]) -> Future[T]:
    done = Future[T]()
    done.set_result(work())
    return done


def _on_cluster(client: dask_client.Client, max_wait: float) -> Pool:
    from distributed import KilledWorker

    if not client.nthreads():
        log.warning(
            "The Dask cluster has no worker yet. Waiting up to %s for one.", spoken_duration(max_wait)
        )
        try:
            client.wait_for_workers(1, timeout=max(max_wait, 0.1))
        except TimeoutError:
            raise MachineError("The Dask cluster has no worker. Start some with `dask worker`.") from None
    return Pool(sum(client.nthreads().values()), partial(client.submit, pure=False), KilledWorker)


class _Processes:
    """One death breaks an executor for good, so the next batch gets a new one."""

    def __init__(self, size: int) -> None:
        self._new = partial(ProcessPoolExecutor, size, multiprocessing.get_context("spawn"), _start_worker)
        self._executor = self._new()

    def submit(self, work: Callable[[], T]) -> Future[T]:
        try:
            return self._executor.submit(work)
        except BrokenProcessPool:
            self.close()
            self._executor = self._new()
            return self._executor.submit(work)

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    tune_process()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
