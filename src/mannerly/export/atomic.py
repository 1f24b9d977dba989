"""Replace a file in one step, so that a reader, or a crash, finds the old one or the new one whole."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from mannerly.errors import MachineError, UsageError


def check_place(path: Path) -> None:
    """Refuse now what would otherwise fail only after the work."""
    if os.path.isdir(path):  # noqa: PTH112 (never raises)
        raise UsageError(f"{path} is a folder. Give a file's name.")
    if not os.path.isdir(path.absolute().parent):  # noqa: PTH112
        raise UsageError(f"The folder {path.parent} does not exist. Make it, or choose another.")


@contextmanager
def replacing(path: Path, instead: Callable[[], Path] | None = None) -> Iterator[BinaryIO]:
    """`instead` is asked, once the file is written, where it goes after all."""
    target = Path(os.path.realpath(path))  # a link stays a link
    draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        draft.replace(os.path.realpath(instead()) if instead else target)
    except OSError as error:
        raise MachineError(
            f"{path} could not be written: {error.strerror or error}. Any earlier file is as it was, and the "
            "store has all the data; fix the cause (is the file open elsewhere?) and export again."
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()
