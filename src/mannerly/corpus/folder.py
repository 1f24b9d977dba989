"""Where a corpus goes. It is written in a scratch folder first, and replaces nothing but a corpus."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mannerly.corpus.manifest import MANIFEST, is_manifest, is_part_of_corpus
from mannerly.errors import UsageError

_SYSTEM_FILES = (".DS_Store", "Thumbs.db", "desktop.ini")


class Folder(ABC):
    place: str
    """An absolute path, or a URL without secrets."""
    scratch: Path
    """On this machine. It outlives a build that is killed."""

    def check(self) -> None:
        """Raise UsageError unless all that a build would replace is an earlier build."""
        advice = "and was left as it is. Choose a new or empty folder"
        for path in self.files():
            if path.rpartition("/")[2] in _SYSTEM_FILES:
                continue
            if not self.is_ours():
                raise UsageError(f"{self.place} is not a corpus (it holds {path}), {advice}.")
            if not is_part_of_corpus(path):
                raise UsageError(f"{self.place} holds {path} beside its corpus, {advice}, or move that away.")

    @contextmanager
    def drafting(self) -> Iterator[Path]:
        """Where to write the new corpus, for the build that holds the lock. No draft outlives it."""
        draft = self.scratch / "new"
        self.recover()
        try:
            yield draft
        except KeyboardInterrupt:
            self.recover()  # an upload may be half done
            raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    @abstractmethod
    def files(self) -> Iterator[str]:
        """The relative path of each file in it."""

    @abstractmethod
    def is_ours(self) -> bool: ...

    @abstractmethod
    def recover(self) -> None:
        """Repair what a build that was killed in `replace_with` has left."""

    @abstractmethod
    def replace_with(self, draft: Path) -> None: ...


class LocalFolder(Folder):
    """Replaced by two renames, so it is the old corpus, the new one, or for an instant absent."""

    def __init__(self, given: str) -> None:
        try:
            self._path = path = Path(os.path.realpath(Path(given).expanduser()))  # a link stays a link
        except RuntimeError:
            raise UsageError(f"{given} starts with an unknown home folder. Write the whole path.") from None
        if path.exists() and not path.is_dir():
            raise UsageError(f"{given} is a file. Give a folder's name.")
        is_mount = os.path.ismount(path)  # on Windows, Path.is_mount raises before Python 3.12
        if is_mount or path == Path.cwd():
            what = "a mount point" if is_mount else "the current folder"
            raise UsageError(f"A build replaces its folder, and {path} is {what}. Give a folder inside it.")
        self.place, self.scratch = str(path), path.with_name(f".{path.name[:200]}.building")
        self._old = self.scratch / "old"

    def files(self) -> Iterator[str]:
        found = (path for path in self._path.rglob("*") if path.is_symlink() or not path.is_dir())
        return (path.relative_to(self._path).as_posix() for path in found)

    def is_ours(self) -> bool:
        if not (manifest := self._path / MANIFEST).is_file():
            return False
        with manifest.open("rb") as file:
            return is_manifest(file.read(100))

    def recover(self) -> None:
        if self._old.exists() and not self._path.exists():
            self._old.rename(self._path)
        shutil.rmtree(self._old, ignore_errors=True)

    def replace_with(self, draft: Path) -> None:
        for path in draft.rglob("*.*"):
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        try:
            if self._path.exists():
                shutil.copymode(self._path, draft)
                self._path.rename(self._old)
            draft.rename(self._path)
        finally:
            self.recover()
