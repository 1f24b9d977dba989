"""The dashboard and the reports in a real Chromium."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from dashboard.chromium import DESKTOP, PHONE, chromium
from playwright.sync_api import expect

import mannerly
from mannerly.dashboard.server import serving
from mannerly.dashboard.views import Views
from mannerly.store import open_store
from support.commands import wait_for
from support.sites import Reply, page, redirect, text

PATIENCE_MS = 60_000
MARKUP = "<img/src=x/onerror=alert(1)></pre><script>alert(1)</script>"

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    with chromium() as one:
        yield one


@pytest.fixture
def tab(browser):
    """Its timers are the test's to wind on. An error, or a request to anywhere else, fails the test."""
    tab, faults, hosts = browser.new_page(viewport=DESKTOP), [], set()
    tab.set_default_timeout(PATIENCE_MS)
    tab.clock.install()
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
    tab.on("request", lambda request: hosts.add(request.url.split("/")[2]))
    yield tab
    tab.close()
    assert faults == []
    assert len(hosts - {""}) <= 1


def update(tab):
    tab.clock.fast_forward(2000)


def figure(tab, label):
    return tab.locator(f".figures div:has(dt:text-is('{label}')) dd").first


def test_it_follows_a_crawl_to_its_end_and_keeps_what_the_reader_was_doing(either_store, site, serve, tab):
    release = threading.Event()
    site.spread(4)
    site["/p/1"] = lambda _: release.wait(100) and page("Held")
    with ThreadPoolExecutor() as pool:
        pool.submit(mannerly.crawl, site.url, name="shop", rate="20/s", timeout="110s")
        try:
            wait_for(lambda: site.visits("/p/1"))
            tab.goto(serve().url)
            expect(tab).to_have_title("shop · running · Mannerly")
            expect(figure(tab, "Pages")).to_have_text("2")
            expect(figure(tab, "To go")).to_have_text("3")
            expect(figure(tab, "Time left")).to_have_text(re.compile(r"\d"))
            expect(tab.locator("#workers [data-label='in flight']")).to_have_text("1")
            tab.get_by_text("As a table").first.click()
            tab.keyboard.type("/half a tho")
        finally:
            release.set()
    update(tab)
    expect(tab).to_have_title("shop · complete · Mannerly")
    expect(figure(tab, "Pages")).to_have_text("5")
    expect(tab.locator("#workers")).to_have_count(0)
    expect(tab.get_by_role("searchbox")).to_have_value("half a tho")
    expect(tab.get_by_role("searchbox")).to_be_focused()
    charted = tab.locator("details[open] [data-label=pages]").all_inner_texts()
    assert sum(map(int, charted)) == 5


def test_the_search_and_the_links_tell_a_urls_story(site, crawl, serve, tab):
    site.robots("Disallow: /cart")
    site["/"] = page("Home", "/cart?a=1&b=2")
    crawl(site.url)
    tab.goto(serve().url)
    tab.get_by_role("searchbox").fill(f"{site.url}/cart?a=1&b=2")
    tab.keyboard.press("Enter")
    answer = tab.locator("#answer")
    expect(answer).to_contain_text("Disallow: /cart")
    answer.get_by_role("link", name=f"{site.url}/", exact=True).click()
    expect(answer).to_contain_text("200, done")
    answer.get_by_role("link", name="Close").click()
    expect(answer).to_have_count(0)
    assert len(site.log) == 2


def test_updates_can_be_paused_and_a_lost_server_is_noticed(site, crawl, tab):
    site.spread(1)
    crawl(site.url)
    with open_store() as db, ExitStack() as server:
        tab.goto(server.enter_context(serving(Views(db, None, None), 0)))
        tab.get_by_role("button", name="Pause updates").click()
        tab.wait_for_load_state("networkidle")
    asked = []
    tab.on("request", lambda request: asked.append(request.url))
    tab.clock.run_for(10_000)
    tab.get_by_role("button", name="Resume updates").hover()
    assert asked == []
    tab.get_by_role("button", name="Resume updates").click()
    update(tab)
    expect(tab.get_by_role("status")).to_contain_text("Not updating")
    expect(figure(tab, "Pages")).to_have_text("2")


