"""A connection to a Dask cluster that has this Mannerly, and whose failures are told in plain words."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, closing, contextmanager
from importlib import metadata
from typing import Any

from mannerly.errors import MachineError, UsageError
from mannerly.extras import needs
from mannerly.version import __version__

CONNECT_TIMEOUT = 10.0

Client = Any
"""A `distributed.Client`, most of whose methods have no types."""


@contextmanager
def connect(address: str) -> Iterator[Client]:
    """A client of the scheduler at `address`. Losing the scheduler inside the block is a MachineError."""
    with needs("cluster", "--cluster"):
        from distributed.comm.core import CommClosedError
    _check_address(address)
    with _quiet_logs(), _client_of(address) as client:
        try:
            _check_versions(client)
            yield client
        except Exception as error:
            if client.status != "running" or isinstance(error, CancelledError | CommClosedError):
                raise MachineError(
                    f"The Dask scheduler at {address} went away. Once it is back, run the same command again."
                ) from error
            raise


@contextmanager
def _quiet_logs() -> Iterator[None]:
    """Dask logs a traceback for what it also raises. It gives its client's logger a level of its own."""
    loggers = map(logging.getLogger, ("distributed", "distributed.client", "tornado.application"))
    levels = {logger: logger.level for logger in loggers}
    for logger in levels:
        logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


def _client_of(address: str) -> AbstractContextManager[Client]:
    import distributed

    try:
        client: Client = distributed.Client(address, timeout=CONNECT_TIMEOUT, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, RuntimeError, ImportError, TypeError) as error:
        raise MachineError(
            f"No Dask scheduler answers at {address} ({error.__cause__ or error}). "
            "Start one with `dask scheduler`, or check the address."
        ) from error
    return closing(client)


def _check_address(address: str) -> None:
    scheme, _, location = address.rpartition("://")
    host, _, port = location.rpartition(":")
    if scheme not in ("", "tcp", "tls") or not host or not port.isdecimal() or int(port) > 65535:
        raise UsageError(
            f"{address!r} is not a Dask scheduler's address. Write one like tcp://scheduler:8786"
        )


def _check_versions(client: Client) -> None:
    """Dask sends a function by its name, so the scheduler and every worker must have the same code."""
    found = client.run(metadata.version, "mannerly", on_error="return")
    try:
        found["the scheduler"] = client.run_on_scheduler(metadata.version, "mannerly")
    except ImportError as error:
        found["the scheduler"] = error
    for where, version in found.items():
        if version != __version__ and isinstance(version, str | ImportError):  # any other is a worker leaving
            has = f"Mannerly {version}" if isinstance(version, str) else "no Mannerly"
            raise UsageError(
                f"On the Dask cluster, {where} has {has}. "
                f"Install Mannerly {__version__} on the scheduler and on every worker."
            )
