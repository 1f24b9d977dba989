"""Redirects: which responses are one, how many are followed, and what is sent next."""

from collections.abc import Container

from mannerly.model import PLAIN_GET, Headers, RequestSpec
from mannerly.parse import urls
from mannerly.rules.reasons import Code, Reason

MAX_HOPS = 20  # as in browsers
MAX_POLICY_HOPS = 5  # RFC 9309 §2.3.1.2

ANY_REDIRECT = frozenset(range(300, 400)) - {304}
AUTOMATIC = frozenset({301, 302, 303, 307, 308})
"""Those that an HTTP client follows by itself."""


def target(
    status: int | None, headers: Headers, url: str, statuses: Container[int | None] = ANY_REDIRECT
) -> str | None:
    """Where the response to `url` redirects, if it does so to a web address."""
    location = headers.get("Location") if status in statuses else None
    return None if location is None else urls.resolve(location, url)


def refusal(hops: int, limit: int = MAX_HOPS) -> Reason | None:
    """Why one more redirect is not followed after so many, if it is not."""
    return Code.TOO_MANY_REDIRECTS.reason(count=limit) if hops >= limit else None


def turns_into_get(method: str, status: int | None) -> bool:
    """As in browsers (RFC 9110 §15.4)."""
    return method != "HEAD" if status == 303 else method == "POST" and status in (301, 302)


def spec_after(spec: RequestSpec, status: int | None) -> RequestSpec:
    if spec.method == "POST" and status not in (307, 308):  # a refresh too
        return PLAIN_GET._replace(context=spec.context, variant=spec.variant)
    return spec
