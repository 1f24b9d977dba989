"""`--workers`, joining a run, and how `status` shows both."""

import os

import psutil
import pytest
from fleet.scenes import FAST, PATIENT, has_ended

from mannerly.gate.lease import handover_targets
from support.commands import wait_for

with_signals = pytest.mark.skipif(os.name != "posix", reason="Windows cannot ask a process to end")


def test_the_same_command_joins_and_status_lists_the_workers(
    site, held, spawn, cli, await_workers, either_store
):
    first = spawn("crawl", site.url, *FAST, *PATIENT)
    held.await_request()
    second = spawn("crawl", site.url, *FAST, *PATIENT)
    names = [process.name for process in await_workers(2)]
    listed = cli("status", "--json").json["workers"]
    assert {one["name"].rpartition(":")[2]: (one["budgets"], one["in_flight"]) for one in listed} == {
        str(first.pid): (1, 1),
        str(second.pid): (0, 0),
    }
    shown = cli("status").out
    assert all(name in shown for name in names)
    first.kill()
    first.wait()
    assert second.finish().code == 0
    assert site.targets == ["/", "/p/0", "/p/0", "/p/1", "/p/2"]
    assert cli("status", "--json").json["workers"] == []


@with_signals
def test_a_worker_that_is_killed_or_terminated_is_replaced(site, held, spawn, cli, await_workers):
    fleet = spawn("crawl", site.url, *FAST, *PATIENT, "--workers", 2)
    held.await_request()
    await_workers(2)
    listed = sorted(cli("status", "--json").json["workers"], key=lambda one: one["in_flight"])
    idle, busy = (psutil.Process(int(one["name"].rpartition(":")[2])) for one in listed)
    idle.terminate()
    busy.kill()
    ran = fleet.finish()
    assert ran.code == 0
    assert ran.err.count("Another takes its place") == 2, ran.err
    assert site.targets == ["/", "/p/0", "/p/0", "/p/1", "/p/2"]


@with_signals
@pytest.mark.parametrize(("how", "code"), [("terminate", 130), ("kill", -9)])
def test_workers_end_with_their_supervisor_and_settle_what_is_in_flight(
    site, held, spawn, cli, await_workers, how, code
):
    fleet = spawn("crawl", site.url, *PATIENT, "--workers", 2)
    held.await_request()
    members = [process.pid for process in await_workers(2)]
    getattr(fleet, how)()
    await_workers(1)
    held.release()
    assert fleet.finish().code == code
    wait_for(lambda: all(map(has_ended, members)))
    tasks = cli("status", "--json").json["tasks"]
    assert (tasks["done"], tasks["running"], tasks["queued"]) == (2, 0, 2)


def test_workers_that_keep_dying_end_the_run(site, cli, monkeypatch):
    monkeypatch.setattr("mannerly.crawler.fleet.local.__name__", "no_such_module")
    monkeypatch.setattr("mannerly.crawler.fleet.local.MOST_RESTARTS", 1)
    ran = cli("crawl", site.url, "--workers", 2)
    assert (ran.code, site.log) == (1, [])
    assert "Workers keep dying" in ran.err


def test_a_workers_error_is_told_once_by_the_supervisor(site, cli, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "ftp://127.0.0.1")
    ran = cli("crawl", site.url, "--workers", 2)
    assert (ran.code, site.log) == (2, [])
    assert ran.err.count("is not usable") == 1


@pytest.mark.parametrize(
    ("own", "others", "expected"),
    [(5, {}, []), (1, {7: 0}, []), (2, {7: 0}, [7]), (9, {7: 0, 8: 3}, [7, 7, 7, 7, 8]), (3, {7: 9}, [])],
)
def test_a_strained_worker_gives_budgets_to_the_idlest(own, others, expected):
    assert handover_targets(own, others) == expected
