"""Where the generators of manuals put their content."""

import re

from mannerly.parse.html import Page
from mannerly.parse.maintext.blocks import Box, Layout

_CONTENT = (
    # A name that some box must have, which spares most pages the search, and the selector.
    ("rst-content", ".rst-content [role=main]"),  # Sphinx: Read the Docs
    ("bd-article", "article.bd-article"),  # Sphinx: PyData
    ("furo-main-content", "article#furo-main-content"),  # Sphinx: Furo
    ("document", "div.document div.body, div.document #yui-main"),  # Sphinx: its own themes, and Django's
    ("md-content__inner", "article.md-content__inner"),  # MkDocs: Material
    ("col-md-9", ".col-md-9[role=main]"),  # MkDocs
    ("theme-doc-markdown", ".theme-doc-markdown"),  # Docusaurus
    ("mw-content-text", "#mw-content-text"),  # MediaWiki
    ("vp-doc", "main .vp-doc"),  # VitePress
    ("sl-markdown-content", ".sl-markdown-content"),  # Starlight
    ("page-wrapper", "#content.content > main, #mdbook-content > main"),  # mdBook
    ("main-content", ".rustdoc #main-content"),
    ("doc", "main article.doc"),  # Antora
    ("td-content", ".td-content"),  # Docsy
    ("markdown-body", "article.markdown-body"),  # a rendered README
    ("headertitle", "div.header ~ div.contents"),  # Doxygen
    ("flex-content", ".flex-content > main"),  # Javadoc
)
_TITLE_OUTSIDE = "h1#firstHeading, h1#_top, div.headertitle > div.title"  # MediaWiki, Starlight, Doxygen
_NAMED_IN_META = re.compile(
    r"docbook|gtk-doc|publican|asciidoc|makeinfo|texi2|docutils|javadoc|doxygen|pandoc|groff|mandoc|hevea"
    r"|latex2html|latexml|tex4ht|org[- ]mode|linuxdoc|exdoc|pdoc|odoc|rustdoc|sphinx|mkdocs",
    re.IGNORECASE,
)


def content(page: Page, layout: Layout) -> list[Box]:
    """The boxes that hold the title and the content, if the page's markup is one that we know."""
    names = set(" ".join([box.names for box in layout.boxes]).split())
    for name, selector in _CONTENT:
        if name in names and (node := page.tree.css_first(selector)):
            boxes = {box.node: box for box in layout.boxes}
            if root := boxes.get(node.mem_id):
                heading = page.tree.css_first(_TITLE_OUTSIDE)
                title = boxes.get(heading.mem_id) if heading else None
                if title and title.end <= root.start:
                    title.heading = 1
                    return [title, root]
                return [root]
    return []


def is_named(page: Page) -> bool:
    """Whether the page says that a converter of documents made it."""
    return any(name == "generator" and _NAMED_IN_META.search(value) for name, value in page.metas)
