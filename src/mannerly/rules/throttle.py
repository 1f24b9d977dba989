"""Knowing a throttle that does not come as a 429."""

import json
import re

from mannerly.rules.api_listing import complaint, evident_items

THROTTLE_STATUSES = (420, 429, 430)
MAX_NOTICE_BYTES = 16_384
"""A longer body has something of its own to say."""

_RATE_LIMIT = re.compile(rb"rate[ _-]?limit|too many requests|request was throttled", re.IGNORECASE)
_ERROR_ELEMENT = re.compile(rb"\s*(?:<\?xml[^>]*>\s*)?(?:<\w+[^>]*>\s*)?<error\b", re.IGNORECASE)
_MAX_PLAIN_NOTICE_BYTES = 512


def names_rate_limit(body: bytes) -> bool:
    return len(body) <= MAX_NOTICE_BYTES and bool(_RATE_LIMIT.search(body))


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
