"""What a page shows once its scripts have run, and which of their requests brought that."""

import json
from collections.abc import Iterator
from itertools import islice

from mannerly.gate.request import Call
from mannerly.model import Response
from mannerly.parse.html import Page
from mannerly.preflight.findings import Lead
from mannerly.preflight.hints import MOST_LEADS

CALLED_BY_GET = "the page's script takes its content from here"
LEAST_SHARE = 0.15
"""Of the page's text. A menu or a banner has less."""
SHORTEST_VALUE = 4
MOST_VALUES = 2000


def apis_of(page: Page, data: list[tuple[Call, Response]]) -> list[Lead]:
    """The JSON responses whose values the page shows, those with the most first."""
    text, ranked = page.text(), []
    for call, response in data:
        try:
            values = set(islice(_texts(json.loads(response.body)), MOST_VALUES))
        except (ValueError, RecursionError):
            continue
        if (shown := sum(len(value) for value in values if value in text)) > len(text) * LEAST_SHARE:
            label = CALLED_BY_GET if call.method == "GET" else f"{CALLED_BY_GET}, by {call.method}"
            ranked.append((shown, Lead(call.shown_url, label)))
    return list(dict.fromkeys(lead for _, lead in sorted(ranked, key=lambda one: -one[0])))[:MOST_LEADS]


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str) and len(value) >= SHORTEST_VALUE:
        yield " ".join(value.split())
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
