"""Build a job's corpus, and put it in place of the last one."""

import logging
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from mannerly import extras
from mannerly.corpus.build_queue import BuildQueue
from mannerly.corpus.card import card
from mannerly.corpus.checkpoint import Checkpoint
from mannerly.corpus.contamination import Benchmarks
from mannerly.corpus.duplicates import NEAR, DuplicateIndex
from mannerly.corpus.folder import Folder, LocalFolder
from mannerly.corpus.manifest import CARD, DATA, EXCLUDED, Tally, write_manifest
from mannerly.corpus.permissions import Permissions
from mannerly.corpus.recipe import Recipe
from mannerly.corpus.records import RecordBuilder
from mannerly.corpus.remote import RemoteFolder
from mannerly.corpus.selection import Selection
from mannerly.corpus.shards import write_shards
from mannerly.errors import MachineError
from mannerly.export.texts import workload
from mannerly.gate.settings import Settings
from mannerly.pool.workers import open_pool
from mannerly.store import Database, deliveries, jobs, locate, open_store, overview, takedowns
from mannerly.store.jobs import StoredJob
from mannerly.units import iso_time

Progress = Callable[[str, int, int], None]
"""Takes what is being counted, how many are done, and how many there are."""

_LIBRARIES = ("fsspec", "numpy", "phonenumbers", "py3langid", "pyarrow", "rensa", "stdnum")

log = logging.getLogger(__name__)


class Built(NamedTuple):
    place: str
    tally: Tally
    reused: int
    """Pages that an interrupted build had refined already."""
    unread: dict[str, str]
    """The origins and RSL files that were asked in vain, and why."""

    @property
    def complete(self) -> bool:
        return bool(self.tally.documents) and not self.unread


def build(
    destination: str,
    recipe: Recipe,
    settings: Settings,
    *,
    store: str | None = None,
    job: str | None = None,
    decontaminate: Sequence[Path] = (),
    progress: Progress = lambda *_: None,
) -> Built:
    with extras.needs("corpus", "Building a corpus"):  # now, and not after an hour's work
        for library in _LIBRARIES:
            if not find_spec(library):
                raise ModuleNotFoundError(name=library)
    benchmarks = Benchmarks(decontaminate)
    with open_store(store) as db:
        stored, folder = jobs.find(db, job), _folder(destination)
        with _writing(folder), Permissions(db, locate(store), stored, recipe, settings) as permissions:
            return _Build(db, stored, recipe, benchmarks, folder, permissions, progress).run(settings)


@dataclass(frozen=True, slots=True)
class _Build:
    db: Database
    stored: StoredJob
    recipe: Recipe
    benchmarks: Benchmarks
    folder: Folder
    permissions: Permissions
    progress: Progress

    def run(self, settings: Settings) -> Built:
        folder, job, pages = self.folder, self.stored.job, workload(self.db, self.stored)
        folder.check()
        folder.scratch.mkdir(parents=True, exist_ok=True)
        with (
            Checkpoint(folder.scratch / "progress.db", (self.recipe, job.agent, job.robots)) as checkpoint,
            folder.drafting() as draft,
        ):
            with open_pool(pages, settings.workers, settings.cluster, settings.max_wait) as pool:
                self.permissions.refresh(lambda done, total: self.progress("sites", done, total))
                build_queue = BuildQueue(RecordBuilder(job, self.recipe, self.db.now()), pool, checkpoint)
                selection, reused = self._write(draft, build_queue), build_queue.reused
                while self._missed_a_takedown(selection):
                    log.warning(
                        "A takedown came during the build. Writing the corpus again without its pages."
                    )
                    selection = self._write(draft, build_queue)
            folder.check()
            folder.replace_with(draft)
        shutil.rmtree(folder.scratch, ignore_errors=True)
        return Built(folder.place, selection.tally, reused, self.permissions.failures)

    def _write(self, draft: Path, build_queue: BuildQueue) -> Selection:
        recipe, job, total = self.recipe, self.stored.job, self._pages()

        def progress(done: int) -> None:
            self.progress("pages", done, max(done, total))

        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        with (
            DuplicateIndex(draft.with_name("duplicates.db"), recipe.similarity) as index,
            DuplicateIndex(draft.with_name("erased.db"), min(recipe.similarity, NEAR)) as erased,
            (draft / EXCLUDED).open("wb") as excluded,
        ):
            selection = Selection(
                self.db, recipe.purpose, self.permissions, index, erased, self.benchmarks, excluded, progress
            )
            shards = write_shards(draft / DATA, recipe.format, selection.documents(self.stored, build_queue))
        built_at = iso_time(self.db.now())
        (draft / CARD).write_bytes(
            card(job, recipe, self.benchmarks.files, built_at, selection.tally).encode()
        )
        write_manifest(draft, job.name, recipe, self.benchmarks.files, built_at, selection.tally, shards)
        return selection

    def _missed_a_takedown(self, selection: Selection) -> bool:
        """The record comes first, so that every takedown either is seen here or names this corpus."""
        deliveries.record(self.db, "corpus", self.folder.place, self.stored.job.name, selection.held)
        has_new_texts = takedowns.fingerprints(self.db) != selection.erased_texts
        return has_new_texts or bool(deliveries.taken_down(self.db, selection.held))

    def _pages(self) -> int:
        counts = overview.counts(self.db, self.stored.id)
        return counts["pages"] + counts["removed"]


def _folder(destination: str) -> Folder:
    path = destination.removeprefix("file://")
    return RemoteFolder(destination) if "://" in path else LocalFolder(path)


@contextmanager
def _writing(folder: Folder) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MachineError(
            f"{error.filename or folder.scratch} could not be written: {error.strerror or error}. "
            "Any earlier corpus is as it was. Fix the cause and run the same command again; it resumes."
        ) from error
