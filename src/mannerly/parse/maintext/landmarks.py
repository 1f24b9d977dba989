"""What markup says about itself: where documentation keeps its content, and what is never content."""

import re
from collections import defaultdict
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from mannerly.parse.maintext.blocks import Block, Box, Listing, level

_DOCUMENTATION = (
    "div.document div.body, .rst-content [role=main]",  # Sphinx
    "article.bd-article, article#furo-main-content",  # Sphinx's PyData and Furo themes
    "article.md-content__inner, .col-md-9[role=main]",  # MkDocs
    ".theme-doc-markdown",  # Docusaurus
    "#mw-content-text",  # MediaWiki
    "main .vp-doc",  # VitePress
    ".sl-markdown-content",  # Starlight
    "#content.content > main, #mdbook-content > main",  # mdBook
    ".rustdoc #main-content",
    "main article.doc",  # Antora
    ".td-content",  # Docsy
    "article.markdown-body",  # a rendered README
)
_TITLE_OUTSIDE = "h1#firstHeading, h1#_top"  # MediaWiki, Starlight

UNSEEN = """
    script, style, template, noscript, iframe, object, svg, canvas, audio, video, select, textarea, datalist,
    title, rp, rt
"""
_NEVER_CONTENT = f"""
    {UNSEEN}, nav, dialog, [role=navigation], [role=search], [role=dialog], [role=tablist],
    button:not(:is(h1, h2, h3, h4, h5, h6, dt, p) button),
    [hidden]:not([role=tabpanel], [hidden=until-found]), .sr-only, .visually-hidden, .screen-reader-text,
    .headerlink, .hash-link, .header-anchor, .anchorjs-link, .sl-anchor-link, .mw-editsection,
    .linenos, .lineno, .linenodiv, .line-numbers-rows, .line-numbers-wrapper, td.gutter, .rouge-gutter,
    .katex-html, .mwe-math-mathml-inline, .mwe-math-mathml-display
"""
IN_DOCUMENTATION = f"""
    {_NEVER_CONTENT}, .toc, #toc, div.contents.topic, .viewcode-link, .md-content__button, .md-source-file,
    .md-feedback, .tabbed-labels, .theme-doc-toc-mobile, .navbox, .vertical-navbox, .catlinks, .printfooter,
    .noprint, .ambox, .mw-jump-link, .mw-cite-backlink, sup.reference, [class*=language-] > span.lang,
    .rustdoc a.src, .rustdoc .hideme, .feedback--title, .feedback--response, .td-page-meta__lastmod,
    .footnote > .backrefs, [style*="display:none"], [style*="display: none"]
"""
AROUND_ARTICLES = f"""
    {_NEVER_CONTENT}, footer:not(blockquote footer), [role=contentinfo], [role=complementary], figcaption,
    aside:not(.footnote, .footnote-list, .footnotes, .note, .admonition, .callout, [role=note]),
    :is(div, ol, ul):is(#comments, .comments, .comment-list, .commentlist, .comments-area, #disqus_thread)
"""

_NAME = re.compile(
    r"(?<![a-z])(?:(?P<comments>[ck]omm?ent(?:s|aires?|arios?|are?|i)?)"
    r"|cookies?|consent|newsletter|related|share|sharing|modal|popup|breadcrumbs?|byline|caption"
    r"|advert(?:isement)?|promo|rating|toolbar)(?![a-z])",
    re.IGNORECASE,
)


def documentation(tree: LexborHTMLParser) -> list[LexborNode]:
    """The elements that hold the content, if the page comes from a generator that we know."""
    for selector in _DOCUMENTATION:
        if root := tree.css_first(selector):
            title = tree.css_first(_TITLE_OUTSIDE)
            return [title, root] if title and not root.css_first(_TITLE_OUTSIDE) else [root]
    return []


def main(body: LexborNode) -> list[LexborNode]:
    """The element that the page calls its main content, unless it calls several so."""
    marked = body.css("main") or body.css("[role=main]")
    return marked if len(marked) == 1 else []


def clutter(body: LexborNode, selector: str) -> set[int]:
    """The `mem_id` of each element to pass over."""
    permalinks = (link for link in body.css("a[href*='#']") if _is_permalink_mark(link))
    return {node.mem_id for node in (*body.css(selector), *permalinks)} - {body.mem_id}


def furniture(blocks: list[Block], voted: set[Block]) -> set[Block]:
    """The blocks to leave out. A name that covers most of the vote, or the headline, is a false alarm."""
    half = _length(voted) / 2
    comments: set[Block] = set()
    others: defaultdict[str, set[Block]] = defaultdict(set)
    for box in _boxes(blocks):
        if not (name := _NAME.search(box.names)):
            continue
        held = blocks[box.start : box.end]
        if any(level(block) == 1 for block in held):
            continue
        if name["comments"]:  # judged one at a time, for together they often outweigh the article
            comments.update(held if _length(voted.intersection(held)) <= half else ())
        elif box.tag != "section" and not any(isinstance(block, Listing) for block in held):
            others[name[0].lower()].update(held)  # a section's id is its heading: "Sharing state"
    return comments.union(*(held for held in others.values() if _length(held & voted) <= half))


def _is_permalink_mark(link: LexborNode) -> bool:
    return link.text(strip=True) in {"¶", "§", "#", "🔗", "⚓", "↩", "↩\ufe0e"}


def _boxes(blocks: list[Block]) -> Iterator[Box]:
    seen: set[Box] = set()
    for block in blocks:
        box: Box | None = block.box
        while box and box not in seen:
            seen.add(box)
            yield box
            box = box.parent


def _length(blocks: set[Block]) -> int:
    return sum(len(block.text) for block in blocks)
