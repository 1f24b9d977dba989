"""What one record of an archive means for its URL. Nothing here touches the store."""

from dataclasses import dataclass, field

from mannerly.crawler.reader import MAX_TITLE
from mannerly.gate.plan import SourcePlan
from mannerly.model import Answer, TaskState
from mannerly.parse import media, urls
from mannerly.parse.archived import TOO_LARGE, TRUNCATED, UNDECODABLE
from mannerly.parse.html import Page
from mannerly.parse.media import Kind
from mannerly.parse.warc import Record
from mannerly.rules.tasks import Finds, Role, task_key
from mannerly.rules.verdict import Result, judge
from mannerly.store.bodies import Body, headers_to_json
from mannerly.store.captures import Capture

NO_PAGE = "a policy file, a sitemap or a feed"

_POLICY_PATHS = ("/robots.txt", "/.well-known/tdmrep.json")
_FLAWS = {
    TRUNCATED: "the archive holds only a part of it",
    TOO_LARGE: "it is over `max_size`",
    UNDECODABLE: "its record cannot be decoded",
}


@dataclass(slots=True)
class Entry:
    """A record, ready for the store."""

    url: str
    key: bytes
    date: float
    status: int
    state: TaskState = TaskState.SKIPPED
    reason: str | None = None
    capture: Capture | None = None
    finds: Finds = field(default_factory=Finds)

    @property
    def rank(self) -> tuple[bool, float, bool]:
        return rank(self.state, self.date, gives_rows=self.finds.gives_rows)


def rank(state: TaskState, date: float, *, gives_rows: bool) -> tuple[bool, float, bool]:
    """Of two records of a URL the higher stands: the newer, unless it tells nothing, as an error does."""
    return state is not TaskState.SKIPPED, date, gives_rows


def is_in_scope(url: str, source: SourcePlan) -> bool:
    return source.scope.holds(url, Role.LISTED) and (not source.source.hosts or source.scope.has_host(url))


def entry_of(record: Record, source: SourcePlan) -> Entry | None:
    """None for a record that is out of scope."""
    url = urls.resolve(record.url)
    if not url or len(url) > urls.MAX_URL_LENGTH or not is_in_scope(url, source):
        return None
    entry = Entry(url, task_key(url), record.date, record.status)
    if not record.status:
        entry.reason = _FLAWS[UNDECODABLE]
        return entry
    verdict = judge(Answer(record.status, record.headers, record.body), url, record.date)
    if verdict.result is Result.DONE:
        entry.reason = _unwanted(record, url, source) or _keep(entry, record)
    elif verdict.result is Result.GONE:
        entry.state, entry.reason = TaskState.GONE, verdict.reason
    elif verdict.location and task_key(verdict.location) != entry.key:
        entry.state, entry.finds.redirect = TaskState.DONE, verdict.location[: urls.MAX_URL_LENGTH]
    else:
        entry.reason = f"the archive holds no page, but {verdict.reason}"
    return entry


def _unwanted(record: Record, url: str, source: SourcePlan) -> str | None:
    content_type = record.headers.get("Content-Type", "")
    if not source.scope.wants_type(content_type):
        return f"a download ({media.media_type(content_type)}) that `types` does not ask for"
    if not content_type and (why := source.scope.unwanted_download(url)):
        return why
    return record.flaw and _FLAWS[record.flaw]


def _keep(entry: Entry, record: Record) -> str | None:
    """Make a page of the entry, or say why it is none."""
    content_type = record.headers.get("Content-Type", "")
    kind = media.kind_of(content_type, record.body)
    if kind in (Kind.SITEMAP, Kind.FEED) or urls.path(entry.url) in _POLICY_PATHS:
        return NO_PAGE
    try:
        title = Page(record.body, entry.url, content_type).title if kind is Kind.HTML else None
    except ValueError as error:
        return f"it could not be read: {error}"
    headers, media_type = headers_to_json(record.headers), media.media_type(content_type)
    entry.capture = Capture(record.status, headers, media_type, Body.of(record.body), fetched_at=record.date)
    entry.state, entry.finds = TaskState.DONE, Finds(gives_rows=True, title=title and title[:MAX_TITLE])
    return None
