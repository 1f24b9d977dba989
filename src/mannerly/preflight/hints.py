"""Read one response for its terms, and for better ways in than its HTML."""

import re
from collections.abc import Iterable, Iterator

from mannerly.model import Response
from mannerly.parse import headers as header_lines
from mannerly.parse import media, urls
from mannerly.parse.document import Document
from mannerly.parse.html import Page
from mannerly.parse.media import Kind
from mannerly.parse.stand_ins import is_hollow, is_shell
from mannerly.preflight.findings import Lead, PageHints
from mannerly.preflight.infer.json_paths import items_path
from mannerly.rules import rights
from mannerly.text import quotable

MOST_LEADS = 3
MOST_FEEDS = 5
MOST_ANCHORS = 2000  # counted from the foot of the page, where such links stand
SHORTEST_TEXT = 200

_API_RELATIONS = {
    "api-catalog": "an API catalogue",  # RFC 9727
    "service-desc": "an API description",  # RFC 8631
    "service-doc": "API documentation",
    "https://api.w.org/": "the WordPress REST API",
}
# Each must match all the words of a link: a "glossary of terms" or "the C API" is something else.
_API = re.compile(
    r"(?:(?:rest|web|public|open|developer|our) ?)?apis?(?: (?:docs|documentation|access))?"
    r"|(?:for )?developers|developer (?:portal|docs)|开放平台|오픈 ?api"
)
_DATASET = re.compile(
    r"open data|data ?sets?|(?:bulk|data|database) (?:data|downloads?|dumps?|exports?)|dumps"
    r"|download (?:the |all )?data(?:set)?|开放数据|공공 ?데이터"
)
_TERMS = re.compile(
    r"(?:(?:web ?)?site |api |legal )?terms(?: of (?:use|service)| (?:and|&) conditions(?: of use)?)?|tos"
    r"|conditions of use|(?:user|licen[cs]e) agreement|acceptable use(?: policy)?|nutzungsbedingungen|agb"
    r"|conditions (?:générales )?d.utilisation|cgu"
    r"|(?:términos|condiciones|termos) de uso|términos y condiciones"
    r"|.{0,8}(?:이용 ?약관|利用規約|(?:服[务務]|使用|用[户戶])(?:[条條]款|[协協][议議]))"
)
_LICENSING = re.compile(
    r"(?:\w+ and )?licen[cs](?:es?|ing)|copyright(?: (?:notice|policy))?|legal(?: notice)?"
    r"|版[权權][声聲]明|저작권.{0,6}"
)


def read_hints(url: str, response: Response, site: rights.SitePolicy, agent: str, now: float) -> PageHints:
    """Raises ValueError for a body past a parser's limits."""
    headers, document = response.headers, Document(url, response.headers, response.body)
    hints, page = PageHints(document.kind), document.page
    related = [(link.url, link.rels) for link in header_lines.links(headers, url)]
    hints.has_next_link = any("next" in rels for _, rels in related)
    hints.apis = _first(_announced_apis(related))
    hints.signals = rights.signals(
        url, agent=agent, site=site, headers=headers, page=page, file_rights=document.file_rights, now=now
    )
    hints.license = rights.declared_license(url, headers, page, document.file_rights)
    hints.rsl_files = rights.rsl_links(url, headers, page)
    if page:
        _read_page(page, hints)
    elif hints.kind is Kind.JSON:
        hints.items_path = items_path(document.json.value)
    elif hints.kind is Kind.FEED:
        hints.feeds = [url]
    elif hints.kind is not Kind.SITEMAP:
        labels = {media.media_type(document.content_type), media.download_type(url)}
        hints.download_types = sorted(label for label in labels if label and media.is_download(label))
    return hints


def _read_page(page: Page, hints: PageHints) -> None:
    anchors = list(_links(page, "a[href]"))
    related = [(url, rels) for url, rels, _ in _links(page, "link[rel][href], a[rel][href]")]

    def worded(pattern: re.Pattern[str]) -> list[Lead]:
        return [Lead(url, f'"{words}"') for url, _, words in anchors if pattern.fullmatch(words.lower())]

    hints.title, hints.feeds = page.title and quotable(page.title), page.feeds()[:MOST_FEEDS]
    hints.apis = _first([*hints.apis, *_announced_apis(related), *worded(_API)])
    hints.datasets = _first(worded(_DATASET))
    marked = [Lead(url, "terms of service") for url, rels in related if "terms-of-service" in rels]
    hints.terms = _first([*marked, *worded(_TERMS), *worded(_LICENSING)])
    hints.notice = rights.forbids_copying(page)
    has_scripts = page.tree.css_first("script[src]") is not None
    is_bare = has_scripts and not anchors and len(page.text()) < SHORTEST_TEXT
    hints.needs_scripts = page.is_rendered or is_bare or is_shell(page) or is_hollow(page)


def _links(page: Page, selector: str) -> Iterator[tuple[str, list[str], str]]:
    """The URL, the relations and the words of each."""
    for node in page.tree.css(selector)[-MOST_ANCHORS:]:
        href = node.attributes["href"] or "#"
        if not href.startswith("#") and (url := page.resolve(href)) and len(url) <= urls.MAX_URL_LENGTH:
            yield url, (node.attributes.get("rel") or "").lower().split(), " ".join(node.text().split())[:80]


def _announced_apis(related: Iterable[tuple[str, Iterable[str]]]) -> Iterator[Lead]:
    for url, rels in related:
        yield from (Lead(url, _API_RELATIONS[rel]) for rel in rels if rel in _API_RELATIONS)
        if "edituri" in rels and urls.path(url).endswith("/api.php"):
            yield Lead(url.partition("?")[0], "the MediaWiki API")


def _first(leads: Iterable[Lead]) -> list[Lead]:
    distinct: dict[str, Lead] = {}
    for lead in leads:
        distinct.setdefault(lead.url, lead)
    return [*distinct.values()][:MOST_LEADS]
