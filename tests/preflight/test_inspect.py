import gzip
from pathlib import Path

import pytest

import mannerly
from mannerly.preflight import inspector
from support.pdfs import column, pdf, xmp
from support.sites import HANG, Reply, json, page, redirect, text

FOOTER = (
    '<footer><a href="/legal/tos">Terms of Use</a> <a href="/dev">API</a> '
    '<a rel="license" href="https://creativecommons.org/licenses/by/4.0/">CC BY</a></footer>'
)


def urlset(urls, tags=("urlset", "url")):
    entries = "".join(f"<{tags[1]}><loc>{url}</loc></{tags[1]}>" for url in urls)
    return Reply(f"<{tags[0]}>{entries}</{tags[0]}>", type="application/xml")


def index(urls):
    return urlset(urls, ("sitemapindex", "sitemap"))


def test_a_pdf_file_s_own_opt_out_counts(cli, site):
    site["/a"] = pdf(column("Nine carts."), metadata=xmp('tdm:reservation="1"'))
    assert not cli("inspect", f"{site.url}/a", "--json").json["purposes"]["train"]["allowed"]


def test_it_tells_the_rules_the_rights_and_the_ways_in(cli, site, tmp_path):
    site.robots("Disallow: /cart", "Crawl-delay: 0.25", f"Sitemap: {site.url}/map")
    site["/.well-known/tdmrep.json"] = json([{"location": "/", "tdm-reservation": 1}])
    site["/"] = page("Home", head='<link rel=alternate type="application/rss+xml" href=/new>', body=FOOTER)
    site["/map"] = urlset([f"{site.url}/p/{number}" for number in range(7200)] + [f"{site.url}/cart"])
    found = cli("inspect", site.url, "--json").json
    expected = {
        "allowed": True,
        "crawl_delay": 0.25,
        "sitemaps": [f"{site.url}/map"],
        "pages": 7200,
        "estimated": False,
        "hours": 2.0,
        "feeds": [f"{site.url}/new"],
        "apis": [f"{site.url}/dev"],
        "terms": [f"{site.url}/legal/tos"],
        "license": "CC-BY-4.0",
        "way_in": "api",
    }
    assert {key: found[key] for key in expected} == expected
    assert [name for name, verdict in found["purposes"].items() if verdict["allowed"]] == ["search"]
    assert "tdm" in found["purposes"]["train"]["evidence"][0].lower()
    assert [visit.path for visit in site.log] == ["/robots.txt", "/", "/.well-known/tdmrep.json", "/map"]
    assert list(tmp_path.iterdir()) == []


def test_a_long_crawl_delay_cuts_the_inspection_short_and_is_not_sat_out(cli, site):
    site.robots("Disallow: /cart", "Crawl-delay: 3600")
    allowed, denied = cli("inspect", site.url), cli("inspect", f"{site.url}/cart")
    assert "one request in 60 min, as robots.txt asks" in allowed.out
    assert "the page itself: at one request in 60 min, it would take too long" in allowed.out
    assert (denied.code, "no: robots.txt line 2: Disallow: /cart" in denied.out) == (0, True)
    assert "Next:" not in denied.err
    assert {visit.path for visit in site.log} == {"/robots.txt"}


@pytest.fixture
def job(tmp_path, site):
    """`job(keys)` writes a job of one unhurried source."""

    def write(keys="", start="/", top=""):
        source = f'[[source]]\nname = "shop"\nstart = "{site.url}{start}"\nrate = "unlimited"\n'
        (tmp_path / "job.toml").write_text(f"{top}\n{source}{keys}")
        return "job.toml"

    return write


@pytest.mark.parametrize(("files", "pages", "words"), [(6, 6, "12 pages;"), (30, 9, "at least 18 pages")])
def test_an_index_is_counted_whole_or_as_a_least_number(cli, site, job, files, pages, words):
    site.robots(f"Sitemap: {site.url}/index")
    site["/docs/"] = page("Docs")
    site["/index"] = index(f"{site.url}/part?{number}" for number in range(files))
    site["/part"] = lambda visit: urlset(f"{site.url}/{part}/{visit.target}" for part in ("docs", "blog"))
    found = cli("inspect", job(start="/docs/"), "--json").json
    assert (found["pages"], found["estimated"], len(site.visits("/part"))) == (pages, pages < files, pages)
    assert words in cli("inspect", job(start="/docs/")).out


