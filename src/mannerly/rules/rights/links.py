"""The rel="license" links of a response, in its Link header and its <link> elements."""

from collections.abc import Iterator
from typing import NamedTuple

from mannerly.model import Headers
from mannerly.parse import media
from mannerly.parse.headers import links
from mannerly.parse.html import Page

RSL_TYPE = "application/rsl+xml"


class LicenseLink(NamedTuple):
    where: str
    url: str
    media_type: str

    @property
    def is_rsl(self) -> bool:
        return media.media_type(self.media_type) == RSL_TYPE


def license_links(url: str, headers: Headers | None, page: Page | None) -> Iterator[LicenseLink]:
    if page:
        for node in page.tree.css('link[rel~="license" i][href]'):
            if (href := node.attributes["href"]) and (target := page.resolve(href)):
                yield LicenseLink("link rel=license", target, node.attributes.get("type") or "")
    if headers:
        for link in links(headers, url):
            if "license" in link.rels:
                yield LicenseLink("Link header", link.url, link.params.get("type", ""))
