"""Why a task is in its state, and what a lane waits for.

Code tests a reason's code and never its sentence. Stores hold the codes, so they never change.
"""

from enum import StrEnum
from typing import NamedTuple


class Code(StrEnum):
    # Not sent
    DENIED = "denied"
    OPT_OUT = "opt-out"  # of a page that gave rows
    TAKEDOWN = "takedown"
    TRAP = "trap"
    DOWNLOAD = "download"
    PRIVATE_ADDRESS = "private-address"
    OTHER_HOST = "other-host"
    FILTERED = "filtered"
    NO_CONTACT = "no-contact"
    # Sent
    RESPONSE = "response"
    TOO_LARGE = "too-large"
    OUT_OF_ATTEMPTS = "out-of-attempts"
    OUT_OF_THROTTLES = "out-of-throttles"
    WORKER_DIED = "worker-died"
    NO_SUCH_HOST = "no-such-host"
    NO_RESOLVER = "no-resolver"
    CERTIFICATE = "certificate"
    # Received, but of no use
    REDIRECT_LOOP = "redirect-loop"
    TOO_MANY_REDIRECTS = "too-many-redirects"
    TOO_MANY_LINKS = "too-many-links"
    UNREADABLE = "unreadable"
    API_ERROR = "api-error"
    ODD_PAGE = "odd-page"
    SOFT_404 = "soft-404"
    TWIN = "twin"
    RENDER = "render"
    # Stored, but not wanted now
    SET_ASIDE = "set-aside"
    SUPERSEDED = "superseded"
    # A record of an archive
    LEFT_OUT = "left-out"
    HOST_IS_FULL = "host-is-full"
    NOT_A_PAGE = "not-a-page"
    ARCHIVED_FAILURE = "archived-failure"
    OTHER_METHOD = "other-method"
    NO_ORIGINAL = "no-original"
    RECORD_TRUNCATED = "record-truncated"
    RECORD_TOO_LARGE = "record-too-large"
    RECORD_UNDECODABLE = "record-undecodable"
    # What a lane waits for
    PAGE_LIMIT = "page-limit"
    NO_LIVE_PROXY = "no-live-proxy"
    SHARED_ADDRESS = "shared-address"
    POLICY = "policy"
    POLICY_UNREADABLE = "policy-unreadable"
    NO_TOKEN = "no-token"

    def reason(self, **parameters: object) -> "Reason":
        return Reason(self, SENTENCES[self].format(**parameters))


TEMPORARY = (
    Code.NO_SUCH_HOST,
    Code.OUT_OF_ATTEMPTS,
    Code.OUT_OF_THROTTLES,
    Code.WORKER_DIED,
    Code.API_ERROR,
    Code.ODD_PAGE,
    Code.TWIN,
    Code.RENDER,
)
"""A task that failed with one of these may well succeed another day, so a revisit asks for it again."""

SENTENCES = {
    Code.DENIED: "{rule}",
    Code.TAKEDOWN: "takedown {id}: {why}",
    Code.TRAP: "a trap: {why}",
    Code.DOWNLOAD: "a download ({type}) that `types` does not ask for",
    Code.PRIVATE_ADDRESS: "a private address that the job does not name",
    Code.OTHER_HOST: '{what} another host. Start there, or add hosts = ["{host}"]',
    Code.FILTERED: "`include` or `exclude` leaves it out",
    Code.NO_CONTACT: "the job needs a contact to ask this host",
    Code.RESPONSE: "{what}",
    Code.TOO_LARGE: "{what}",
    Code.OUT_OF_ATTEMPTS: "{what}, after {count} attempts",
    Code.OUT_OF_THROTTLES: "{what}, {count} times",
    Code.NO_SUCH_HOST: "{what}",
    Code.NO_RESOLVER: "{what}",
    Code.CERTIFICATE: "{what}",
    Code.OPT_OUT: "{rule}",
    Code.WORKER_DIED: "its worker died {count} times while fetching it",
    Code.REDIRECT_LOOP: "a redirect loop",
    Code.TOO_MANY_REDIRECTS: "more than {count} redirects in a row",
    Code.TOO_MANY_LINKS: "it has more than {count:,} links; the first were taken",
    Code.UNREADABLE: "it could not be read: {why}",
    Code.API_ERROR: "the API answered with an error: {error}",
    Code.ODD_PAGE: "it is not the page: {why}",
    Code.SOFT_404: "a not-found page with status 200",
    Code.TWIN: "it gave the same answer as many other URLs; its earlier page is kept",
    Code.RENDER: "it could not be rendered: {why}",
    Code.SET_ASIDE: "the job no longer asks for it",
    Code.SUPERSEDED: "its listing was started again",
    Code.LEFT_OUT: "the job's filters now leave it out",
    Code.HOST_IS_FULL: "its host has `max_pages_per_host` pages",
    Code.NOT_A_PAGE: "a policy file, a sitemap or a feed",
    Code.ARCHIVED_FAILURE: "the archive holds no page, but {what}",
    Code.OTHER_METHOD: "the response to a {method} request",
    Code.NO_ORIGINAL: "a revisit record, whose original has not been read",
    Code.RECORD_TRUNCATED: "the archive holds only a part of it",
    Code.RECORD_TOO_LARGE: "it is over `max_size`",
    Code.RECORD_UNDECODABLE: "its record cannot be decoded",
    Code.PAGE_LIMIT: "the page limit",
    Code.NO_LIVE_PROXY: "a live exit",
    Code.SHARED_ADDRESS: "other hosts on its address",
    Code.POLICY: "{file}",
    Code.POLICY_UNREADABLE: "{file} could not be read: {why}",
    Code.NO_TOKEN: "no token from {url}: {why}",
}


class Reason(NamedTuple):
    code: str | None
    """A `Code`. A takedown's has its id after a colon, and a sentence from format 1 may have none."""
    text: str

    def __str__(self) -> str:
        return self.text


class Note(StrEnum):
    """What reading a page has shown beside its links. A task keeps one, with a text."""

    PAGER = "pager"  # the key that would pin the pager that was found
    MORE = "more"  # a sign of more items, and the key to set
    LOSS = "loss"  # why a sitemap or feed may have listed more
    DOUBT = "doubt"  # the same, where no row is known to depend on it
    PARTIAL = "partial"  # what an API's answer lacks, though it has items
    EARLY_END = "early-end"  # a later page that its listing no longer leads to
    SHELL = "shell"
    OPT_OUT = "opt-out"  # what, in the page or its feed, rules out the job's purpose
    LACK = "lack"  # what a rendered page that shows nothing had to do without
    TWIN = "twin"  # the digest of the answer that was held back

    def saying(self, text: str) -> Reason:
        return Reason(self, text)


def code_of(reason: Reason | None) -> str | None:
    return reason.code if reason else None