def test_a_page_in_place_of_the_guessed_sitemap_is_none(cli, site, job):
    site.otherwise = page("Anything")
    site.robots()
    found = cli("inspect", job(), "--json").json
    assert (found["sitemaps"], found["pages"], found["way_in"]) == ([], None, "pages")


def test_neither_a_sitemap_nor_a_redirect_leads_to_a_private_host(cli, site, new_site, job):
    inner = new_site()
    site.robots(f"Sitemap: {inner.url}/map")
    site["/"], site["/out"] = page("Home"), redirect(inner.url)
    assert "private" in cli("inspect", job(), "--json").json["unchecked"][0]
    found = cli("inspect", job(start="/out"), "--json").json
    assert (found["allowed"], "private" in found["reason"]) == (False, True)
    assert inner.log == []


def test_the_verdict_is_that_of_where_a_redirect_leads(cli, site, job):
    site.robots("Disallow: /login")
    site["/"] = redirect("/login")
    found = cli("inspect", job(), "--json").json
    assert (found["url"], found["allowed"], site.visits("/login")) == (f"{site.url}/login", False, [])
    assert [verdict["allowed"] for verdict in found["purposes"].values()] == [False] * 4


def test_a_site_that_refuses_is_asked_no_more(cli, site):
    site["/"] = Reply(status=403)
    ran = cli("inspect", site.url)
    assert (ran.code, "leave it alone" in ran.out, "no objection" in ran.out) == (0, True, False)
    assert [visit.path for visit in site.log] == ["/robots.txt", "/"]


def test_a_site_that_never_answers_is_given_up(cli, site, monkeypatch):
    monkeypatch.setattr(inspector, "TIME_LIMIT", 0.5)
    site.otherwise = HANG
    ran = cli("inspect", site.url)
    assert (ran.code, "not now: no answer within" in ran.out) == (0, True)


def test_a_public_site_is_not_asked_without_a_contact(cli):
    ran = cli("inspect", "https://shop.invalid/")
    assert (ran.code, "--contact" in ran.err) == (2, True)


def test_it_keeps_to_the_stores_budgets_and_leaves_no_job_or_page(either_store, cli, site, job):
    site["/"], site["/other"] = page("Home"), page("Other")
    assert cli("crawl", job('quota = "2/day"')).code == 0
    found = cli("inspect", job('quota = "2/day"', start="/other"), "--json").json
    assert site.targets == ["/", "/other"]
    assert found["trial"]["rows"][0]["title"] == "Other"
    assert [row["title"] for row in mannerly.rows()] == ["Home"]
    assert f"{site.url}/other" in cli("audit").out


def test_a_jobs_selectors_are_tried_on_the_first_pages(cli, site, job):
    products = "".join(f'<li><a href="/product/{number}">x</a>' for number in range(20))
    site["/old"] = redirect("/list")
    site["/list"] = page("List", "/about", body=f'<ul>{products}</ul><a rel=next href="?page=2">next</a>')
    for number in range(20):
        site[f"/product/{number}"] = page("P", body=f"<h1>Pot {number}</h1><b>{number}.50</b>")
    fields = 'fields = { name = "h1", price = { css = "b", type = "number" }, size = ".size" }'
    file = job(f'follow = "ul a"\n[source.extract]\nmatch = "/product/*"\n{fields}', start="/old")
    trial = cli("inspect", file, "--json").json["trial"]
    assert [(row["name"], row["price"]) for row in trial["rows"]] == [(f"Pot {n}", n + 0.5) for n in range(3)]
    assert trial["problems"] == ["The field 'size' matched on none of these pages."]
    assert site.targets == [
        "/old",
        "/list",
        "/sitemap.xml",
        "/list?page=2",
        *(f"/product/{n}" for n in range(3)),
    ]
    assert "20 links to follow, a next page" in cli("inspect", file).out
    assert cli("inspect", job('follow = "ol a"', start="/list"), "--json").json["trial"]["problems"] == [
        "`follow` matched nothing."
    ]


def test_a_jobs_purpose_holds_for_the_trial_too(cli, site, job):
    site.robots("Content-Signal: ai-train=no")
    found = cli("inspect", job(top='purpose = "train"'), "--json").json
    assert (found["allowed"], "ai-train=no" in found["reason"], site.visits("/")) == (False, True, [])


