"""A command keeps its exit code when nobody reads it, and leaves no draft when it is told to end."""

import os
import signal
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from support.sites import page

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a shell and POSIX signals")

# The signal comes when the draft is written and not yet in place, and again while it is being removed.
SIGNALLED = """
import os, pathlib, signal
from mannerly.cli import main
signal.signal(signal.SIGHUP, signal.{hangup})
unlink = pathlib.Path.unlink
os.fsync = lambda _: signal.raise_signal(signal.{name})
pathlib.Path.unlink = lambda path: (signal.raise_signal(signal.{name}), unlink(path))
main()
"""


@pytest.fixture
def crawled(site, crawl):
    site.robots("Disallow: /cart")
    site.spread(2)
    crawl(site.url)


@pytest.fixture(params=["closed", "broken"])
def unread(request, spawn):
    """`unread(1, "status")` runs a command whose standard output has no reader."""

    def run(descriptor, *args):
        if request.param == "closed":
            shell = "sh", "-c", f'exec "$0" -m mannerly "$@" {descriptor}>&-', sys.executable
            return spawn(*args, command=shell).finish()
        reading, writing = os.pipe()
        os.close(reading)
        with os.fdopen(writing, "wb") as pipe:
            return spawn(*args, **{"stdout" if descriptor == 1 else "stderr": pipe}).finish()

    return run


@pytest.fixture
def signalled(spawn):
    def run(name, *args, hangup="SIG_DFL"):
        program = SIGNALLED.format(name=name, hangup=hangup)
        return spawn(*args, command=(sys.executable, "-c", program)).finish()

    return run


@pytest.mark.parametrize("command", ["--help", "export", "status"])
def test_unread_output_is_no_error(crawled, unread, command):
    ran = unread(1, command)
    assert (ran.code, ran.err) == (0, "")


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_failed_check_exits_3_although_nobody_reads_it(crawled, unread, flags):
    with closing(sqlite3.connect("mannerly.db")) as db, db:
        db.execute("UPDATE request SET url = replace(url, '/p/1', '/cart')")
    ran = unread(1, "audit", "--check", *flags)
    assert (ran.code, ran.err) == (3, "")


def test_unread_messages_change_no_exit_code(site, unread):
    assert unread(2, "crawl", site.url, "--rate", "unlimited").code == 3
    assert unread(2, "crawl", "--no-such-flag").code == 2


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full disk")
def test_output_that_is_lost_is_an_error(crawled, spawn):
    with Path("/dev/full").open("wb") as full:
        ran = spawn("export", stdout=full).finish()
    assert (ran.code, ran.err) == (1, "Error: The output failed: No space left on device.\n")


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("SIGTERM", "export -o out.csv"),
        ("SIGHUP", "report -o out.html"),
        ("SIGTERM", "crawl {} --rate unlimited -o out.jsonl"),
    ],
)
def test_a_signal_leaves_the_earlier_file_and_no_draft(site, crawled, signalled, name, command):
    *_, output = args = command.format(site.url).split()
    Path(output).write_text("earlier")
    ran = signalled(name, *args)
    assert (ran.code, "Traceback" in ran.err) == (130, False)
    assert {path.name: path.read_text() for path in Path().glob("*out*")} == {output: "earlier"}


def test_a_hangup_under_nohup_is_ignored(crawled, signalled):
    assert signalled("SIGHUP", "export", "-o", "out.csv", hangup="SIG_IGN").code == 0


def test_a_library_call_leaves_the_signal_handlers_alone(site, crawl):
    def handlers():
        return [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)]

    site["/"], during, before = page("Home"), [], handlers()
    crawl(site.url, output="out.csv", links=lambda _: during.append(handlers()) or [])
    assert during == [before] == [handlers()]
