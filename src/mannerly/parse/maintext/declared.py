"""What a page declares about itself, in meta tags and JSON-LD."""

from typing import NamedTuple, Self

from mannerly.parse.html import Page

Item = dict[str, object]


class Declared(NamedTuple):
    url: str
    title: str
    metas: dict[str, list[str]]
    """By name or property, in lower case."""
    items: list[Item]

    @classmethod
    def by(cls, page: Page) -> Self:
        metas: dict[str, list[str]] = {}
        for node in page.tree.tags("meta"):
            attributes = node.attributes
            if content := attributes.get("content"):
                name = attributes.get("name") or attributes.get("property") or ""
                metas.setdefault(name.strip().lower(), []).append(content)
        return cls(
            page.url, page.title or "", metas, [item for item in page.json_ld() if isinstance(item, dict)]
        )


def types(item: Item) -> list[str]:
    named = item.get("@type")
    return [name for name in (named if isinstance(named, list) else [named]) if isinstance(name, str)]