def test_an_api_is_tried_under_its_permission_and_its_secret_is_not_shown(cli, site, job, monkeypatch):
    monkeypatch.setenv("KEY", "open-sesame")
    site["/v1"] = lambda visit: json(
        {"items": [{"id": visit.target.count("after")}], "next": f"/v1?after=1&token={visit.query['token']}"}
    )
    keys = 'kind = "api"\npermission = "section 2"\nparams.token = "${KEY}"\nextract.each = "$.items[*]"\n'
    ran = cli("inspect", job(keys + 'paginate = { by = "next", path = "$.next" }', start="/v1"), "--json")
    assert [row["id"] for row in ran.json["trial"]["rows"]] == [0, 1]
    assert ran.json["reason"] == "by permission: section 2"
    assert "sesame" not in ran.out
    assert {visit.path for visit in site.log} == {"/v1"}


def test_an_archive_shows_its_first_rows(cli, tmp_path):
    head = "WARC/1.1\r\nWARC-Type: resource\r\nWARC-Date: 2024-05-01\r\nWARC-Target-URI: http://a.test/{}\r\n"
    records = "".join(
        f"{head.format(n)}Content-Length: 16\r\n\r\n<title>{n}</title>\r\n\r\n" for n in range(9)
    )
    (tmp_path / "a.warc.gz").write_bytes(gzip.compress(records.encode()))
    assert [row["title"] for row in cli("inspect", "a.warc.gz", "--json").json["trial"]["rows"]] == [*"01234"]
    assert "No such file" in cli("inspect", "b.warc.gz").out
    assert cli("inspect", "a.warc.gz", "--markdown").code == 2
    assert cli("init", "a.warc.gz").code == cli("crawl", "job.toml").code == 0
    assert len([*mannerly.rows()]) == 9


def test_a_sites_words_stay_text_in_markdown_and_on_the_terminal(cli, site, job):
    site["/robots.txt"] = text("User-agent: *\nDisallow: /*|<img>_[x](y)\x1b[2J\nDisallow: /*.pdf$")
    markdown = cli("inspect", job(start="/a.pdf"), "--markdown").out
    assert markdown.startswith("## The rules of 127.0.0.1\n")
    assert "| Allowed | no: robots.txt line 3: Disallow: /\\*.pdf\\$ |" in markdown
    site["/"] = page("\x1b[2J", head='<meta name=license content="a|b <img src=x> [c](d)\x1b">')
    assert r"a\|b \<img src=x\> \[c\](d)" in cli("inspect", job(), "--markdown").out
    assert "\x1b" not in cli("inspect", job()).out


def test_init_uses_what_it_finds(cli, site, tmp_path):
    site["/docs/"] = page("Docs", body=FOOTER)
    site["/sitemap.xml"] = urlset(f"{site.url}{path}" for path in ("/docs/orphan", "/blog/post"))
    site["/docs/orphan"] = page("Orphan")
    assert cli("init", f"{site.url}/docs/").code == 0
    written = (tmp_path / "job.toml").read_text()
    assert f'\nterms = "{site.url}/legal/tos"' in written
    assert "CC-BY-4.0 (link in the footer" in written
    assert "\nlicense =" not in written
    assert cli("crawl", "job.toml", "--rate", "unlimited").code == 0
    assert sorted(row["title"] for row in mannerly.rows()) == ["Docs", "Orphan"]


def test_init_writes_a_file_that_says_why_the_site_was_not_asked(cli, site, tmp_path):
    assert cli("init", "https://shop.invalid/", "-o", "a.toml").code == 0
    assert "# The site was not inspected. A contact is needed" in (tmp_path / "a.toml").read_text()
    site["/robots.txt"] = Reply(status=403)
    assert cli("init", site.url, "-o", "b.toml").code == 0
    assert "403" in (tmp_path / "b.toml").read_text()
    assert (cli("init", site.url, "-o", "b.toml").code, len(site.log)) == (2, 1)


def test_it_follows_as_many_redirects_as_a_crawl(site, cli):
    for number in range(12):
        site[f"/{number}"] = redirect(f"/{number + 1}")
    site["/12"] = page("There")
    Path("job.toml").write_text(f'[[source]]\nstart = "{site.url}/0"\nrate = "unlimited"')
    assert cli("inspect", "job.toml").code == 0
    assert site.visits("/12")
