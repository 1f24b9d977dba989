"""The pages that `init` has looked at, and the examples that it has found in them."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from mannerly.errors import NotFetched
from mannerly.parse import urls
from mannerly.parse.document import Document
from mannerly.parse.fields import Content
from mannerly.parse.html import Page
from mannerly.preflight.infer.examples import Example, field_for, nearest_text
from mannerly.preflight.infer.samples import Field, Samples
from mannerly.preflight.inspector import Inspector
from mannerly.text import quotable

MOST_ITEM_PAGES = 3


@dataclass(slots=True)
class Proposal:
    keys: dict[str, Any]
    """Of a source."""
    found: str
    """What the rows are, in a sentence."""
    cautions: list[str] = field(default_factory=list)
    items: int = 0
    """On the first page."""
    is_pager_guessed: bool = False


class Visit:
    def __init__(self, inspector: Inspector, examples: Sequence[Example]) -> None:
        self.inspector, self.examples = inspector, examples
        self._seen: list[Content] = []
        self._found: set[str] = set()

    def get(self, url: str) -> Document | None:
        """None for whatever the gate or the site does not give."""
        with suppress(NotFetched):
            url, response = self.inspector.get(
                urls.without_route(url) + (urls.route(url) if self.inspector.renders else "")
            )
            if response.status == 200:
                document = Document(url, response.headers, response.body)
                self._seen.append(document.content)
                return document
        return None

    def item_pages(self, links: Sequence[str], first: Sequence[int] = ()) -> dict[int, Page]:
        """A few, by their place. They are far apart, since neighbours tend to be alike."""
        places = list(dict.fromkeys([*first, 0, len(links) // 2, len(links) - 1]))[:MOST_ITEM_PAGES]
        documents = {at: self.get(links[at]) for at in places}
        return {at: page for at, one in documents.items() if one and (page := one.readable_page)}

    def found_in(self, samples: Samples) -> dict[str, Field]:
        """The fields of those examples that these items have."""
        tried = {one.name: field_for(one, samples, self.examples) for one in self.examples}
        fields = {name: field for name, field in tried.items() if field}
        self._found.update(fields)
        return fields

    def has_every_example(self, fields: Collection[str]) -> bool:
        return all(one.name in fields for one in self.examples)

    def why_examples_failed(self, url: str) -> str:
        missing = [one for one in self.examples if one.name not in self._found]
        if not missing:
            return "The examples were each found, but on different pages. Take them all from one of those."
        others = ", or on the pages that were tried from it" if len(self._seen) > 1 else ""
        lines = []
        for one in missing:
            near = nearest_text(one, self._seen)
            hint = f" The nearest text is {quotable(near)!r}." if near else ""
            lines.append(f"--example {one.name}: {one.value!r} is not on the page {url}{others}.{hint}")
        return "\n".join(
            [*lines, "Copy each value from the first item, as it shows with JavaScript turned off."]
        )
