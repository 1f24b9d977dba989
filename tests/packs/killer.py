"""For each step of a move, a takedown and a second move: die there, in a copy of the folder `store`.

A step is the moment after a commit or a deletion, or halfway through or after a write. Each copy is named
for its step.
"""

import itertools
import os
import shutil
import signal
import sys
from contextlib import chdir

from mannerly.store import open_store
from mannerly.store.packs import choosing, packer
from mannerly.store.packs.places import MARKER, Folder
from mannerly.store.sqlite import Sqlite
from mannerly.takedown import near_copies, take_down


def work(url):
    with open_store() as db:
        for place in ("first", "second"):
            choosing.choose(db, place)
            packer.Packer(db).flush()
            if place == "first":
                assert not take_down(db, url, "case 1").trouble


def die_at(fatal):
    steps, run, write, delete = itertools.count(), Sqlite.run, Folder.write, Folder.delete

    def step(outcome=None):
        if next(steps) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)
        return outcome

    def write_in_halves(folder, file, content):
        step(write(folder, file, b"" if file == MARKER else content[: len(content) // 2]))
        step(write(folder, file, content))

    Sqlite.run = lambda db, sql, *args: step(run(db, sql)) if sql == "COMMIT" else run(db, sql, *args)
    Folder.write, Folder.delete = write_in_halves, lambda folder, file: step(delete(folder, file))


if __name__ == "__main__":
    packer.PACK_BODIES = 7
    near_copies.fingerprints = lambda *_: set()  # they are slow, and only read
    with chdir(shutil.copytree("store", "unharmed")):
        work(sys.argv[1])  # so that no child pays for imports
    for fatal in itertools.count():
        with chdir(shutil.copytree("store", str(fatal))):
            if not (child := os.fork()):
                die_at(fatal)
                work(sys.argv[1])
                os._exit(0)
        if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) != -signal.SIGKILL:
            break
        print(fatal, flush=True)
