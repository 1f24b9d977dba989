"""Answers that stand in for the page: soft 404s, twins, catch-alls and shells."""

import pytest

from support.sites import Reply, page, redirect

NAMES = ("--match", "/p/*", "--field", "name=h1")
SHELL = '<div id="app"></div><script src="/app.js"></script>'


@pytest.fixture
def shop(site):
    site["/"] = page("Shop", *(f"/p/{n}" for n in range(12)))
    site["/login"] = page("Log in")

    def stock(reply=None):
        for n in range(12):
            site[f"/p/{n}"] = reply or page(f"Item {n}", body=f"<h1>Item {n}</h1>")

    stock()
    return stock


def test_a_soft_404_is_gone_and_named_and_takes_its_row_on_a_revisit(either_store, site, shop, crawl):
    crawl(site.url, *NAMES)
    site["/p/3"] = page("Page not found – Shop", "/never", body="<h1>Oops!</h1>")
    ran = crawl(site.url, *NAMES, "--revisit", "0s")
    assert len(ran.rows) == 11
    assert f"not-found pages: {site.url}/p/3" in ran.err
    assert not site.visits("/never")


@pytest.mark.parametrize(
    ("path", "title", "words"),
    [
        ("/a", "Page not found", 300),
        ("/a", "Lost and not found again", 3),
        ("/status/404", "404 Not Found", 3),
    ],
)
def test_a_page_about_not_finding_is_a_page(site, crawl, path, title, words):
    site[path] = page(title, body=f"<h1>{title}</h1><p>{'word ' * words}")
    assert crawl(site.url + path).targets == [path]


@pytest.mark.parametrize(
    "stand_in",
    [page("Maintenance", body="<h1>Back soon</h1>"), lambda visit: redirect(f"/login?next={visit.path}")],
    ids=["body", "redirect"],
)
def test_twins_leave_the_earlier_rows_until_the_site_is_back(either_store, site, shop, crawl, stand_in):
    good = crawl(site.url, *NAMES).column("name")
    shop(stand_in)
    for flags in (("--revisit", "0s"), (), ("--revisit", "0s")):
        ran = crawl(site.url, *NAMES, *flags, code=3)
        assert ran.column("name") == good
        assert "is one of 12 URLs" in ran.err
    shop()
    assert crawl(site.url, *NAMES, "--revisit", "0s").column("name") == good


def test_accepted_twins_are_taken_as_they_are(either_store, site, shop, crawl, cli):
    crawl(site.url, *NAMES)
    for n in range(10):
        site[f"/p/{n}"] = redirect("/")
    crawl(site.url, *NAMES, "--revisit", "0s", code=3)
    assert cli("accept").code == 0
    assert crawl(site.url, *NAMES).column("name") == ["Item 10", "Item 11"]
    crawl(site.url, *NAMES, "--revisit", "0s")


def test_redirects_that_nobody_chose_are_only_worth_a_look(site, shop, crawl):
    shop(redirect("/login"))
    assert "Worth a look" in crawl(site.url).err


def test_a_catch_all_page_does_not_multiply(either_store, site, crawl):
    site.robots()
    site.otherwise = page("Welcome", "a/", "b/")
    crawl(site.url)
    assert len(site.pages) == 7


def test_a_shell_is_told_unless_the_fields_have_what_they_need(site, crawl):
    site["/"] = page("App", head='<meta name="price" content="3">', body=SHELL)
    assert "until a script has run" in crawl(site.url, code=3).err
    assert crawl(site.url, "--field", "price=meta[name=price]::attr(content)").column("price") == ["3"]


def test_a_name_like_a_script_is_judged_by_its_answer(site, crawl):
    site["/"] = page("Wiki", "/Node.js", "/run.js", "/static/app.js", "/x.min.css")
    site["/Node.js"], site["/run.js"] = page("Node.js"), Reply("run()", type="text/javascript")
    assert crawl(site.url).targets == ["/", "/Node.js"]
    assert sorted(site.targets) == ["/", "/Node.js", "/run.js"]


def test_a_refresh_header_is_a_redirect(site, crawl):
    site["/"], site["/new"] = Reply("", headers={"Refresh": "0; url=/new"}), page("New")
    assert crawl(site.url).targets == ["/new"]
