"""A task, and what reading its response finds."""

import json
from dataclasses import dataclass, field
from enum import StrEnum
from hashlib import blake2b
from typing import NamedTuple

from mannerly.model import PLAIN_GET, RequestSpec, TaskState
from mannerly.parse import urls
from mannerly.rules.reasons import Note, Reason, code_of


class Role(StrEnum):
    """How a task was found, which decides where it may lead."""

    START = "start"
    LINK = "link"  # any link in scope
    CHOSEN = "chosen"  # by `follow` or `next`: anywhere on the host
    SITEMAP = "sitemap"  # its entries count as links
    START_SITEMAP = "start-sitemap"  # under a start URL: its entries are wanted in any folder
    ENTRY = "entry"  # of such a sitemap; leads no further
    LISTED = "listed"  # by a URL list: wanted anywhere; only a feed or a sitemap leads further
    ITEM = "item"  # of a feed at the start: wanted anywhere, leads no further
    ARCHIVED = "archived"  # from a WARC file, never requested
    OWN = "own"  # asked for by a user's own code
    PART = "part"  # asked for by a page that is being rendered; it lives in its worker's memory
    PROBE = "probe"  # judged against the policy files, and never sent
    CHECK = "check"  # a page that was served, asked for only to see whether its host is up
    ROBOTS = "robots"
    TDMREP = "tdmrep"
    RSL = "rsl"


POLICY_ROLES = frozenset({Role.ROBOTS, Role.TDMREP, Role.RSL})
GIVEN_ROLES = (Role.START, Role.LISTED)
SITEMAP_ROLES = (Role.SITEMAP, Role.START_SITEMAP)
LEAF_ROLES = (Role.ENTRY, Role.LISTED, Role.ITEM)
"""The links on such a page are not taken."""

OUTRANKS = {
    Role.LINK: LEAF_ROLES,
    Role.CHOSEN: LEAF_ROLES,
    Role.SITEMAP: (Role.LINK, Role.CHOSEN),
    Role.START_SITEMAP: (*LEAF_ROLES, Role.LINK, Role.CHOSEN, Role.SITEMAP),
    Role.START: (*LEAF_ROLES, Role.LINK, Role.CHOSEN, *SITEMAP_ROLES),
}
"""A URL that is found in two ways takes the role that leads further, whichever came first."""


class Ending(StrEnum):
    """Why a listing ends on a page that was read. A next page that gives nothing has its own reason."""

    NO_NEXT = "no next link"
    LOOP = "a loop"
    JOINED = "the next page was reached another way"
    EMPTY = "an empty page"
    REPEAT = "the same items as the page before"
    OUT_OF_SCOPE = "the next page is out of scope"
    LIMIT = "the page limit"
    DEFAULT_LIMIT = "the default page limit"
    STRANDED = "more items are promised, but there is no way to the next page"
    UNMATCHED = "the answer has items, but `each` matches none"
    ONE_PAGE = '`next` is "none"'
    EMPTIES = "too many empty pages in a row"
    DIVERTED = "it redirects out of the listing"
    ACCEPTED = "accepted as the end"

    @property
    def cuts_short(self) -> bool:
        return self in (
            Ending.DEFAULT_LIMIT,
            Ending.STRANDED,
            Ending.UNMATCHED,
            Ending.EMPTIES,
            Ending.DIVERTED,
        )


