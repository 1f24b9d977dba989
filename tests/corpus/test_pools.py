"""Processes and clusters give the documents that one process gives, through deaths and kills."""

from pathlib import Path

import psutil
import pytest

from mannerly.corpus.build_queue import BuildQueue
from mannerly.corpus.checkpoint import Checkpoint
from mannerly.corpus.policy import Policy
from mannerly.corpus.records import RawPage, Terms
from mannerly.errors import MachineError
from mannerly.pool.workers import open_pool
from mannerly.store.pages import StoredPage
from support import deadly
from support.commands import wait_for
from support.sites import HANG, Reply


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_killed_build_takes_its_workers_along_and_resumes(spawn, site, article, collect, build):
    # The RSL file holds the build in its third batch.
    link = {"Link": '</terms.xml>; rel="license"; type="application/rsl+xml"'}
    collect({f"/{n}": article(str(n % 190), headers=link if n == 64 else {}) for n in range(200)})
    site["/terms.xml"] = [HANG, Reply("<rsl/>")]
    process = spawn("corpus", "out", "--purpose", "train", "--format", "jsonl", "--workers", "2")
    wait_for(lambda: site.visits("/terms.xml"))
    children = psutil.Process(process.pid).children()
    process.kill()
    process.wait()
    assert len(children) >= 2
    wait_for(lambda: all(map(is_gone, children)))
    assert not Path("out").exists()
    resumed = build("--workers", "1")
    assert "Resumed: 96 pages" in resumed.ran.err
    afresh = build("--workers", "1")
    assert (len(resumed.kept), len(resumed.excluded)) == (190, 10)
    assert (list(resumed.kept.items()), resumed.excluded) == (list(afresh.kept.items()), afresh.excluded)


def test_a_cluster_gives_the_same_documents(article, collect, build):
    from distributed import LocalCluster

    collect({f"/{n}": article(str(n)) for n in range(40)})
    here = build().kept
    with LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
    ) as cluster:
        assert list(build("--cluster", cluster.scheduler_address).kept.items()) == list(here.items())
        assert cluster.workers[0].state.executed_count == 2


def refine_with(builder, urls, tmp_path):
    pages = [
        RawPage(StoredPage(1, url, 200, 0, "", None, b"", None), Terms("s", None, None), Policy())
        for url in urls
    ]
    with (
        Checkpoint(tmp_path / "progress.db", None) as checkpoint,
        open_pool(1000, workers=2) as processes,
    ):
        return [outcome for _, outcome in BuildQueue(builder, processes, checkpoint).outcomes(pages)]


def test_a_page_that_kills_its_worker_is_left_out(tmp_path):
    outcomes = refine_with(deadly.on_one_page, ["/a", deadly.PAGE, "/b"], tmp_path)
    assert [outcome.detail for outcome in outcomes] == ["read", "each worker that read it died", "read"]


def test_no_page_is_blamed_where_every_worker_dies(tmp_path):
    with pytest.raises(MachineError, match="Workers keep dying"):
        refine_with(deadly.always, ["/a"], tmp_path)
