"""`--cluster`, on a real Dask scheduler with worker processes."""

import signal

import psutil
import pytest
from fleet.scenes import FAST, PATIENT, has_ended

from support.commands import wait_for
from support.servers import DaskScheduler, DaskWorker, free_port


@pytest.fixture(scope="module")
def scheduler():
    with DaskScheduler() as server:
        yield server


def test_dask_places_a_worker_on_each_host_and_elsewhere_when_hosts_leave(
    site, held, scheduler, running, spawn, await_workers, stored, postgres_store
):
    killed, retired = (running(DaskWorker(scheduler)) for _ in range(2))
    crawl = spawn("crawl", site.url, *FAST, *PATIENT, "--cluster", scheduler.url)
    held.await_request()
    members = [process.pid for process in await_workers(2)]
    assert {psutil.Process(pid).ppid() for pid in members} == {killed.process.pid, retired.process.pid}
    for server in (scheduler, killed, retired):
        assert {one.laddr.ip for one in psutil.Process(server.process.pid).net_connections()} == {"127.0.0.1"}

    killed.stop(signal.SIGKILL)
    retired.process.terminate()
    assert any("has no worker" in line for line in crawl.stderr)
    held.release()
    wait_for(lambda: all(map(has_ended, members)))
    running(DaskWorker(scheduler))
    assert crawl.finish().code == 0
    assert len(stored()) == len(site.pages) == 4


def test_secrets_are_the_hosts_own(site, scheduler, running, cli, job, monkeypatch):
    site.spread(0)
    monkeypatch.setenv("ON_THE_HOST", "theirs")
    running(DaskWorker(scheduler))
    monkeypatch.setenv("ON_THE_HOST", "ours")
    monkeypatch.setenv("ONLY_HERE", "ours")

    def crawl(secret):
        keys = f'rate = "unlimited"\nheaders = {{ X-Key = "${{{secret}}}" }}'
        return cli("crawl", job(site, keys=keys), "--cluster", scheduler.url, "--workers", 1)

    ran = crawl("ONLY_HERE")
    assert (ran.code, site.log) == (2, [])
    assert "On the Dask worker" in ran.err
    assert "ONLY_HERE" in ran.err
    assert crawl("ON_THE_HOST").code == 0
    assert [visit.headers["X-Key"] for visit in site.pages] == ["theirs"]


def test_a_cluster_with_no_worker(site, scheduler, cli):
    ran = cli("crawl", site.url, "--cluster", scheduler.url, "--max-wait", "0s")
    assert (ran.code, site.log) == (1, [])
    assert "dask worker" in ran.err


def test_a_cluster_with_another_version(site, scheduler, cli, monkeypatch):
    monkeypatch.setattr("mannerly.pool.dask_client.__version__", "99.0")
    ran = cli("crawl", site.url, "--cluster", scheduler.url)
    assert (ran.code, site.log) == (2, [])
    assert "Install Mannerly 99.0" in " ".join(ran.err.split())


@pytest.mark.parametrize(
    ("address", "code", "said"),
    [("tcp://127.0.0.1:{}", 1, "No Dask scheduler answers"), ("http://127.0.0.1:{}", 2, "is not a Dask")],
)
def test_an_address_with_no_scheduler(site, cli, monkeypatch, address, code, said):
    monkeypatch.setattr("mannerly.pool.dask_client.CONNECT_TIMEOUT", 0.3)
    ran = cli("crawl", site.url, "--cluster", address.format(free_port()))
    assert (ran.code, site.log) == (code, [])
    assert said in ran.err


def test_losing_the_scheduler_ends_the_run_and_its_workers(site, held, running, spawn, await_workers, cli):
    site.spread(100)  # more than it can fetch before Dask's worker notices
    site["/p/0"] = held
    scheduler = running(DaskScheduler())
    running(DaskWorker(scheduler))
    crawl = spawn("crawl", site.url, *PATIENT, "--cluster", scheduler.url)
    held.await_request()
    [member] = await_workers(1)
    scheduler.stop(signal.SIGKILL)
    ran = crawl.finish()
    held.release()
    assert ran.code == 1
    assert "went away" in ran.err
    assert "Traceback" not in ran.err
    wait_for(lambda: has_ended(member.pid))
    assert cli("status", "--json").json["tasks"]["queued"] > 50