@pytest.fixture
def pages(site, crawl, serve, cli, tmp_path):
    """The dashboard, a search and both reports, of a site that puts markup and long words wherever it can."""
    site["/robots.txt"] = text(f"User-agent: *\nDisallow: /cart # {MARKUP}\nDisallow: /{MARKUP}\n")
    site["/"] = page(MARKUP, "/cart", f"/{MARKUP}", "/type", "/away", f"/{'long' * 100}?'`{MARKUP}", "/wall")
    site["/type"] = Reply("?", type=f"image/{MARKUP}")
    site["/away"] = redirect(f"javascript:{MARKUP}")
    site["/wall"] = Reply(MARKUP, 402)
    crawl(site.url, name=MARKUP)
    cli("report", "-o", "job.html")
    cli("report", "--host", site.host, "-o", "host.html")
    url = serve().url
    files = [(tmp_path / name).as_uri() for name in ("job.html", "host.html")]
    return [url, f'{url}?why={site.url}/{MARKUP}">', *files]


def test_markup_from_a_site_is_shown_as_text_and_fits_a_phone(pages, tab):
    tab.set_viewport_size(PHONE)
    for url in pages:
        tab.goto(url)
        expect(tab.locator("main")).to_contain_text(f"Disallow: /{MARKUP}")
        assert tab.locator("img, main script, a:not([href^='/'])").count() == 0
        assert tab.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


COLOURS = """() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const paint = (colour) => {
    pen.fillStyle = colour;
    pen.fillRect(0, 0, 1, 1);
    return [...pen.getImageData(0, 0, 1, 1).data.slice(0, 3)];
  };
  const behind = (node) => {
    if (node.parentElement) behind(node.parentElement);
    return paint(getComputedStyle(node).backgroundColor);
  };
  const hasText = (node) => [...node.childNodes].some((child) => child.data?.trim());
  return [...document.querySelectorAll("body :not(script, svg *)")].filter(hasText)
    .map((node) => [node.textContent, behind(node), paint(getComputedStyle(node).color)]);
}"""


