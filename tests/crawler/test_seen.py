"""A worker remembers the hrefs that it has dealt with. That must never cost a page."""

import mannerly
from mannerly.crawler.sender import CrawlSender
from mannerly.gate.turn import Gate
from mannerly.job import make_job
from mannerly.store import open_store, running, runs
from support.sites import page


def test_the_links_of_a_page_that_is_taken_down_are_still_taken_from_others(site, cli):
    site["/gone"] = site["/copy"] = page("Private", "/shared")
    site["/"], site["/other"] = page("Home", "/copy", "/later"), page("Other", "/shared")
    site["/later"], site["/shared"] = page("Later", "/other"), page("Shared")
    mannerly.crawl(f"{site.url}/gone", name="first", depth=0, rate="unlimited")
    assert cli("takedown", f"{site.url}/gone", "--reason", "asked").code == 0
    mannerly.crawl(site.url, rate="unlimited")
    assert sorted(row["title"] for row in mannerly.rows()) == ["Home", "Later", "Other", "Shared"]


def test_what_was_out_of_scope_is_judged_anew_if_the_job_changed_during_an_outage(tmp_path):
    start = "http://127.0.0.1/"
    with open_store(tmp_path / "store.db", create=True) as db:
        stored, run_id = running.begin(db, make_job([start], exclude="/a"))
        runs.end(db, run_id)
        gate = Gate(db, stored.id)
        sender = CrawlSender(None, None, None, was_served=False)
        [(href, key)], _ = sender.seen(gate.plan).sift(1, start, ["/a"])
        sender.seen(gate.plan).remember({key: False})
        running.begin(db, make_job([start]))
        gate.reconcile(1, [])
        assert sender.seen(gate.plan).sift(1, start, ["/a"]) == ([(href, key)], 0)
