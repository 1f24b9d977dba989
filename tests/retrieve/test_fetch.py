import pytest

from support.pdfs import column, pdf, xmp
from support.sites import Reply, json, page, redirect

TEA = "<main><p>Warm the <a href='/pots'>pot</a> before the leaves go in.</p></main>"
RSL = """<rsl xmlns="https://rslstandard.org/rsl"><content url="/"><license>
         <prohibits type="usage">ai-input</prohibits></license></content></rsl>"""


@pytest.fixture
def fetch(cli, site):
    return lambda path, *flags: cli("fetch", site.url + path, "--rate", "unlimited", *flags)


def test_it_prints_the_page_where_redirects_end_and_stores_only_the_audit_lines(site, fetch, cli):
    site["/a"], site["/b"] = (
        redirect("/b"),
        page("Moved", head='<meta http-equiv="refresh" content="0; url=/tea">'),
    )
    site["/tea"] = page(
        "Tea", head='<meta name="license" content="CC0"><meta name="robots" content="noai">', body=TEA
    )
    assert "Warm the [pot](" in fetch("/a", "--links").out
    told = fetch("/a", "--json").json
    assert (told["url"], told["license"], told["signals"]) == (
        f"{site.url}/tea",
        "CC0-1.0",
        ["meta robots: noai"],
    )
    assert (len(site.visits("/robots.txt")), len(cli("audit").lines)) == (1, len(site.log))


def test_files_and_json_are_text_too(site, fetch):
    site["/a.pdf"], site["/api"] = pdf(column("Nine carts.")), json({"a": 1})
    assert (fetch("/a.pdf").out, fetch("/api").out) == ("Nine carts.\n", '{"a": 1}\n')


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (redirect("/cart"), "Disallow: /cart"),
        (Reply(status=404), "HTTP 404"),
        (page("Tea", body=TEA, headers={"Content-Usage": "ai-use=n"}), "rules out rag: Content-Usage"),
        (
            page("Tea", body=TEA, head='<link rel="license" type="application/rsl+xml" href="/rsl">'),
            "RSL file",
        ),
        (pdf(column("Nine carts."), metadata=xmp('tdm:reservation="1"')), "PDF metadata: tdm-reservation: 1"),
        (Reply('<div id="app"></div><script src="/app.js"></script>'), "until its scripts have run"),
        (Reply("<body><noscript>Enable JavaScript.</noscript><script src=a.js></script>"), "its scripts"),
        (Reply(b"\x89PNG", type="image/png"), "image/png"),
        (Reply(status=429, headers={"Retry-After": "3600"}), "its turn is"),
    ],
)
def test_it_exits_3_with_the_rule_or_the_cause(site, fetch, reply, cause):
    site.robots("Disallow: /cart")
    site["/a"], site["/rsl"] = reply, Reply(RSL, type="application/rsl+xml")
    ran = fetch("/a", "--purpose", "rag")
    assert (ran.code, ran.out) == (3, "")
    assert cause in ran.err
