import os
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from packs import killer
from packs.looking import all_but, titles_in

import mannerly
from mannerly.store import open_store
from mannerly.store.packs.packer import Packer
from support.commands import Process


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the test forks, to be quick")
def test_a_death_at_any_step_loses_nothing_and_leaves_nothing_erased(noisy, crawl, monkeypatch):
    monkeypatch.setattr("mannerly.takedown.near_copies.fingerprints", lambda *_: set())
    Path("store").mkdir()
    crawl(noisy.url, fields={"title": "title"}, store="store/mannerly.db")
    doomed = f"{noisy.url}/p/3"
    with Process(doomed, command=(sys.executable, killer.__file__)) as process:
        ran = process.finish()
    assert (ran.code, ran.err) == (0, "")
    steps = ran.out.split()
    assert len(steps) > 30

    for step in steps:
        with chdir(step):
            assert sorted(row["title"] for row in mannerly.rows()) in (all_but(), all_but(3)), step
            with open_store() as db:
                assert not killer.take_down(db, doomed, "case 1").trouble
                assert "Page 3" not in titles_in(Path()), step
                killer.choosing.choose(db, "second")
                Packer(db).flush()
            assert (titles_in(Path("first")), titles_in(Path("second"))) == ([], all_but(3)), step
