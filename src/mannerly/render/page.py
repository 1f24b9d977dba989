"""What the renderer is given, and what it gives back."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from multidict import CIMultiDict

from mannerly.gate.plan import SourcePlan
from mannerly.gate.request import Call
from mannerly.job.render import Render
from mannerly.model import Headers, Response
from mannerly.parse import media, rendered, urls
from mannerly.parse.html import Page, TooDeep
from mannerly.parse.media import Kind
from mannerly.parse.stand_ins import is_hollow, is_shell

Send = Callable[[Call], Awaitable[Response]]
"""One hop through the gate, with its retries. It raises NotFetched."""

_OF_THE_SHELL = (
    *("ETag", "Last-Modified"),  # a shell that is unchanged may show other data
    *("Content-Length", "Content-Encoding", "Content-MD5", "Content-Digest", "Repr-Digest", "Digest"),
    *(rendered.LACK, rendered.FAULT, rendered.MORE, rendered.CLICKED),
)


class Draft(NamedTuple):
    """A page as the site sent it."""

    url: str
    headers: Headers
    body: bytes

    def with_cookies(self, lines: list[str]) -> "Draft":
        """Those that earlier responses set, since the browser begins each page with none."""
        earlier = [("Set-Cookie", line) for line in lines]
        return self._replace(headers=CIMultiDict([*earlier, *self.headers.items()]))


class Order(NamedTuple):
    """What to do on a page, and what it may reach."""

    how: Render
    items: str = ""
    """CSS selector of what the job wants. Those that a click or a scroll takes off the page are kept."""
    is_start: bool = True
    named: bool = False
    """The user named its host, so its own origin may be private."""
    names: Callable[[str], bool] = lambda _host: False
    """Whether its source spells a host out. No other private one is asked, whatever the job has crawled."""

    @classmethod
    def of(cls, plan: SourcePlan, *, is_start: bool, named: bool) -> Self:
        source = plan.source
        items = (source.extract and source.extract.each) or ", ".join(source.follow_selectors)
        return cls(source.render or Render(), items, is_start, named, plan.scope.names)


class RenderFault(Exception):
    """Why a page cannot be rendered whole, in words that can follow "it could not be rendered:"."""


@dataclass(slots=True)
class Rendered:
    headers: Headers = field(default_factory=CIMultiDict)
    body: bytes = b""
    redirect: str | None = None
    """Where a script sent the browser instead."""
    fault: str | None = None
    lack: str | None = None
    was_clicked: bool = False
    scrolls_on: bool = False
    """Scrolling would bring more items."""
    data: list[tuple[Call, Response]] = field(default_factory=list)
    """The first few data requests of its scripts that were answered."""


def needs_browser(draft: Draft, how: Render) -> bool:
    content_type = draft.headers.get("Content-Type", "")
    if media.kind_of(content_type, draft.body) is not Kind.HTML or "Refresh" in draft.headers:
        return False
    try:
        page = Page(draft.body, draft.url, content_type)
    except TooDeep:
        return False
    return not page.refresh and (
        not how.auto or bool(urls.route(draft.url)) or is_shell(page) or is_hollow(page)
    )


def headers_for(page: Rendered, draft: Draft) -> Headers:
    """The site's, made true of the rendered body."""
    headers = CIMultiDict(draft.headers)
    for name in _OF_THE_SHELL:
        headers.popall(name, None)
    headers["Content-Type"] = "text/html; charset=utf-8"
    notes = {
        rendered.LACK: page.lack,
        rendered.FAULT: page.fault,
        rendered.MORE: page.scrolls_on and "scroll",
        rendered.CLICKED: page.was_clicked and "yes",
    }
    headers.extend((name, note) for name, note in notes.items() if note)
    return headers