def luminance(colour):
    """WCAG 2.2's relative luminance."""
    linear = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in (c / 255 for c in colour))
    return sum(weight * c for weight, c in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


def test_all_text_has_enough_contrast_in_light_and_dark(pages, tab):
    tab.goto(pages[1])
    for scheme in ("light", "dark"):
        tab.emulate_media(color_scheme=scheme)
        found = [(words, luminance(back), luminance(ink)) for words, back, ink in tab.evaluate(COLOURS)]
        assert (found[0][1] < 0.5) == (scheme == "dark")
        assert [words for words, *both in found if (max(both) + 0.05) / (min(both) + 0.05) < 4.5] == []


def test_the_charts_of_an_old_job_can_be_narrowed_to_its_last_minutes(site, crawl, serve, tab):
    site.spread(2)
    crawl(site.url)
    with open_store() as db:
        db.run("UPDATE worker SET began_at = began_at - 7200")
        db.run("UPDATE request SET sent_at = sent_at - 7200 WHERE id <= 3")
    tab.goto(serve().url)
    caption = tab.locator("figcaption").first
    expect(caption).to_have_text("Requests per 2 minutes 4 in all")
    expect(tab.locator("#traffic nav a")).to_have_text(["10 min", "Hour", "All"])
    tab.get_by_role("link", name="10 min").click()
    expect(caption).to_have_text("Requests per 10 seconds 1 in all")
    expect(tab).to_have_url(re.compile("span=10m"))


def test_an_incomplete_run_is_marked_with_its_cause(site, crawl, serve, tab):
    site.spread(3)
    mannerly.crawl(site.url, name="shop", rate="unlimited", fields={"name": "title", "price": ".prize"})
    dashboard = serve()
    tab.goto(dashboard.url)
    expect(tab).to_have_title("shop · incomplete · Mannerly")
    expect(tab.locator("#attention")).to_contain_text("'price' matched on no page")
    expect(figure(tab, "Rows")).to_have_text("4")
    expect(tab.locator("#fields [data-label='share']")).to_have_text(["100%", "0%"])
    expect(tab.locator("#runs .badge")).to_have_text(["incomplete"])
    metrics = dashboard.get("/metrics").text
    assert 'mannerly_reviews{job_name="shop"} 1' in metrics
    assert 'mannerly_complete{job_name="shop"} 0' in metrics


def test_rows_are_paged_and_downloaded_by_keyboard(either_store, site, crawl, serve, tab):
    site.spread(60)
    crawl(site.url)
    tab.goto(serve().url)
    tab.get_by_role("link", name="Rows").press("Enter")
    expect(tab.locator("#rows tbody tr")).to_have_count(50)
    tab.get_by_role("link", name="Next").press("Enter")
    expect(tab.locator("#rows .head p")).to_have_text("51 to 61 of 61")
    with tab.expect_download() as download:
        tab.get_by_role("link", name="Download CSV").press("Enter")
    assert len(download.value.path().read_text("utf-8-sig").splitlines()) == 62
    tab.set_viewport_size(PHONE)
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_every_dead_end_can_be_listed_and_filtered(either_store, site, crawl, serve, tab):
    site.robots("Disallow: /private")
    site["/"] = page("Home", "/private", "/100%25", *(f"/lost/{n}" for n in range(55)))
    crawl(site.url)
    tab.goto(serve().url)
    tab.get_by_role("link", name="Dead ends").click()
    tab.get_by_role("link", name="gone 56").click()
    tab.get_by_role("link", name="Next").click()
    expect(tab.locator("#urls tbody tr")).to_have_count(6)
    tab.locator("#filter input[name=find]").press_sequentially("LOST/5\n")
    expect(tab.locator("#urls .url").first).to_have_text(f"{site.url}/lost/5")
    tab.locator("#filter input[name=find]").fill("%")
    tab.get_by_role("button", name="Filter").click()
    expect(tab.locator("#urls .url")).to_have_text([f"{site.url}/100%25"])


def test_the_search_asks_the_job_that_is_shown(site, crawl, serve, tab):
    site["/a/"], site["/b/"] = page("A"), page("B")
    crawl(f"{site.url}/a/", name="first")
    tab.goto(serve().url)
    for name in ("second", "first", "second"):
        crawl(f"{site.url}/{'a' if name == 'first' else 'b'}/", name=name)
        update(tab)
        expect(tab.locator("h1")).to_have_text(name)
    tab.keyboard.type("//b/\n")
    expect(tab.locator("#answer .badge")).to_have_text("done")
    expect(tab.locator("#answer")).to_contain_text("none to rely on")


def test_why_names_the_rule_and_the_other_job(site, crawl, serve, tab):
    site.robots("Disallow: /a/secret")
    site["/a/"], site["/b/"] = page("A"), page("B")
    crawl(f"{site.url}/b/", name="other")
    crawl(f"{site.url}/a/")
    url = serve().url
    for asked, answer in (("/a/secret", "Disallow: /a/secret"), (f"{site.url}/b/", "but in 'other'")):
        tab.goto(f"{url}?why={asked}")
        expect(tab.locator("#answer")).to_contain_text(answer)


def test_a_deleted_store_is_told_and_a_new_one_is_shown(site, crawl, serve, tab, tmp_path):
    site.spread(1)
    crawl(site.url)
    tab.goto(serve().url)
    for file in tmp_path.glob("mannerly.db*"):
        file.unlink()
    update(tab)
    expect(tab.locator("main")).to_contain_text("has been deleted")
    crawl(site.url, name="anew")
    update(tab)
    expect(tab).to_have_title("anew · complete · Mannerly")


def test_the_duration_leaves_out_a_break(site, crawl, serve, tab):
    site.spread(1)
    crawl(site.url)
    with open_store() as db:
        db.run("UPDATE worker SET began_at = $1 - 7200, seen_at = $1, ended_at = $1", db.now() - 86400)
    crawl(site.url)
    tab.goto(serve().url)
    expect(figure(tab, "Duration")).to_have_text(re.compile(r"^2 h"))


def test_an_operators_report_mentions_no_contact_that_is_not_there(site, crawl, cli, tab, tmp_path):
    site.spread(1)
    crawl(site.url)
    cli("report", "--host", site.url, "-o", "site.html")
    tab.set_content((tmp_path / "site.html").read_text("utf-8"))
    expect(tab.locator("main")).to_contain_text("We see a change within")
    expect(tab.locator("main")).not_to_contain_text("contact", ignore_case=True)
