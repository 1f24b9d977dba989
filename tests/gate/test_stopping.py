"""A run that is stopped, however rudely, goes on from where it was."""

import asyncio
import random
import signal
import sys
from collections import Counter

import pytest

import mannerly
from support.commands import wait_for
from support.sites import HANG, page

on_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def test_kill_9_loses_no_page_and_doubles_no_row(site, spawn, cli, either_store):
    urls, chance = site.spread(150), random.Random(9)
    command = "crawl", site.url, "--rate", "200/s", "--per-host", "4"
    for _ in range(3):
        goal = len(site.pages) + chance.randint(5, 40)
        process = spawn(*command)
        wait_for(lambda goal=goal: len(site.pages) >= goal)
        process.kill()
        process.wait()
    assert cli(*command).code == 0
    assert Counter(row["url"] for row in mannerly.rows()) == Counter(urls)
    assert len(site.pages) <= len(urls) + 3 * 4
    assert len(cli("audit").lines) >= len(site.log)


@on_posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_finishes_what_is_in_flight(site, spawn, cli, number):
    site.spread(3)
    site["/p/0"] = page("Slow", delay=1)
    process = spawn("crawl", site.url, "--rate", "unlimited")
    wait_for(lambda: site.visits("/p/0"))
    process.send_signal(number)
    ran = process.finish()
    assert (ran.code, site.targets) == (130, ["/", "/p/0"])
    assert "run the same command again" in ran.err
    assert cli("crawl", site.url, "--rate", "unlimited").code == 0
    assert site.targets == ["/", "/p/0", "/p/1", "/p/2"]


@on_posix
def test_a_second_ctrl_c_drops_what_is_in_flight_and_it_is_asked_for_again(site, spawn, cli):
    site["/"] = [HANG, page("Home")]
    process = spawn("crawl", site.url, "--rate", "unlimited", "--timeout", "10m")
    wait_for(lambda: site.pages)
    process.send_signal(signal.SIGINT)
    process.send_signal(signal.SIGTERM)
    assert process.finish().code == 130
    assert cli("crawl", site.url, "--rate", "unlimited").code == 0


def test_cancelling_acrawl_stores_what_is_in_flight(site, crawl):
    site.spread(3)
    site["/p/0"] = page("Slow", delay=0.5)

    async def cancel_midway():
        running = asyncio.create_task(mannerly.acrawl(site.url, rate="unlimited"))
        await asyncio.to_thread(wait_for, lambda: site.visits("/p/0"))
        running.cancel()
        await running

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel_midway())
    assert [row["title"] for row in mannerly.rows()] == ["Home", "Slow"]


def test_a_finished_job_sends_nothing_when_run_again(site, crawl, either_store):
    site.spread(2)
    assert crawl(site.url) == crawl(site.url)
    assert len(site.log) == 4


def test_jobs_share_a_store_and_keep_their_own_rows(site, crawl, either_store):
    site.spread(2)
    crawl(site.url, name="all")
    crawl(f"{site.url}/p/0", name="one")
    assert [len(list(mannerly.rows(job=job))) for job in ("all", "one", None)] == [3, 1, 1]
    assert len(site.visits("/robots.txt")) == 1
    with pytest.raises(mannerly.UsageError, match="It has: "):
        next(mannerly.rows(job="other"))
