"""Standard output and error that survive a closed pipe, so that a command keeps its own exit code."""

import errno
import io
import os
import sys
from typing import Any

# Windows reports a pipe without a reader as EINVAL.
_NO_READER = (errno.EPIPE, errno.ECONNRESET, errno.EBADF, errno.EINVAL)


class _Output(io.FileIO):
    """Standard output ignores only a closed pipe. Standard error ignores every failure."""

    has_reader = True

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if self.fileno() == 1 and error.errno not in _NO_READER:
                raise
            self.has_reader = False
            return len(data)


def prepare() -> None:
    if sys.stdout is sys.__stdout__:
        sys.stdout = _reopened(1, sys.__stdout__)
    if sys.stderr is sys.__stderr__:
        sys.stderr = _reopened(2, sys.__stderr__)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        # Windows would write `> report.md` in a code page.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


def is_output_read() -> bool:
    raw = getattr(sys.stdout.buffer, "raw", None)
    return not isinstance(raw, _Output) or raw.has_reader


def discard(descriptor: int) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    os.set_inheritable(descriptor, True)


def _reopened(descriptor: int, stream: io.TextIOWrapper | None) -> io.TextIOWrapper:
    if stream is None:  # closed from the start, so the next file to be opened would get its number
        discard(descriptor)
    elif sys.platform == "win32" and stream.isatty():  # a Windows console cannot be opened as a file
        return stream
    raw = _Output(descriptor, "w", closefd=False)
    encoding = stream.encoding if stream else "utf-8"
    return io.TextIOWrapper(io.BufferedWriter(raw), encoding, line_buffering=descriptor == 2 or raw.isatty())
