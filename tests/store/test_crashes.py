import os
import sys
from collections import Counter
from pathlib import Path

import pytest

import mannerly
from mannerly.store import open_store
from support.commands import Process
from support.sites import page, redirect


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the test forks, to be quick")
@pytest.mark.timeout(400)
def test_a_death_at_any_step_loses_nothing_and_doubles_nothing(site, cli, either_store):
    site["/"], site["/old"], site["/new"] = page("Home", "/old"), redirect("/new"), page("New")
    stride = 7 if "://" in either_store else 1  # the steps are the same code on both engines
    killer = Path(__file__).with_name("killer.py")
    with Process(site.port, either_store, stride, command=(sys.executable, killer)) as process:
        ran = process.finish(timeout=380)
    assert ran.code == 0, ran.err
    steps = ran.out.split()
    assert len(steps) * stride > 50

    sent = Counter((visit.headers["Host"], visit.target) for visit in site.log)
    with open_store(either_store) as db:
        audited = Counter(db.column("SELECT url FROM request"))
        for step in steps:
            host = f"step{step}.localhost:{site.port}"
            assert [row["title"] for row in mannerly.rows(job=f"step{step}")] == ["Home", "New"]
            assert sum(count for (asked, _), count in sent.items() if asked == host) in (4, 5)
    assert all(audited[f"http://{host}{target}"] >= count for (host, target), count in sent.items())
