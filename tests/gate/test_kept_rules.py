"""A robots.txt with nothing readable does not replace known rules."""

import pytest

import mannerly
from mannerly.rules.site import LONGEST_KEPT
from mannerly.store import open_store
from support.sites import Reply, page, text

BACK_SOON = Reply("<html><title>Maintenance</title><p>Host: web-3</p><h1>Back soon</h1>")


@pytest.fixture
def after(site, cli):
    """`after(reply)` crawls with rules, and again once robots.txt gives that."""
    site["/"], site["/private"] = page("Home", "/private"), page("Private")
    job = mannerly.Job(source=[{"start": site.url, "rate": "unlimited"}])

    def crawl_again(reply):
        site["/robots.txt"] = reply
        with open_store() as db:
            db.run("UPDATE policy SET fetched_at = fetched_at - 7 * 3600")
        assert mannerly.crawl(job, revisit="0s").complete

    site.robots("Disallow: /private")
    mannerly.crawl(job)
    return crawl_again


@pytest.mark.parametrize("reply", [BACK_SOON, text("Service unavailable")])
def test_the_rules_hold_and_a_person_is_told(site, cli, after, reply):
    after(reply)
    after(reply)
    assert len(site.visits("/robots.txt")) == 3
    assert not site.visits("/private")
    [review] = cli("status", "--json").json["review"]
    assert "earlier rules still hold" in review["reason"]
    assert cli("audit", "--check").code == 0


@pytest.mark.parametrize("body", ["", "\n", "# nothing to say", "\ufeff# nothing to say"])
def test_an_empty_file_replaces_them(site, after, body):
    after(text(body))
    assert site.visits("/private")


def test_they_are_asked_for_again_soon_and_lapse_after_30_days(site, after):
    after(BACK_SOON)
    with open_store() as db:
        db.run(
            "UPDATE policy SET fetched_at = fetched_at - 700, kept_since = kept_since - $1", LONGEST_KEPT + 1
        )
    mannerly.crawl(site.url, rate="unlimited", revisit="0s")
    assert site.visits("/private")