class Trail(NamedTuple):
    """What a task remembers of the way to it."""

    first: str = ""  # where its chain of redirects began
    hops: int = 0
    cookie: bool = False  # one of those hops set a cookie
    head: str = ""  # the first page of its listing
    opening: str = ""  # the digest of the items on that page
    digest: str = ""  # of the items on the page before
    items: int = 0  # on all the pages before
    total: int = 0  # as the API stated it
    empties: int = 0  # pages in a row without items
    shape: str = ""  # of the page before
    pager: str = ""  # the selector of the pager that was found there
    sample: str = ""  # of the first page's items, while it is not known whether pages count from 0
    filters: int = 0  # added to one path's query, link by link
    blanks: int = 0  # calendar pages in a row that showed nothing new
    look: str = ""  # of the calendar page before
    indexes: int = 0  # sitemap indexes above it
    code_page: str = ""  # the guess on which its URL, from a list, depends
    terms: str = ""  # what its feed says of its use, in words
    ruled_out: str = ""  # the purposes that those terms rule out, with blanks between them
    subject: int = 0  # for a policy file: the lane that waits for it. Queries count on it coming last

    def head_of(self, url: str) -> str:
        """Where the listing began that has this trail's task, at `url`, as a page."""
        return self.head or self.first or url

    def to_json(self) -> str | None:
        if self == NO_TRAIL:
            return None
        return json.dumps({name: value for name, value in self._asdict().items() if value})

    @staticmethod
    def from_json(text: str | None) -> "Trail":
        return Trail(**json.loads(text)) if text else NO_TRAIL


NO_TRAIL = Trail()


class ListingPlace(NamedTuple):
    """A page, as one of a listing."""

    task_id: int
    url: str
    head: str
    page: int  # from 1


@dataclass(slots=True)
class Task:
    """One URL to fetch for one source."""

    id: int
    source_id: int
    lane_id: int
    url: str
    role: Role
    depth: int = 0
    page: int = 0
    trail: Trail = NO_TRAIL
    attempts: int = 0
    throttles: int = 0
    capture_id: int | None = None
    gives_rows: bool = False
    due_at: float = 0.0
    spec: RequestSpec = PLAIN_GET
    shape: str = ""
    """The fingerprint of its stored page's layout, if that is a listing's and has items."""

    @property
    def key(self) -> bytes:
        return task_key(self.url, self.spec)


@dataclass(slots=True)
class Link:
    """A URL found but not yet stored."""

    url: str
    role: Role
    depth: int = 0
    state: TaskState = TaskState.QUEUED
    reason: Reason | None = None
    page: int = 0
    trail: Trail = NO_TRAIL
    lastmod: float | None = None
    named: bool = False  # the user named its host
    spec: RequestSpec = PLAIN_GET

    @property
    def key(self) -> bytes:
        return task_key(self.url, self.spec)


@dataclass(slots=True)
class ParseResult:
    """What one response leads to."""

    links: list[Link] = field(default_factory=list)
    onward: Link | None = None  # the redirect's target, or the listing's next page
    redirect: str | None = None
    outside: int = 0
    ending: Ending | None = None
    shortfall: int = 0
    gives_rows: bool = False
    title: str | None = None
    flaw: Reason | None = None  # why the response is of no use, which fails the task
    note: Reason | None = None
    content: str = ""  # a digest of its rows or text, where revisits are learnt
    items: str | None = None  # of a listing's page: the digest of its items, a space, and its shape
    seen: dict[str, bool] = field(default_factory=dict)  # hrefs that need no second look once this is stored

    @property
    def is_page(self) -> bool:
        """It gives rows, or would but for its opt-out."""
        return self.gives_rows or code_of(self.note) == Note.OPT_OUT

    @property
    def onward_key(self) -> bytes:
        return self.onward.key if self.onward else b""


def task_key(url: str, spec: RequestSpec = PLAIN_GET) -> bytes:
    """The key that de-duplicates tasks: of the method, URL, body and variant."""
    return _key(
        json.dumps([spec.method, spec.body, spec.variant]) if spec.body or spec.variant else spec.method, url
    )


def policy_key(url: str, lane_id: int) -> bytes:
    """Each lane asks for a policy file by itself, and a page may have the same URL."""
    return _key(f"policy for {lane_id}", url)


def is_named_sitemap(task: Task) -> bool:
    if task.role not in GIVEN_ROLES:
        return task.role in SITEMAP_ROLES
    name = urls.path(task.url).rpartition("/")[2].lower()
    return "sitemap" in name and name.endswith((".xml", ".txt", ".gz"))


def _key(prefix: str, url: str) -> bytes:
    return blake2b(f"{prefix} {urls.identity(url)}".encode(), digest_size=16).digest()
