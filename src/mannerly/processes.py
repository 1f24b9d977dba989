"""Which process this is, and whether another on this machine still lives."""

import os
import socket
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil


class Process(NamedTuple):
    name: str
    machine: str
    pid: int
    born: float


def this_process() -> Process:
    return Process(f"{socket.gethostname()}:{os.getpid()}", _machine(), os.getpid(), _birth(psutil.Process()))


def is_alive(process: Process) -> bool | None:
    """None where this machine cannot tell."""
    if process.machine != _machine():
        return None
    try:
        found = psutil.Process(process.pid)
        return found.status() != psutil.STATUS_ZOMBIE and abs(_birth(found) - process.born) <= 2
    except psutil.NoSuchProcess:
        return False
    except psutil.Error:
        return None


def _birth(process: psutil.Process) -> float:
    """Linux reckons it from the boot time, which moves when the clock is set."""
    return process.create_time() - (psutil.boot_time() if psutil.LINUX else 0.0)


@cache
def _machine() -> str:
    """Names the space in which a pid means one process. Containers may share a host name, and not that."""
    marks = [socket.gethostname()]
    with suppress(OSError):
        marks += [Path("/proc/sys/kernel/random/boot_id").read_text().strip()]
        marks += [str(Path("/proc/self/ns/pid").readlink())]
    return " ".join(marks)
