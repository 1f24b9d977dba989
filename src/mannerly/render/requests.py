"""What a browser asks for: which requests are sent, and what it means when one brings nothing."""

import base64
from dataclasses import replace
from enum import Enum, auto

from multidict import CIMultiDict

from mannerly.errors import Deferred, Denied, NotFetched, Unreachable
from mannerly.gate.request import Call
from mannerly.parse import urls
from mannerly.render.devtools import Message
from mannerly.render.page import Order
from mannerly.rules.reasons import Code

READING_METHODS = ("GET", "HEAD", "POST", "OPTIONS")

_BROWSERS_OWN = (
    "sec-ch-",
    "accept-encoding",
    "upgrade-insecure-requests",
    "if-none-match",
    "if-modified-since",
)
_SIGNS_OF_PREFETCH = ("Sec-Purpose", "Purpose", "Next-Router-Prefetch", "X-Middleware-Prefetch")


class Use(Enum):
    FRAME = auto()
    SCRIPT = auto()
    STYLE = auto()
    DATA = auto()
    NONE = auto()
    """Images, media, fonts, beacons, event streams, prefetches, downloads and service workers."""


_BY_TYPE = {
    "Document": Use.FRAME,
    "Script": Use.SCRIPT,
    "Other": Use.SCRIPT,  # a worker's
    "Stylesheet": Use.STYLE,
    **dict.fromkeys(("XHR", "Fetch", "Preflight"), Use.DATA),
}


def use_of(event: Message) -> Use:
    request, kind = event["request"], event["resourceType"]
    headers = CIMultiDict(request["headers"])
    accepted = headers.get("Accept", "")
    if (
        not request["url"].startswith(("http://", "https://"))
        or any(name in headers for name in (*_SIGNS_OF_PREFETCH, "Service-Worker"))
        or accepted == "text/event-stream"
        or (kind == "Document" and "text/html" not in accepted)  # a download
        or (kind == "Other" and (accepted != "*/*" or request["method"] != "GET"))
    ):
        return Use.NONE
    return _BY_TYPE.get(kind, Use.NONE)


def call_of(event: Message, page_url: str, order: Order) -> Call:
    """Raises Denied, or UsageError if no client could send it."""
    request = event["request"]
    method, sent = request["method"], request["headers"].items()
    headers = {name: value for name, value in sent if not name.lower().startswith(_BROWSERS_OWN)}
    body = b"".join(base64.b64decode(one.get("bytes", "")) for one in request.get("postDataEntries", ()))
    call = Call(request["url"], method, headers, body if method == "POST" else None).checked()
    host = urls.host(call.url)
    named = order.names(host) or (order.named and urls.origin(call.url) == urls.origin(page_url))
    if urls.is_private(host) and not named:
        raise Denied(call.shown_url, str(Code.PRIVATE_ADDRESS.reason()))
    if method not in READING_METHODS:
        raise Denied(call.shown_url, f"a page may not send {method}")
    return replace(call, named=named, keeps_cookies=is_sites_own(call.url, page_url))


def is_sites_own(url: str, page_url: str) -> bool:
    """On the page's host, or on one above or under it."""
    one, other = (f".{urls.site(urls.host(each))}" for each in (url, page_url))
    return one.endswith(other) or other.endswith(one)


def is_failure(
    outcome: int | NotFetched, use: Use, *, is_own: bool, has_served: bool, has_moved: bool
) -> bool:
    """Whether a status or an error leaves a page incomplete whatever it shows. If not, it is a mere lack.

    Pages ask strangers for much that they do not need. So another site's script never counts, and its data
    only if that site is there at all.
    """
    if isinstance(outcome, Denied) or not (is_own or use is Use.DATA):
        return False
    if isinstance(outcome, int):
        is_cut_off = outcome in (401, 403) and has_moved and (is_own or has_served)
        return outcome >= 500 or outcome in (408, 429) or is_cut_off
    was_asked = isinstance(outcome, Deferred) or (isinstance(outcome, Unreachable) and outcome.timed_out)
    return is_own or has_served or was_asked
