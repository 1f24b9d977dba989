"""An upgrade is all or nothing, and happens under no worker's feet."""

import sys
import time

import pytest
from compatibility import story

from mannerly.processes import this_process
from mannerly.store import open_store
from mannerly.store.formats import format_of, migrations
from mannerly.store.opening import _connect
from support.commands import Process, wait_for

from_format_1 = pytest.mark.parametrize("kept", story.FORMATS[:1], indirect=True, ids=["format-1"])

DIE_HALFWAY = """
import os, sys
from mannerly.store import budgets, open_store
budgets.note_pauses = lambda *_: os._exit(9)
open_store(sys.argv[1])
"""


@from_format_1
def test_a_kill_leaves_the_old_format_whole(kept, either_store, cli):
    with Process("-c", DIE_HALFWAY, either_store, command=[sys.executable]) as process:
        assert process.finish().code == 9
    with _connect(either_store, False) as db:
        assert format_of(db) == 1
        assert "run" not in db.tables()
    assert len(cli("export").lines) == len(kept["rows"])


@from_format_1
@pytest.mark.parametrize("where", ["here, frozen", "elsewhere"])
def test_it_is_refused_while_a_released_worker_lives(kept, either_store, cli, where):
    worker = (*this_process(), 0.0) if where != "elsewhere" else ("far:1", "far", 1, 0.0, time.time() + 600)
    with _connect(either_store, False) as db:
        db.run(
            """UPDATE worker SET name = $1, machine = $2, pid = $3, born = $4, seen_at = $5, ended_at = NULL
               WHERE id = 1""",
            *worker,
        )
        ran = cli("export")
        assert (ran.code, format_of(db)) == (1, 1)
        assert "an older Mannerly is using it" in " ".join(ran.err.split())
        db.run("UPDATE worker SET machine = 'far', seen_at = 0")
    assert cli("export").code == 0


@from_format_1
def test_reasons_that_code_tests_get_their_codes(kept, either_store):
    with open_store(either_store) as db:
        assert db.column("SELECT reason_code FROM task WHERE state = 'removed'") == ["takedown:1"]
        assert db.value("SELECT count(*) FROM pause WHERE ended_at IS NULL") == 1


def test_a_worker_that_meets_a_newer_format_stops_cleanly(site, spawn, either_store):
    site.spread(500)
    process = spawn("crawl", site.url, "--rate", "20/s")
    wait_for(lambda: len(site.pages) > 2)
    with open_store(either_store) as db:
        with db.transaction(exclusive=True):
            db.run("UPDATE mannerly SET format = $1", len(migrations()) + 1)
            admitted = db.value("SELECT count(*) FROM request")
        ran = process.finish()
        assert db.value("SELECT count(*) FROM request") == admitted
    assert ran.code == 1
    assert "Upgrade Mannerly" in " ".join(ran.err.split())
    assert "Traceback" not in ran.err
