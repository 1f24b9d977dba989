"""A folder at an fsspec URL, such as s3://bucket/corpus.

An object store cannot rename a folder. So a build is uploaded beside the old one, and then copied over it
on the server, the manifest last. From the first copy to the last, the folder has no manifest.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from mannerly import extras
from mannerly.corpus.folder import Folder
from mannerly.corpus.manifest import MANIFEST, is_manifest, is_part_of_corpus
from mannerly.errors import MachineError, MannerlyError, UsageError
from mannerly.job.secrets import without_password

STAGE = ".building"


class RemoteFolder(Folder):
    def __init__(self, url: str) -> None:
        with extras.needs("corpus", "Writing to a URL"):
            from fsspec.core import url_to_fs

        self.place = without_password(url).partition("?")[0].rstrip("/")
        if url.lower().startswith(("http://", "https://")):
            raise UsageError(
                f"{self.place} cannot be written to. Give a folder, or a URL like s3://bucket/name."
            )
        self.scratch = Path(f".corpus-{sha256(self.place.encode()).hexdigest()[:12]}.building").absolute()
        with self._explaining_errors():
            try:
                self._fs, root = url_to_fs(url, use_listings_cache=False)
            except (ImportError, ValueError) as error:
                raise UsageError(f"{self.place} cannot be used. {error}.") from error
        self._root = root.rstrip("/")
        self._stage = f"{self._root}/{STAGE}"

    def files(self) -> Iterator[str]:
        with self._explaining_errors():
            return (path for path in self._listing(self._root) if not path.startswith(f"{STAGE}/"))

    def is_ours(self) -> bool:
        with self._explaining_errors():
            found = filter(self._fs.isfile, (f"{self._root}/{MANIFEST}", f"{self._stage}/{MANIFEST}"))
            return any(is_manifest(self._fs.cat_file(path, end=100)) for path in found)

    def recover(self) -> None:
        """An upload with its manifest is whole, so its swap is finished. Any other is dropped."""
        with self._explaining_errors():
            if self._fs.isfile(f"{self._stage}/{MANIFEST}"):
                self._swap()
            if self._fs.exists(self._stage):
                self._fs.rm(self._stage, recursive=True)

    def replace_with(self, draft: Path) -> None:
        with self._explaining_errors():
            for path in _manifest_last([file.relative_to(draft).as_posix() for file in draft.rglob("*.*")]):
                self._fs.put_file(str(draft / path), self._with_parent(f"{self._stage}/{path}"))
        self.recover()

    def _swap(self) -> None:
        staged = self._listing(self._stage)
        for path in reversed(_manifest_last(list(filter(is_part_of_corpus, self.files())))):
            self._fs.rm_file(f"{self._root}/{path}")
        for path in _manifest_last(staged):
            self._copy(f"{self._stage}/{path}", self._with_parent(f"{self._root}/{path}"))
        self._fs.rm_file(f"{self._stage}/{MANIFEST}")

    def _copy(self, origin: str, target: str) -> None:
        """FTP and SFTP cannot copy. They could rename, but a swap that is cut off needs its whole stage."""
        try:
            self._fs.copy(origin, target)
        except NotImplementedError:
            with TemporaryDirectory(dir=self.scratch if self.scratch.is_dir() else None) as folder:
                self._fs.get_file(origin, f"{folder}/file")
                self._fs.put_file(f"{folder}/file", target)

    def _listing(self, folder: str) -> list[str]:
        found = (path.removeprefix(folder).lstrip("/") for path in self._fs.find(folder))
        return [path for path in found if not path.endswith("/") and path]

    def _with_parent(self, path: str) -> str:
        """Object stores have no folders, and making one there could make a bucket."""
        if not self._fs.async_impl:
            self._fs.makedirs(path.rpartition("/")[0], exist_ok=True)
        return path

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except MannerlyError:
            raise
        except Exception as error:  # each file system raises errors of its own
            raise MachineError(
                f"{self.place} could not be read or written: {error or type(error).__name__}. "
                "Check the URL and your credentials, then run the same command again."
            ) from error


def _manifest_last(paths: list[str]) -> list[str]:
    return sorted(paths, key=lambda path: (path == MANIFEST, path))
