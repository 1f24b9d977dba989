"""When a run falls short of `[expect]`, the earlier file is kept and the new rows go beside it."""

import os
from contextlib import suppress
from pathlib import Path

from mannerly.export import files
from mannerly.export.rows import Rows
from mannerly.store import Database, deliveries, opt_outs
from mannerly.store.jobs import StoredJob


def remove_barred_rows(db: Database, stored: StoredJob, kept: Path) -> None:
    """Write the kept file again if a takedown or an opt-out has since removed any of its pages."""
    if kept.exists() and (delivered := deliveries.latest(db, os.path.realpath(kept))):
        made_at, held = delivered
        if deliveries.taken_down(db, held) or opt_outs.any_among(db, stored.id, held):
            files.write(kept, Rows(db, stored, as_of=made_at))


def remove_unaccepted(db: Database, path: Path) -> None:
    """`path` has newer rows now. A file of that name that this store did not write is left alone."""
    stale = files.unaccepted(path)
    if deliveries.latest(db, os.path.realpath(stale)):
        with suppress(OSError):  # it is gone already, or open in a spreadsheet
            stale.unlink()
