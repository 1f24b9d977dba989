"""When the machine or the store fails, the message says so, and what was stored is whole."""

import os
import random
import sqlite3
import sys
import threading
import time
from contextlib import ExitStack, closing
from itertools import pairwise
from pathlib import Path

import pytest

import mannerly
from mannerly.store import open_store
from support.servers import require
from support.sites import page

on_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits and modes")


@pytest.fixture
def command(site):
    site.spread(20)
    return "crawl", site.url, "--rate", "unlimited"


def fails_clearly(ran, words):
    assert (ran.code, words in ran.err, "Traceback" in ran.err) == (1, True, False), ran.err


def is_whole(site):
    return sorted(row["url"] for row in mannerly.rows()) == sorted(site.spread(20))


@on_posix
def test_a_disk_that_fills_up_midway(site, command, spawn, cli):
    import resource

    for number in range(20):
        site[f"/p/{number}"] = page("Large", body=random.Random(number).randbytes(100_000).hex())
    filled = spawn(*command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000,) * 2))
    fails_clearly(filled.finish(), "free space")
    assert 0 < len(list(mannerly.rows())) < 21
    assert cli(*command).code == 0
    assert len(site.pages) <= 22
    assert is_whole(site)


@on_posix
@pytest.mark.parametrize("has_store", [False, True])
def test_a_folder_that_cannot_be_written(site, command, spawn, cli, tmp_path, has_store):
    program = (sys.executable, "-m", "mannerly")
    if os.geteuid() == 0:
        program = (require("setpriv", "apt install util-linux"), "--bounding-set=-dac_override", *program)
    if has_store:
        cli(*command, "--max-pages", "2")
    asked = len(site.log)
    tmp_path.chmod(0o555)
    ran = spawn(*command, command=program).finish()
    tmp_path.chmod(0o755)
    fails_clearly(ran, "folder")
    assert len(site.log) == asked
    assert cli(*command).code == 0


def test_a_store_that_another_program_has_locked(site, command, cli, monkeypatch):
    monkeypatch.setattr("mannerly.store.sqlite.PATIENCE", 0.2)
    cli(*command, "--max-pages", "2")
    with closing(sqlite3.connect("mannerly.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        fails_clearly(cli(*command), "locked by another program")
        assert cli("status").code == 0
    assert len(site.pages) == 2


def test_a_lock_that_passes_midway_costs_nothing(site, command, cli, monkeypatch):
    monkeypatch.setattr("mannerly.gate.worker.LOCK_PATIENCE", 0.1)

    def lock_the_store(visit):
        other = sqlite3.connect("mannerly.db", check_same_thread=False)
        other.execute("BEGIN IMMEDIATE")
        threading.Timer(1.5, other.close).start()
        return page("Locked")

    site["/p/5"] = lock_the_store
    ran = cli(*command)
    assert (ran.code, len(site.pages)) == (0, 21)
    assert "Nothing is sent until it is back" in ran.err


def test_a_wait_for_a_lock_makes_no_worker_stop_the_others(site, command, cli, monkeypatch, either_store):
    monkeypatch.setattr("mannerly.gate.worker.LOCK_PATIENCE", 0.05)
    monkeypatch.delattr("mannerly.gate.turn.Gate.reconcile")

    def lock_the_store(visit):
        held = ExitStack()
        held.enter_context(held.enter_context(open_store()).transaction(exclusive=True))
        threading.Timer(0.5, held.close).start()
        return page("Locked")

    site["/p/5"] = lock_the_store
    assert (cli(*command).code, len(site.pages)) == (0, 21)


def test_a_store_in_the_home_of_nobody(command, cli):
    fails_clearly(cli(*command, "--store", "~no-such-user/none/crawl.db"), "folder")


def test_a_damaged_store(command, cli):
    cli(*command)
    store = Path("mannerly.db")
    damaged = store.read_bytes()[:8192].ljust(store.stat().st_size, b"\xa5")
    store.write_bytes(damaged)
    for arguments in (command, ["status"], ["export"]):
        fails_clearly(cli(*arguments), "damaged")
    assert store.read_bytes() == damaged


def test_a_damaged_body_is_noticed(command, cli):
    cli(*command, "--field", "title=title")
    with open_store() as db:
        db.run("UPDATE body SET packed = substr(packed, 1, length(packed) - 9)")
    fails_clearly(cli("export"), "damaged")


def test_a_file_that_is_no_database_is_left_as_it_is(command, cli):
    Path("mannerly.db").write_text("my notes\n" * 200)
    fails_clearly(cli(*command), "is not a database")
    assert Path("mannerly.db").read_text() == "my notes\n" * 200


def test_another_programs_database_is_left_as_it_is(command, cli):
    with closing(sqlite3.connect("mannerly.db")) as other:
        other.execute("CREATE TABLE task (title)")
    before = Path("mannerly.db").read_bytes()
    fails_clearly(cli(*command), "another program's tables")
    assert Path("mannerly.db").read_bytes() == before


def test_a_store_from_a_newer_version(site, command, cli, either_store):
    with open_store(create=True) as db:
        db.run("UPDATE mannerly SET format = format + 1")
    fails_clearly(cli(*command), "Upgrade Mannerly")
    assert not site.log


@pytest.mark.parametrize(("jump", "said"), [(7200, "forward, or the machine slept"), (-7200, "jumped back")])
def test_a_clock_that_jumps_neither_stalls_nor_hurries_the_run(site, cli, monkeypatch, jump, said):
    """A machine that sleeps looks the same: the wall clock leaps, and the monotonic one does not."""
    monkeypatch.setattr("mannerly.gate.lease.HEARTBEAT", 0.2)
    times, wall = [], time.time

    def serve(visit):
        times.append(time.monotonic())
        if len(times) == 3:
            monkeypatch.setattr(time, "time", lambda: wall() + jump)
        return page(visit.target)

    site.spread(8)
    for number in range(8):
        site[f"/p/{number}"] = serve
    ran = cli("crawl", site.url, "--rate", "5/s")
    assert (ran.code, len(site.pages), said in ran.err) == (0, 9, True), ran.err
    assert min(later - earlier for earlier, later in pairwise(times)) > 0.17
