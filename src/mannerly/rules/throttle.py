"""Recognise a throttle that does not come as a 429."""

import json
import re

from mannerly.rules.api_listing import complaint, evident_items
from mannerly.units import MINUTE

THROTTLE_STATUSES = (420, 429, 430)
MAX_NOTICE_BYTES = 16_384
"""A longer body has something of its own to say."""

_RATE_LIMIT = re.compile(rb"rate[ _-]?limit|too many requests|request was throttled", re.IGNORECASE)
_SECONDARY_LIMIT = re.compile(rb"exceeded a secondary rate limit|triggered an abuse detection mechanism")
_ERROR_ELEMENT = re.compile(rb"\s*(?:<\?xml[^>]*>\s*)?(?:<\w+[^>]*>\s*)?<error\b", re.IGNORECASE)
_MAX_PLAIN_NOTICE_BYTES = 512


def names_rate_limit(body: bytes) -> bool:
    return len(body) <= MAX_NOTICE_BYTES and bool(_RATE_LIMIT.search(body))


def least_backoff(body: bytes) -> float:
    """GitHub's secondary limit may state no wait. Its manual then asks for a minute, and then for more."""
    is_json_notice = len(body) <= MAX_NOTICE_BYTES and body.startswith(b"{")
    return MINUTE if is_json_notice and _SECONDARY_LIMIT.search(body) else 0.0


def is_error_in_place_of_items(body: bytes) -> bool:
    """As in MediaWiki's `maxlag` answer, whose status is 200."""
    if len(body) > MAX_NOTICE_BYTES:
        return False
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        is_notice = len(body) <= _MAX_PLAIN_NOTICE_BYTES and names_rate_limit(body)
        return is_notice or bool(_ERROR_ELEMENT.match(body))
    return bool(complaint(value, items_are_due=False)) and not evident_items(value)
