import pytest
from multidict import CIMultiDict

from mannerly.job import make_job
from mannerly.model import Response
from mannerly.preflight.advice import advise, command_for, least_time
from mannerly.preflight.findings import Findings, SitemapCount
from mannerly.preflight.hints import read_hints
from mannerly.preflight.infer.json_paths import items_path
from mannerly.rules.limits import Limits
from mannerly.rules.rights import SitePolicy
from mannerly.rules.robots import Robots
from mannerly.units import DAY, HOUR, parse_hours, parse_rate

SITE = "https://a.test"
OPEN = Robots.parse(b"", "mannerly")


def hints(body, **headers):
    return read_hints(
        f"{SITE}/", Response(200, CIMultiDict(headers), body.encode()), SitePolicy(OPEN), "m", 0
    )


def findings(path="/", body="<p>", sitemap_count=None, **headers):
    found = Findings(SITE + path, SITE + path, "m", 0, True, robots=OPEN, hints=hints(body, **headers))
    found.sitemap_count = sitemap_count or SitemapCount()
    return found


@pytest.mark.parametrize(
    ("words", "kind"),
    [
        *(
            (words, "terms")
            for words in ["Terms & Conditions", "AGB", "이용약관", "用户协议", "History and License"]
        ),
        *((words, "apis") for words in ["API", "REST API docs", "For developers"]),
        *((words, "datasets") for words in ["Open data", "Bulk downloads"]),
        *((words, None) for words in ["Glossary of terms", "Python/C API", "Rapid", "Driving licence fees"]),
    ],
)
def test_a_link_is_known_by_all_its_words(words, kind):
    found = hints(f'<html><a href="/x">{words}</a>')
    assert [name for name in ("terms", "apis", "datasets") if getattr(found, name)] == [kind] * bool(kind)


def test_an_api_may_announce_itself():
    found = hints(
        '<html><link rel="EditURI" href="/w/api.php?action=rsd">', Link='</wp>; rel="https://api.w.org/"'
    )
    assert [lead.url for lead in found.apis] == [f"{SITE}/wp", f"{SITE}/w/api.php"]


def test_an_empty_shell_is_told_from_a_short_page():
    assert hints('<html><div id=root></div><script src="app.js"></script>').needs_scripts
    assert not hints('<html><a href="/a">a</a><script src="app.js"></script>').needs_scripts


@pytest.mark.parametrize(
    ("value", "path"),
    [
        ([{}], "$[*]"),
        ({"links": [{}], "data": {"the items": [{}, {}]}, "tags": [1, 2, 3]}, '$.data["the items"][*]'),
        ({"id": 1}, None),
    ],
)
def test_the_items_are_the_longest_list_of_objects(value, path):
    assert items_path(value) == path


def test_a_download_is_asked_for_by_its_type():
    advice = advise(findings("/report", "%PDF-1.7\0", **{"Content-Type": "application/pdf"}))
    assert command_for(advice) == f"mannerly crawl {SITE}/report --types application/pdf -o pages.jsonl"


def test_a_notice_against_copying_is_part_of_the_advice():
    body = "<html><p>This article may not be reproduced without permission."
    assert "forbids copying" in str(advise(findings(body=body)))


def test_json_gives_a_source_of_kind_api():
    advice = advise(findings("/v1", '{"items": [{"id": 1}]}', Link="</v1?page=2>; rel=next"))
    [source] = make_job(**advice.keys).source
    assert (source.kind, source.extract.each, source.paginate.by) == ("api", "$.items[*]", "link")


@pytest.mark.parametrize(
    ("path", "sitemap", "is_guessed", "more"),
    [
        ("/", f"{SITE}/map", False, ""),
        ("/", f"{SITE}/sitemap.xml", True, f" {SITE}/sitemap.xml"),
        ("/docs/", f"{SITE}/map", False, f" {SITE}/map --include '/docs/*'"),
        ("/docs/", "https://b.test/map", False, " --include '/docs/*'"),
        ("/products", f"{SITE}/map", False, ""),
    ],
)
def test_the_command_names_a_sitemap_only_where_a_crawl_needs_it(path, sitemap, is_guessed, more):
    advice = advise(findings(path, sitemap_count=SitemapCount([sitemap], is_guessed, 5, 5)))
    assert command_for(advice) == f"mannerly crawl {SITE}{path}{more} -o pages.jsonl"


@pytest.mark.parametrize(
    ("limits", "seconds"),
    [
        (Limits(), 2 * HOUR),
        (Limits(rate=parse_rate("10/s"), delay=2), 4 * HOUR),
        (Limits(quotas=(parse_rate("2000/day"), parse_rate("unlimited"))), 3 * DAY),
        (Limits(hours=(parse_hours("23:00-00:30"),)), DAY + HOUR / 2),
    ],
)
def test_the_time_follows_the_strictest_limit(limits, seconds):
    assert least_time(7200, limits) == pytest.approx(seconds)
