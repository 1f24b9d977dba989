"""`mannerly forget`."""

import threading

import pytest

import mannerly
from mannerly.store import open_store
from support.commands import wait_for
from support.sites import Reply, page

pytestmark = pytest.mark.usefixtures("either_store")


def count(table):
    with open_store(None) as db:
        return db.value(f"SELECT count(*) FROM {table}")


def age(url, days):
    with open_store(None) as db:
        db.run(
            """UPDATE capture SET fetched_at = fetched_at - $2
               WHERE task_id = (SELECT id FROM task WHERE url = $1)""",
            *(url, days * 86400),
        )


def test_a_forgotten_job_starts_anew_and_the_audit_log_stays(site, crawl, cli):
    site.robots("Disallow: /no")
    everything = site.spread(2)
    crawl(site.url)
    audit = cli("audit").out
    assert "Forgot 3 pages" in cli("forget").err
    assert list(mannerly.rows()) == []
    assert not any(cli("status", "--json").json["tasks"].values())
    assert (cli("audit").out, count("capture"), count("body")) == (audit, 0, 1)  # robots.txt
    assert crawl(site.url).column("url") == sorted(everything)


def test_another_job_keeps_the_bodies_that_it_shares(site, crawl, cli):
    site.spread(2)
    crawl(site.url, "--name", "whole")
    crawl(site.url + "/p/0", "--name", "part")
    assert cli("forget", "--job", "whole").code == 0
    assert crawl(site.url + "/p/0", "--name", "part", "--field", "name=title").column("name") == ["/p/0"]
    assert (count("body"), len(site.pages)) == (1, 4)


def test_a_spent_quota_and_a_takedown_stay(site, crawl, cli):
    site.spread(2)
    crawl(site.url, "--quota", "5/day")
    assert cli("takedown", site.url + "/p/0", "--reason", "asked").code == 0
    cli("forget")
    assert crawl(site.url, "--quota", "5/day").targets == ["/", "/p/1"]
    cli("forget")
    crawl(site.url, "--quota", "5/day", code=3)
    assert len(site.pages) == 5


def test_older_than_drops_old_pages_and_old_versions(site, crawl, cli):
    site["/"], site["/a"] = page("Home", "/a", "/b"), [page("First"), page("Second")]
    site["/b"] = [page("B"), Reply(status=403), page("B")]
    crawl(site.url)
    for path in ("/a", "/b"):
        age(site.url + path, days=100)
    crawl(site.url, "--revisit", "0s", code=3)
    assert "Forgot 1 page " in cli("forget", "--older-than", "90d").err
    assert ([row["title"] for row in mannerly.rows()], count("body")) == (["Home", "Second"], 2)
    assert crawl(site.url).targets == ["/", "/a", "/b"]
    assert site.targets[6:] == ["/b"]


def test_a_run_under_way_still_ends_with_every_page(site, cli, spawn):
    everything, forgotten = site.spread(5), threading.Event()
    site["/p/2"] = lambda visit: forgotten.wait(60) and page("Late")
    process = spawn("crawl", site.url, "--rate", "unlimited")
    wait_for(lambda: site.visits("/p/2"))
    assert "Kept 1 URL with a request in flight" in cli("forget").err
    forgotten.set()
    assert process.finish().code == 0
    assert sorted(row["url"] for row in mannerly.rows()) == sorted(everything)
    assert cli("status", "--json").json["tasks"]["done"] == 6


def test_a_mistake_drops_nothing(site, crawl, cli):
    site.spread(0)
    crawl(site.url, "--name", "shop")
    for mistake, hint in [(("--older-than", "soon"), "--older-than"), (("--job", "shpo"), "It has: shop")]:
        ran = cli("forget", *mistake)
        assert (ran.code, hint in ran.err) == (2, True)
    assert len(list(mannerly.rows())) == 1
