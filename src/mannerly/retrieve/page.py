"""Fetch one page through the gate, and read its text and what its site says of its use. Nothing is stored."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from mannerly.errors import NotFetched, Unreachable
from mannerly.gate.request import Call
from mannerly.gate.session import GateSession
from mannerly.job import Job
from mannerly.parse import rendered, urls
from mannerly.parse.document import Document
from mannerly.parse.document_text import NoText, PartialText, TextOptions, text_of
from mannerly.parse.maintext import MainText
from mannerly.parse.media import Kind
from mannerly.parse.stand_ins import asks_for_scripts, is_hollow, is_shell
from mannerly.rules import rights
from mannerly.rules.robots.patterns import target_of
from mannerly.text import quotable

if TYPE_CHECKING:
    from mannerly.retrieve.rendering import Browsing

MOST_REFRESHES = 5


class Withheld(NotFetched):
    """It came, but may not be used or has no text."""

    def __str__(self) -> str:
        return f"{self.url} gave no text: {self.reason.rstrip('.')}."


@dataclass(frozen=True, slots=True)
class Retrieved:
    url: str
    """After redirects."""
    content: MainText
    license: rights.License | None
    signals: list[str]
    caveats: list[str]
    """What the text lacks, what went unchecked, and a notice that forbids copying."""


def retrieve(
    session: GateSession, url: str, *, named: bool, links: bool = False, browsing: "Browsing | None" = None
) -> Retrieved:
    """`named` says that the user gave the URL, so its host may be private. Raises NotFetched."""
    call, document = _document(session, Call(url, named=named).checked(), browsing, urls.route(url))
    signals, caveats = _signals(session, call, document)
    if (purpose := session.job.purpose) and not (verdict := rights.judge(purpose, signals)).allowed:
        raise Withheld(call.shown_url, f"the site rules out {purpose}: {verdict}")
    content, page = _text(document, links), document.readable_page
    lack = document.headers.get(rendered.LACK) if browsing else None
    if lack and page and (is_shell(page) or is_hollow(page)):
        content = NoText(f"its scripts did not get all that they asked for ({lack})")
    elif page and not page.is_rendered and is_hollow(page):
        caveats.append("Its content seems to be drawn by scripts; use --render.")
    elif lack:
        caveats.append(f"Its scripts had to do without {lack}.")
    if isinstance(content, NoText):
        raise Withheld(call.shown_url, content.why)
    if isinstance(content, PartialText):
        caveats.append(f"It has {content.lacks}.")
    declared = rights.declared_license(document.url, document.headers, page, document.file_rights)
    if page and not declared and (notice := rights.forbids_copying(page)):
        caveats.append(f"The page forbids copying: {notice}")
    return Retrieved(
        call.shown_url + urls.route(document.url), content, declared, [*map(str, signals)], caveats
    )


@contextmanager
def browsing_for(job: Job, *, render: bool) -> Iterator["Browsing | None"]:
    if not render:
        yield None
        return
    from mannerly.retrieve.rendering import Browsing

    with closing(Browsing(job)) as browsing:
        yield browsing


def _document(
    session: GateSession, call: Call, browsing: "Browsing | None" = None, route: str = ""
) -> tuple[Call, Document]:
    """Where redirects and meta refreshes end, with the last request."""
    for _ in range(MOST_REFRESHES + 1):
        response = session.submit(call).result()
        while onward := call.after(response):
            call, response = onward, session.submit(onward).result()
        if response.status not in (200, 203):
            raise Unreachable(call.shown_url, f"HTTP {response.status}")
        document = Document(call.url, response.headers, response.body)
        shown = browsing.page(session, call, route, document) if browsing else document
        if isinstance(shown, str):
            target, route = urls.without_route(shown), urls.route(shown)
        elif shown is document and document.readable_page and document.readable_page.refresh:
            target = document.readable_page.refresh
        else:
            return call, shown
        call = replace(call, url=target).led_from(call.url)
    raise Unreachable(call.shown_url, f"more than {MOST_REFRESHES} meta refreshes in a row")


def _signals(session: GateSession, call: Call, document: Document) -> tuple[list[rights.Signal], list[str]]:
    """The signals, and what went unchecked. As in a crawl, RSL files are read only for a purpose."""
    page, site = document.readable_page, session.probe(call.url, named=call.named).result()
    unchecked = [f"Its site's RSL file went unchecked: {quotable(url)}" for url in site.unread_rsl]
    signals = rights.signals(
        call.url,
        agent=session.job.agent,
        site=site.policy,
        headers=document.headers,
        page=page,
        file_rights=document.file_rights,
        now=time.time(),
    )
    for url in rights.rsl_links(call.url, document.headers, page) if session.job.purpose else ():
        try:
            _, file = _document(session, replace(call, url=url, hops=0).led_from(call.url))
            if not (rsl := rights.Rsl.parse(file.body)).is_rsl:
                raise Withheld(url, "it is no RSL file")
            signals += rsl.signals(target_of(call.url), "RSL file")
        except NotFetched as error:
            unchecked.append(f"Its RSL file went unchecked: {error}")
    return signals, unchecked


def _text(document: Document, links: bool) -> MainText | NoText:
    """JSON, feeds and sitemaps are given as they came."""
    found = text_of(document, TextOptions(links=links))
    if (
        isinstance(found, NoText)
        and document.kind not in (Kind.HTML, Kind.OTHER)
        and "\0" not in document.text
    ):
        return MainText(document.text)
    page = document.readable_page
    if isinstance(found, MainText) and (not found.text.strip() or (page and asks_for_scripts(page))):
        has_scripts = page and not page.is_rendered and page.tree.css_first("script")
        return NoText(
            "it is empty until its scripts have run; use --render" if has_scripts else "it is empty"
        )
    return found
