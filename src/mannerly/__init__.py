"""A web collector that sites can live with, and whose output you can defend.

The names in `__all__` are the public library, and every release keeps them. They load on first use,
so that the command line starts quickly.
"""

import logging
from importlib import import_module
from typing import TYPE_CHECKING

from mannerly.errors import (
    Deferred,
    Denied,
    JobError,
    MachineError,
    MannerlyError,
    NotFetched,
    Paused,
    StoreError,
    Unreachable,
    UsageError,
)
from mannerly.version import __version__

if TYPE_CHECKING:
    from mannerly.api import acrawl, crawl, rows
    from mannerly.client import Client, Response
    from mannerly.job import Job
    from mannerly.job.link_request import Request
    from mannerly.parse.view import PageView
    from mannerly.status.summary import Problem, Summary

__all__ = [
    "Client",
    "Deferred",
    "Denied",
    "Job",
    "JobError",
    "MachineError",
    "MannerlyError",
    "NotFetched",
    "PageView",
    "Paused",
    "Problem",
    "Request",
    "Response",
    "StoreError",
    "Summary",
    "Unreachable",
    "UsageError",
    "__version__",
    "acrawl",
    "crawl",
    "rows",
]

_HOMES = {
    "api": ("acrawl", "crawl", "rows"),
    "client": ("Client", "Response"),
    "parse.view": ("PageView",),
    "status.summary": ("Problem", "Summary"),
    "job": ("Job",),
    "job.link_request": ("Request",),
}

logging.getLogger(__name__).addHandler(logging.NullHandler())

if not TYPE_CHECKING:

    def __getattr__(name):
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{home}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return __all__
