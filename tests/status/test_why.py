from mannerly.store import open_store
from support.sites import page, text

LICENCE = '<link rel="license" href="https://creativecommons.org/licenses/by/4.0/">'


def ruled_out(cli, url):
    purposes = cli("why", url, "--json").json["purposes"]
    return {purpose: verdict["evidence"] for purpose, verdict in purposes.items() if not verdict["allowed"]}


def test_each_purpose_has_a_verdict_with_its_evidence(site, crawl, cli, either_store):
    site["/"] = page("Home", head=f'<meta name="robots" content="noai">{LICENCE}')
    crawl(site.url)
    [(purpose, [evidence])] = ruled_out(cli, site.url).items()
    assert (purpose, "noai" in evidence) == ("train", True)
    told = cli("why", site.url, "--json").json
    assert (told["license"], told["unchecked"]) == ("CC-BY-4.0", ["/.well-known/tdmrep.json"])
    lines = [" ".join(line.split()) for line in cli("why", site.url).out.splitlines()]
    assert {f"for train ruled out; {evidence}", "for rag no signal rules it out"} <= set(lines)


def test_what_may_not_be_fetched_serves_no_purpose(site, crawl, cli):
    site.robots("Disallow: /cart")
    site["/"] = page("Home", "/cart")
    crawl(site.url)
    assert list(ruled_out(cli, f"{site.url}/cart")) == ["train", "eval", "rag", "search"]


def test_the_policy_at_the_fetch_and_the_jobs_own_terms_count(site, crawl, cli):
    site["/robots.txt"] = [text("User-agent: *\nContent-Signal: ai-train=no"), text("")]
    site.otherwise = page("Any")
    crawl(f"{site.url}/a", name="early", license="partner terms", allows=["train", "eval", "rag"])
    with open_store() as db:
        db.run("UPDATE policy SET fetched_at = fetched_at - 86400")
    crawl(f"{site.url}/b", name="late")
    crawl(f"{site.url}/a", name="early", license="partner terms", allows=["train", "eval", "rag"])
    assert len(site.visits("/robots.txt")) > 1
    found = ruled_out(cli, f"{site.url}/a")
    assert list(found) == ["train", "search"]
    assert "when the page was fetched" in found["train"][0]


def test_an_rsl_file_that_only_the_page_names_is_reported_as_unread(site, crawl, cli):
    site["/"] = page("Home", head='<link rel="license" type="application/rsl+xml" href="/rsl">')
    crawl(site.url)
    for command in ("why", "inspect"):
        assert any(f"{site.url}/rsl" in one for one in cli(command, site.url, "--json").json["unchecked"])
