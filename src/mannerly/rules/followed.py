"""The items of a listing that `follow` matches, each with the URLs that it leads to."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mannerly.job.follow import FollowItems
from mannerly.parse import url_template, urls
from mannerly.parse.fields import json_items
from mannerly.parse.html import Page, hrefs_in
from mannerly.parse.jsons import JsonDocument


class Followed(NamedTuple):
    item: object
    """An element, or a JSON value."""
    urls: list[str]
    lack: str | None = None
    """Why it gives fewer URLs than it should."""


def in_page(page: Page, selectors: Sequence[str]) -> Iterator[Followed]:
    for selector in selectors:
        for node in page.tree.css(selector):
            yield Followed(node, [url for url in map(page.resolve, hrefs_in(node)) if url])


def in_answer(document: JsonDocument, base: str, tables: Sequence[FollowItems]) -> Iterator[Followed]:
    """Tables with the same `each` give one item several URLs."""
    for each in dict.fromkeys(table.each for table in tables):
        templates = [table.url for table in tables if table.each == each]
        yield from (_filled(item, templates, base) for item in json_items(document, each))


def _filled(item: object, templates: Sequence[str], base: str) -> Followed:
    found, lack = [], None
    for template in templates:
        try:
            if url := urls.resolve(url_template.fill(template, item), base):
                found.append(url)
            else:
                lack = "gives no http or https URL"
        except ValueError as error:
            lack = str(error)
    return Followed(item, found, lack)
